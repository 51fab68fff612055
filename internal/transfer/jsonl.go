package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// An export in JSON Lines is a head, a line for each fact, and a tail. docs/import-export.md describes it.

type exportHead struct {
	Version    int    `json:"reckon_export"`
	ExportedAt int64  `json:"exported_at_ms"`
	Prefix     string `json:"prefix,omitzero"`
	// Sources is the server's lineage.
	Sources []string `json:"sources"`
}

func (h *exportHead) check() error {
	isName := func(source string) bool {
		return source != "" && len(source) <= 64 && !strings.ContainsFunc(source, func(r rune) bool { return r <= ' ' || r > '~' })
	}
	switch {
	case h.Version > format.Export.Version:
		return format.Export.Check(h.Version)
	case h.Version < 1 || h.ExportedAt < 1 || len(h.Sources) > maxSources || slices.ContainsFunc(h.Sources, func(s string) bool { return !isName(s) }):
		return errNotAnExport
	}
	return nil
}

var errNotAnExport = errors.New("the file is JSON, but does not start as those of reckon export do; any other data must come as CSV")

// A line is a fact or, with the type "end", the tail.
type line struct {
	Type      string    `json:"type"`
	Key       text      `json:"key,omitzero"`
	Kind      string    `json:"kind,omitzero"`
	Field     text      `json:"field,omitzero"`
	Member    text      `json:"member,omitzero"`
	ID        text      `json:"id,omitzero"`
	Date      string    `json:"date,omitzero"`
	At        int64     `json:"at_ms,omitzero"`
	Value     *int64    `json:"value,omitzero"`
	Baseline  *int64    `json:"baseline,omitzero"`
	Data      []byte    `json:"data,omitempty"`
	Hold      *holdLine `json:"hold,omitzero"`
	KeptUntil int64     `json:"kept_until_ms,omitzero"`
	ExpiresAt int64     `json:"expires_at_ms,omitzero"`

	// Lines counts the facts. Checksum is of the head's line and theirs, without the line breaks.
	Lines    *int64  `json:"lines,omitzero"`
	Checksum *uint32 `json:"crc32c,omitzero"`
}

const tailType = "end"

type holdLine struct {
	State       string       `json:"state"`
	ExpiresAt   int64        `json:"expires_at_ms,omitzero"`
	Fingerprint uint64       `json:"fingerprint,string"`
	Changes     []changeLine `json:"changes"`
}

type changeLine struct {
	Key   text   `json:"key"`
	Kind  string `json:"kind"`
	Field text   `json:"field,omitempty"`
	Delta int64  `json:"delta"`
	Value int64  `json:"value"`
	Open  bool   `json:"open,omitzero"`
}

// A text is a JSON string or, if it is not UTF-8, an object with its base64.
type text []byte

type binaryText struct {
	Base64 []byte `json:"base64"`
}

func (t *text) MarshalJSONTo(out *jsontext.Encoder) error {
	if !utf8.Valid(*t) {
		return json.MarshalEncode(out, binaryText{*t})
	}
	return out.WriteToken(jsontext.String(string(*t)))
}

func (t *text) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '{' {
		var binary binaryText
		err := json.UnmarshalDecode(in, &binary)
		*t = binary.Base64
		return err
	}
	quoted, err := in.ReadValue()
	if err == nil {
		*t, err = jsontext.AppendUnquote(nil, quoted)
	}
	return err
}

var types = []string{
	count.NumberFact: "number", count.MemberFact: "member", count.SketchFact: "sketch", count.DayFact: "day", count.HourFact: "hour",
	count.VisitorSketchFact: "visitors", count.VisitFact: "visit", count.ViewFact: "view",
	count.RequestFact: "request", count.RefusedHoldFact: "refused_hold", count.HoldFact: "hold",
}

// name returns the member that holds the Name of a fact of some sort.
func (l *line) name(sort count.FactSort) *text {
	switch sort {
	case count.MemberFact:
		return &l.Member
	case count.RequestFact, count.RefusedHoldFact, count.HoldFact:
		return &l.ID
	default:
		return &l.Field
	}
}

func hasValue(sort count.FactSort) bool {
	return sort == count.NumberFact || sort == count.DayFact || sort == count.HourFact
}

func hasMoment(sort count.FactSort) bool { return sort == count.HourFact || sort == count.ViewFact }

// describe makes l the line of a fact, and keeps pointing into that.
func (l *line) describe(key []byte, head count.Head, f *count.Fact) {
	*l = line{Type: types[f.Sort], Data: f.Bytes, ExpiresAt: head.ExpiresAt}
	if len(key) > 0 {
		l.Key = key
	}
	if head.Kind != op.Any {
		l.Kind = head.Kind.String()
	}
	if len(f.Name) > 0 {
		*l.name(f.Sort) = f.Name
	}
	if hasValue(f.Sort) {
		l.Value = &f.Value
	} else {
		l.KeptUntil = f.Value
	}
	if f.Imported {
		l.Baseline = &f.Baseline
	}
	if hasMoment(f.Sort) {
		l.At = f.When
	} else if f.When != 0 {
		l.Date = config.Date(f.When).String()
	}
}

func describeHold(h *count.DumpedHold) *holdLine {
	l := &holdLine{State: h.State.String(), ExpiresAt: h.ExpiresAt, Fingerprint: h.Fingerprint}
	for _, c := range h.Changes {
		l.Changes = append(l.Changes, changeLine{c.Key, c.Kind.String(), c.Field, c.Delta, c.Value, c.Open})
	}
	return l
}

// fact is the reverse of describe. It leaves it to count.FactOf to say whether the fact makes sense.
func (l *line) fact() (row Row, f count.Fact, _ error) {
	sort := slices.Index(types, l.Type)
	if sort <= 0 {
		return row, f, fmt.Errorf("there is no type %.40q", l.Type)
	}
	row = Row{Key: l.Key, Kind: kindNamed(l.Kind), ExpiresAt: l.ExpiresAt}
	f = count.Fact{Sort: count.FactSort(sort), When: l.At, Value: l.KeptUntil, Bytes: l.Data, Imported: l.Baseline != nil}
	if f.Name = *l.name(f.Sort); hasValue(f.Sort) != (l.Value != nil) {
		return row, f, errors.New("only a number, a day and an hour have a value, and they must")
	}
	f.Value, f.Baseline = *cmp.Or(l.Value, &f.Value), *cmp.Or(l.Baseline, &f.Baseline)
	if l.Date != "" {
		date, err := config.ParseDate(l.Date)
		if f.When = int64(date); err != nil {
			return row, f, err
		}
	}
	if l.Hold != nil {
		f.Bytes = l.Hold.encode()
	}
	return row, f, nil
}

func (l *holdLine) encode() []byte {
	h := count.DumpedHold{Fingerprint: l.Fingerprint, ExpiresAt: l.ExpiresAt}
	for state := op.Held; state <= op.Expired; state++ {
		if state.String() == l.State {
			h.State = state
		}
	}
	for _, c := range l.Changes {
		change := op.Change{Kind: kindNamed(c.Kind), Key: c.Key, Field: c.Field, Delta: c.Delta}
		h.Changes = append(h.Changes, count.DumpedChange{Change: change, Value: c.Value, Open: c.Open})
	}
	return h.Encode()
}

// kindNamed returns op.Any for a name that no kind has.
func kindNamed(name string) op.Kind {
	for kind := op.Counter; kind <= op.Sketch; kind++ {
		if kind.String() == name {
			return kind
		}
	}
	return op.Any
}
