package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const readBufferBytes = 32 << 10

// A reader scans replies in place. Unlike bufio.Reader it is quick on lines of a few bytes.
type reader struct {
	source io.Reader
	buffer []byte
	start  int // buffer[start:] is unread
}

func newReader(source io.Reader) reader {
	return reader{source: source, buffer: make([]byte, 0, readBufferBytes)}
}

// line returns the next line without its CRLF. It is valid until the next call.
func (r *reader) line() ([]byte, error) {
	for {
		unread := r.buffer[r.start:]
		if end := bytes.IndexByte(unread, '\n'); end >= 0 {
			r.start += end + 1
			return unread[:max(end-1, 0)], nil
		}
		if len(unread) == cap(r.buffer) {
			return nil, fmt.Errorf("a reply has a line of over %d bytes", cap(r.buffer))
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// skip passes over n bytes. If keep is not nil, it appends them there until that is full.
func (r *reader) skip(n int, keep *[]byte) error {
	for {
		step := min(n, len(r.buffer)-r.start)
		if keep != nil {
			*keep = append(*keep, r.buffer[r.start:][:min(step, cap(*keep)-len(*keep))]...)
		}
		r.start += step
		if n -= step; n == 0 {
			return nil
		}
		if err := r.fill(); err != nil {
			return err
		}
	}
}

func (r *reader) fill() error {
	kept := copy(r.buffer, r.buffer[r.start:])
	n, err := r.source.Read(r.buffer[kept:cap(r.buffer)])
	r.buffer, r.start = r.buffer[:kept+n], 0
	switch {
	case n > 0:
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("the server closed the connection")
	}
	return err
}

// parseLength reads a decimal length of up to nine digits.
func parseLength(digits []byte) (n int, ok bool) {
	for _, digit := range digits {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		n = n*10 + int(digit-'0')
	}
	return n, len(digits) > 0 && len(digits) <= 9
}
