package transfer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// maxCSVRowBytes stops an unclosed quote from reading the rest of a file into memory.
const maxCSVRowBytes = 1 << 20

// A layout is what a file's header says. A column that it lacks is -1.
type layout struct {
	comma                   rune
	line, columns           int
	key, field, value, kind int
	// offset is where the header starts.
	offset int
	// export is set if reckon made the file.
	export *exportHead
}

// findHeader looks for the first line that names the columns key and value, with any of the usual separators.
func findHeader(start []byte) (layout, error) {
	l := layout{}
	for text := range bytes.Lines(start) {
		l.line++
		for _, l.comma = range ",;\t|" {
			names, _ := newCSVReader(bytes.NewReader(text), l.comma).Read()
			if found, err := l.name(names); found {
				return l, err
			}
		}
		l.offset += len(text)
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	why := fmt.Sprintf("no header names the columns key and value (and field, if any); the file starts with %.60q", first)
	switch {
	case len(first) == 0:
		why = "the file is empty"
	case bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		why = "the file is a workbook or an archive; save it as CSV"
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		why = "the file is compressed; unpack it, or pipe it to reckon import -"
	case bytes.HasPrefix(start, []byte("reckon backup ")):
		why = "the file is a backup, which is for reckon restore"
	case bytes.IndexByte(first, 0) >= 0:
		why = "the file is not text, or is UTF-16 without a byte order mark; save it as CSV in UTF-8"
	}
	return l, &BadRow{Why: why}
}

func (l *layout) name(names []string) (found bool, _ error) {
	l.export = nil
	for i, name := range names {
		l.export = cmp.Or(l.export, headIn(name))
		names[i] = strings.ToLower(strings.TrimSpace(name))
	}
	l.columns, l.key, l.value = len(names), slices.Index(names, "key"), slices.Index(names, "value")
	l.field, l.kind = slices.Index(names, "field"), slices.Index(names, "kind")
	if l.key < 0 || l.value < 0 {
		return false, nil
	}
	for _, i := range [...]int{l.key, l.value, l.field, l.kind} {
		if i >= 0 && slices.Contains(names[i+1:], names[i]) {
			return true, &BadRow{Where: fmt.Sprintf("line %d", l.line), Why: "the header has two columns named " + names[i]}
		}
	}
	if l.export == nil {
		return true, nil
	}
	switch err := l.export.check(); {
	case errors.Is(err, format.ErrNewer):
		return true, err
	case err != nil:
		return true, &BadRow{Where: fmt.Sprintf("line %d", l.line), Why: "the heading that starts with " + headingStart + "has been edited"}
	}
	return true, nil
}

func newCSVReader(text io.Reader, comma rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = comma, -1, true
	r.TrimLeadingSpace = comma != '\t' // which would swallow an empty cell
	return r
}

func readCSV(text io.Reader, start []byte, in *Intake) error {
	l, err := findHeader(start)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, text, int64(l.offset)); err != nil {
		return err
	}
	in.export = l.export
	in.RefuseRepeats()
	limited := &io.LimitedReader{R: text}
	rows, parser := newCSVReader(limited, l.comma), csvParser{layout: l, in: in}
	for header := true; ; header = false {
		limited.N = maxCSVRowBytes
		cells, err := rows.Read()
		bad, malformed := errors.AsType[*csv.ParseError](err)
		line := l.line - 1
		switch {
		case malformed:
			return in.bad(int64(line+bad.StartLine), `%v; a cell that holds a " must be in quotes, with each " doubled`, bad.Err)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		first, _ := rows.FieldPos(0)
		if line += first; limited.N == 0 {
			return in.bad(int64(line), "the row is over %d bytes long", maxCSVRowBytes)
		}
		if !header {
			if err := parser.take(int64(line), cells); err != nil {
				return err
			}
		}
	}
}

type csvParser struct {
	layout
	in         *Intake
	key, field []byte
	// rows and sum are of the values so far.
	rows, sum int64
}

var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)

func (p *csvParser) take(line int64, cells []string) (err error) {
	used := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			used = i + 1
		}
	}
	cell := func(column int) string {
		if column < 0 || column >= used {
			return ""
		}
		return cells[column]
	}
	key, field, kind := cell(p.layout.key), cell(p.layout.field), strings.ToLower(cell(p.kind))
	switch {
	case used == 0:
		return nil
	case used > p.columns:
		return p.in.bad(line, "the row has %d cells and the header %d; a cell that holds %q must be in quotes", used, p.columns, p.comma)
	case kind == op.MemberSet.String() || kind == op.Sketch.String():
		p.in.Skip(fmt.Sprintf("%q on line %d", key, line), "CSV has only the size of a "+kind+"; JSON Lines has its members")
		return nil
	}
	for _, text := range [...]string{key, field} {
		if err := checkText(text); err != nil {
			return p.in.bad(line, "%v", err)
		}
	}
	value, err := parseCount(cell(p.value), p.comma)
	if err != nil {
		return p.in.bad(line, "the value of %.100q %v", key, err)
	}
	if value == p.sum && p.rows > 1 && kind == "" && totalLabel.MatchString(key) {
		return p.in.bad(line, "%q looks like the sum of the rows above; delete the row or, if it is a real key, move it to the top", key)
	}
	p.rows, p.sum = p.rows+1, p.sum+value
	p.key, p.field = append(p.key[:0], unguard(key)...), append(p.field[:0], unguard(field)...)
	row := Row{Line: line, Kind: op.Counter, Key: p.key, Name: p.field, Value: value}
	if field != "" || kind == op.Hash.String() {
		row.Kind = op.Hash
	}
	return p.in.Add(row)
}

// checkText refuses a key or a field that has been changed on its way into the file.
func checkText(text string) error {
	switch {
	case strings.ContainsRune(text, utf8.RuneError):
		return fmt.Errorf("%.100q is not UTF-8; save the file as CSV in UTF-8", text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%.100q holds a control character; remove it or, if it belongs there, write the cell as %.300s", text, guard(text))
	case isRounded(text):
		return fmt.Errorf("%q is how a spreadsheet shows a long number, whose digits are lost; format the column as text, and fill it again", text)
	}
	return nil
}
