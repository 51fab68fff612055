package transfer

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// readAhead is how much of a file is looked at to tell its format and to find its header.
const readAhead = 64 << 10

// File reads CSV or an export, whichever the text turns out to be.
func File(file io.Reader) Source {
	return func(_ context.Context, in *Intake) error {
		in.summary.Unit = "line"
		text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), readAhead)
		start, err := text.Peek(readAhead)
		switch {
		case err != nil && err != io.EOF:
			return err
		case bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")):
			return readExport(text, in)
		case bytes.Contains(start, cr) && !bytes.Contains(start, lf):
			// Excel for Mac can still end lines in a bare CR.
			toLF := runes.Map(func(r rune) rune {
				if r == '\r' {
					return '\n'
				}
				return r
			})
			return readCSV(transform.NewReader(text, toLF), bytes.ReplaceAll(start, cr, lf), in)
		}
		return readCSV(text, start, in)
	}
}

var cr, lf = []byte("\r"), []byte("\n")
