package transfer

import (
	"fmt"
	"os"
)

// A spool is a temporary file of blocks. It is what keeps an import's memory level.
type spool struct {
	file *os.File
	// ends has where each block ends, and size is the last of them.
	ends []int64
	size int64
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "reckon-import-")
	if err != nil {
		return nil, spoolError(err)
	}
	// Where an open file can go nameless, not even kill -9 leaves it behind.
	_ = os.Remove(file.Name())
	return &spool{file: file}, nil
}

func spoolError(err error) error {
	return fmt.Errorf("an import needs a temporary file, in the directory that TMPDIR names: %w", err)
}

func (s *spool) add(block []byte) error {
	if _, err := s.file.Write(block); err != nil {
		return spoolError(err)
	}
	s.size += int64(len(block))
	s.ends = append(s.ends, s.size)
	return nil
}

// read reads a block into space, from an offset in it to its end.
func (s *spool) read(space []byte, from, end int64) ([]byte, error) {
	if space = space[:cap(space)]; int64(len(space)) < end-from {
		space = make([]byte, end-from)
	}
	if _, err := s.file.ReadAt(space[:end-from], from); err != nil {
		return nil, spoolError(err)
	}
	return space[:end-from], nil
}

// each visits the blocks in order. A block is valid only during the call.
func (s *spool) each(visit func(block []byte) error) (err error) {
	var block []byte
	var from int64
	for _, end := range s.ends {
		if block, err = s.read(block, from, end); err != nil {
			return err
		}
		if err := visit(block); err != nil {
			return err
		}
		from = end
	}
	return nil
}

func (s *spool) close() {
	_ = s.file.Close() // nothing in it is wanted any more
	_ = os.Remove(s.file.Name())
}
