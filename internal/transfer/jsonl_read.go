package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// maxLineBytes is room for the largest hold.
const maxLineBytes = 2 * op.MaxRequestBytes

// A seal is what a tail says of the lines before it.
type seal struct {
	lines    int64
	checksum uint32
}

func sealOfHead(text []byte) seal { return seal{checksum: format.Checksum(0, text)} }

func (s *seal) add(text []byte) {
	s.lines, s.checksum = s.lines+1, format.Checksum(s.checksum, text)
}

type exportReader struct {
	in    *Intake
	line  line
	seal  seal
	ended bool
}

func readExport(text io.Reader, in *Intake) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	r, number := exportReader{in: in}, int64(0)
	for lines.Scan() {
		if number++; len(bytes.TrimSpace(lines.Bytes())) > 0 {
			if err := r.take(number, bytes.TrimSpace(lines.Bytes())); err != nil {
				return err
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return in.bad(number+1, "the line is over %d bytes long", maxLineBytes)
	case err == nil && !r.ended:
		return in.bad(number, "the export is cut short after this line; make it again")
	default:
		return err
	}
}

func (r *exportReader) takeHead(number int64, text []byte) error {
	r.in.export, r.seal = new(exportHead), sealOfHead(text)
	malformed := json.Unmarshal(text, r.in.export) != nil
	// The version comes first, and what follows a newer one need not parse.
	err := r.in.export.check()
	if err == nil && malformed {
		err = errNotAnExport
	}
	if err != nil {
		return r.in.bad(number, "%v", err)
	}
	return nil
}

func (r *exportReader) take(number int64, text []byte) error {
	if r.in.export == nil {
		return r.takeHead(number, text)
	}
	if r.ended {
		return r.in.bad(number, "there is more after the export's last line; import each export by itself")
	}
	r.line = line{}
	l := &r.line
	if err := json.Unmarshal(text, l, json.RejectUnknownMembers(true)); errors.Is(err, io.ErrUnexpectedEOF) {
		return r.in.bad(number, "the export is cut short within this line; make it again")
	} else if err != nil {
		return r.damaged(number, err)
	}
	if r.ended = l.Type == tailType; r.ended {
		if l.Lines == nil || l.Checksum == nil || r.seal != (seal{*l.Lines, *l.Checksum}) {
			return r.in.bad(number, "the %d lines before do not match this one, so the export has been edited or damaged; make it again", r.seal.lines)
		}
		return nil
	}
	r.seal.add(text)
	row, f, err := l.fact()
	if row.Line = number; err != nil {
		return r.damaged(number, err)
	}
	return r.in.addFact(row, f)
}

func (r *exportReader) damaged(number int64, why error) error {
	return r.in.bad(number, "%v, so the export has been edited or damaged; make it again", why)
}
