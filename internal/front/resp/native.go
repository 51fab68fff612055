package resp

import (
	"strings"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// rkAdd plans RK.ADD key delta [FIELD f] [ID id] [MIN n] [MAX n] [AT time].
func rkAdd(c *conn, args [][]byte) (reply, error) {
	o := c.add(op.Add, op.Counter, args[1])
	options := namedOptions{rest: args[3:]}
	o.Amount = options.integer("delta", args[2])
	for options.next("field", "id", "min", "max", "at") {
		switch options.name {
		case "field":
			o.Kind, o.Field = op.Hash, options.value
		case "id":
			o.ID = options.id()
		case "min":
			o.Flags, o.Min = o.Flags|op.HasMin, options.integer("min", options.value)
		case "max":
			o.Flags, o.Max = o.Flags|op.HasMax, options.integer("max", options.value)
		case "at":
			o.At = options.unixMillis()
		}
	}
	return replyValue, options.err
}

// namedOptions reads the NAME value pairs that end an RK.* command. It stops
// at the first error, and keeps it.
type namedOptions struct {
	rest  [][]byte
	seen  uint64
	name  string
	value []byte
	err   error
}

// next moves to the next option, which must have one of the names and not repeat an earlier one.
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
		case n.seen&(1<<i) != 0:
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

func (n *namedOptions) fail(format string, args ...any) {
	n.err = op.Errorf(op.Invalid, format, args...)
}

func (n *namedOptions) integer(what string, text []byte) int64 {
	value, ok := parseInt(text)
	if !ok {
		n.fail("%s is %q, but must be a 64-bit integer", what, clip(text))
	}
	return value
}

// id refuses an empty id, which would leave a retry unprotected without a word.
func (n *namedOptions) id() []byte {
	if len(n.value) == 0 {
		n.fail("the id is empty")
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
