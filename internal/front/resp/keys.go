package resp

import (
	"slices"
	"strconv"

	"github.com/reckon/reckon/internal/op"
)

const (
	defaultScanCount = 10
	// maxScanCount bounds the work of one call. As in Redis, COUNT is a hint.
	maxScanCount = 10_000
	// maxPatternBytes leaves room to escape every byte of a key.
	maxPatternBytes = 2 * op.MaxKeyBytes
)

// typeName returns Redis's name for a kind of key.
func typeName(kind op.Kind) string {
	if kind == op.Counter {
		return "string"
	}
	return kind.String()
}

func replyType(c *conn, ops []op.Op) { c.out.status(typeName(ops[0].Holds)) }

func dbSize(c *conn, _ [][]byte) (reply, error) {
	c.add(op.KeyCount, op.Any, nil)
	return replyValue, nil
}

// scanOptions are the options that follow a cursor.
type scanOptions struct {
	count    int64
	pattern  []byte
	typeName []byte
	hasType  bool
}

func parseScanOptions(args [][]byte) (scanOptions, error) {
	s := scanOptions{count: defaultScanCount, pattern: []byte("*")}
	for ; len(args) > 0; args = args[2:] {
		switch name := args[0]; {
		case is(name, "novalues"):
			return s, redisError("ERR NOVALUES option can only be used in HSCAN")
		case len(args) == 1:
			return s, errSyntax
		case is(name, "count"):
			count, ok := parseInt(args[1])
			if !ok {
				return s, errNotInteger
			}
			if count < 1 {
				return s, errSyntax
			}
			s.count = min(count, maxScanCount)
		case is(name, "match"):
			if s.pattern = args[1]; len(s.pattern) > maxPatternBytes {
				return s, op.Errorf(op.TooLarge, "the pattern is %d bytes long, and the limit is %d", len(s.pattern), maxPatternBytes)
			}
		case is(name, "type"):
			s.typeName, s.hasType = args[1], true
		default:
			return s, errSyntax
		}
	}
	return s, nil
}

func scan(c *conn, args [][]byte) (reply, error) {
	cursor, err := strconv.ParseUint(string(clip(args[1])), 10, 64)
	if err != nil {
		return nil, redisError("ERR invalid cursor")
	}
	options, err := parseScanOptions(args[2:])
	if err != nil {
		return nil, err
	}
	after, known := c.server.cursors.position(cursor)
	if !known {
		return nil, op.Errorf(op.Invalid, "cursor %d is unknown or too old: scan again from 0", cursor)
	}
	prefix := literalPrefix(options.pattern)
	o := c.add(op.Scan, op.Any, prefix[:min(len(prefix), op.MaxKeyBytes)])
	o.Field, o.Amount = after, options.count
	return options.reply, nil
}

func (s scanOptions) reply(c *conn, ops []op.Op) {
	var cursor int64
	if page := ops[0].Listing; page != nil && len(page.Next) > 0 {
		cursor = c.server.cursors.issue(page.Next)
	}
	keys := slices.DeleteFunc(ops[0].Entries(), func(key op.Entry) bool {
		return s.hasType && !is(s.typeName, typeName(key.Holds)) || !globMatches(s.pattern, key.Name)
	})
	c.out.array(2)
	c.out.number(cursor)
	c.out.array(len(keys))
	for _, key := range keys {
		c.out.bulk(key.Name)
	}
}
