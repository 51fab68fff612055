package resp

import (
	"strings"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// namedOptions reads the arguments of an RK.* command, which end in NAME value
// pairs. It stops at the first error, and keeps it.
type namedOptions struct {
	rest  [][]byte
	seen  uint64
	name  string
	value []byte
	err   error
}

// next moves to the next option, which must have one of the names and, unless
// it is KEY, not repeat an earlier one.
func (n *namedOptions) next(names ...string) bool {
	if n.err != nil || len(n.rest) == 0 {
		return false
	}
	for i, name := range names {
		if !is(n.rest[0], name) {
			continue
		}
		switch {
		case len(n.rest) == 1:
			n.fail("%s needs a value", strings.ToUpper(name))
		case n.seen&(1<<i) != 0 && name != "key":
			n.fail("%s is given twice", strings.ToUpper(name))
		default:
			n.seen |= 1 << i
			n.name, n.value, n.rest = name, n.rest[1], n.rest[2:]
		}
		return n.err == nil
	}
	n.fail("unknown option %q: the options are %s", clip(n.rest[0]), strings.ToUpper(strings.Join(names, ", ")))
	return false
}

// fill gives an op the remaining options, each of which must have one of the names.
func (n *namedOptions) fill(o *op.Op, names ...string) error {
	for n.next(names...) {
		n.apply(o)
	}
	return n.err
}

// apply gives an op the present option. A name means the same in every command that takes it.
func (n *namedOptions) apply(o *op.Op) {
	switch n.name {
	case "field":
		o.Kind, o.Field = op.Hash, n.value
	case "member":
		o.Flags, o.Field = o.Flags|op.WithMember, n.value
	case "id":
		o.ID = n.nonEmpty()
	case "visitor":
		o.Visitor = n.nonEmpty()
	case "min":
		o.Flags, o.Min = o.Flags|op.HasMin, n.integer(n.name, n.value)
	case "max":
		o.Flags, o.Max = o.Flags|op.HasMax, n.integer(n.name, n.value)
	case "limit":
		o.Amount = n.integer(n.name, n.value)
	case "at":
		o.At = n.unixMillis()
	case "from":
		o.From = n.date(n.name, n.value)
	case "to":
		o.To = n.date(n.name, n.value)
	}
}

func (n *namedOptions) fail(format string, args ...any) {
	if n.err == nil {
		n.err = op.Errorf(op.Invalid, format, args...)
	}
}

func (n *namedOptions) integer(what string, text []byte) int64 {
	value, ok := parseInt(text)
	if !ok {
		n.fail("%s is %q, but must be a 64-bit integer", what, clip(text))
	}
	return value
}

// nonEmpty refuses an empty value, which an op would take for none: that would
// leave a retry unprotected, or a visitor uncounted, without a word.
func (n *namedOptions) nonEmpty() []byte {
	if len(n.value) == 0 {
		n.fail("the %s is empty", n.name)
	}
	return n.value
}

func (n *namedOptions) unixMillis() int64 {
	at, err := time.Parse(time.RFC3339, string(clip(n.value)))
	if err != nil || at.UnixMilli() <= 0 {
		n.fail("%s is %q, but must be an RFC 3339 time after 1970 began, such as 2027-01-02T15:04:05Z", n.name, clip(n.value))
	}
	return at.UnixMilli()
}

func (n *namedOptions) date(what string, text []byte) config.Date {
	date, err := config.ParseDate(string(clip(text)))
	if err != nil {
		n.fail("%s: %v", what, err)
	}
	return date
}
