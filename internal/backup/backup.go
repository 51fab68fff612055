// Package backup is the format of a backup: a line that gives its version, and
// then a store's entries and a journal's in one checksummed Zstandard frame.
package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
)

const (
	magic       = "reckon backup "
	windowBytes = 1 << 20
)

// A Part is where an entry belongs. The numbers are stored.
type Part byte

// The parts. All of the store comes first.
const (
	Store Part = iota + 1
	Journal
	end
)

// A Writer makes a backup, which is whole only after Finish.
type Writer struct {
	out   io.Writer
	frame *zstd.Encoder
	entry []byte
}

// NewWriter writes nothing to out before the first entry.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Add writes an entry.
func (w *Writer) Add(part Part, name, value []byte) (err error) {
	if w.frame == nil {
		if _, err := fmt.Fprintf(w.out, "%s%d\n", magic, format.Backup.Version); err != nil {
			return err
		}
		// With one goroutine it has none of its own, so a writer that is given up leaves nothing behind.
		w.frame, err = zstd.NewWriter(w.out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(windowBytes), zstd.WithEncoderCRC(true))
		if err != nil {
			return err
		}
	}
	w.entry = cell.List(append(w.entry[:0], byte(part))).Append(name, value)
	_, err = w.frame.Write(w.entry)
	return err
}

// Finish ends the backup.
func (w *Writer) Finish() error {
	if err := w.Add(end, nil, nil); err != nil {
		return err
	}
	return w.frame.Close()
}

// ErrDamaged is a backup that has been changed or cut short.
var ErrDamaged = errors.New("the backup is damaged or cut short; use another copy of it, or an older backup")

// Verify reads a whole backup.
func Verify(file io.Reader) error { return Read(file, func(Part, []byte, []byte) error { return nil }) }

// Read visits each entry, which is valid only during the call. Damage may show only at the end.
func Read(file io.Reader, visit func(part Part, name, value []byte) error) error {
	in := bufio.NewReader(file)
	if err := readVersion(in); err != nil {
		return err
	}
	frame, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer frame.Close()
	entries := bufio.NewReaderSize(frame, 64<<10)
	for name, value := new(bytes.Buffer), new(bytes.Buffer); ; {
		part, err := entries.ReadByte()
		if err = errors.Join(err, readText(entries, name), readText(entries, value)); err != nil || Part(part) < Store || Part(part) > end {
			return damaged(err)
		}
		if Part(part) == end {
			break
		}
		if err := visit(Part(part), name.Bytes(), value.Bytes()); err != nil {
			// What visit could not take may be damage that the checksum has yet to show.
			if _, failure := io.Copy(io.Discard, entries); failure != nil {
				return damaged(failure)
			}
			return err
		}
	}
	// The checksum is compared on the way to the end.
	if _, err := entries.ReadByte(); !errors.Is(err, io.EOF) {
		return damaged(err)
	}
	return nil
}

func readVersion(in *bufio.Reader) error {
	first, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	text, isBackup := strings.CutPrefix(strings.TrimSpace(string(first)), magic)
	switch found, err := strconv.Atoi(text); {
	case !isBackup:
		return errors.New("it was not made by reckon backup, or its start is damaged")
	case err != nil || found < 1:
		return ErrDamaged
	default:
		return format.Backup.Check(found)
	}
}

// damaged blames the backup, unless a file has failed.
func damaged(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure
	}
	return ErrDamaged
}

// readText takes memory for what arrives, not for what a damaged length promises.
func readText(in *bufio.Reader, into *bytes.Buffer) error {
	into.Reset()
	left, err := binary.ReadUvarint(in)
	if left > math.MaxInt32 {
		return ErrDamaged
	}
	for err == nil && left > 0 {
		var some []byte
		some, err = in.Peek(min(int(left), in.Size()))
		into.Write(some)
		_, _ = in.Discard(len(some)) // they are in its buffer
		left -= uint64(len(some))
	}
	return err
}
