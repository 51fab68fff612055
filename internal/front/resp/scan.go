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

// scanOptions are the options that follow a cursor.
type scanOptions struct {
	count      int64
	pattern    []byte
	typeName   []byte
	hasType    bool
	withValues bool
}

// parseScanOptions reads the options for a scan of a collection or, with op.Any, of the keys.
func parseScanOptions(kind op.Kind, args [][]byte) (scanOptions, error) {
	s := scanOptions{count: defaultScanCount, pattern: []byte("*"), withValues: kind == op.Hash}
	for i := 0; i < len(args); i++ {
		switch name := args[i]; {
		case is(name, "novalues") && kind == op.Hash:
			s.withValues = false
		case is(name, "novalues"):
			return s, redisError("ERR NOVALUES option can only be used in HSCAN")
		case i+1 == len(args):
			return s, errSyntax
		case is(name, "count"):
			i++
			count, ok := parseInt(args[i])
			if !ok {
				return s, errNotInteger
			}
			if count < 1 {
				return s, errSyntax
			}
			s.count = min(count, maxScanCount)
		case is(name, "match"):
			i++
			if s.pattern = args[i]; len(s.pattern) > maxPatternBytes {
				return s, op.Errorf(op.TooLarge, "the pattern is %d bytes long, and the limit is %d", len(s.pattern), maxPatternBytes)
			}
		case is(name, "type") && kind == op.Any:
			i++
			s.typeName, s.hasType = args[i], true
		default:
			return s, errSyntax
		}
	}
	return s, nil
}

// scanPosition returns where the scan with a cursor goes on from.
func (c *conn) scanPosition(text []byte) ([]byte, error) {
	cursor, err := strconv.ParseUint(string(clip(text)), 10, 64)
	if err != nil {
		return nil, redisError("ERR invalid cursor")
	}
	position, known := c.server.cursors.position(cursor)
	if !known {
		return nil, op.Errorf(op.Invalid, "cursor %d is unknown or too old: scan again from 0", cursor)
	}
	return position, nil
}

func scan(c *conn, args [][]byte) (reply, error) {
	position, err := c.scanPosition(args[1])
	if err != nil {
		return nil, err
	}
	options, err := parseScanOptions(op.Any, args[2:])
	if err != nil {
		return nil, err
	}
	prefix := literalPrefix(options.pattern)
	o := c.add(op.Scan, op.Any, prefix[:min(len(prefix), op.MaxKeyBytes)])
	o.Field, o.Amount = position, options.count
	return options.reply, nil
}

// scanEntries plans SSCAN or HSCAN.
func scanEntries(kind op.Kind) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		position, err := c.scanPosition(args[2])
		if err != nil {
			return nil, err
		}
		options, err := parseScanOptions(kind, args[3:])
		if err == nil {
			o := c.add(op.Page, kind, args[1])
			o.Field, o.Amount = position, options.count
			return options.reply, nil
		}
		// Redis reads the options only once it has found a key of the right kind.
		c.add(op.Size, kind, args[1])
		return func(c *conn, ops []op.Op) {
			if ops[0].Value == 0 {
				options.reply(c, ops)
			} else {
				c.out.error(errorText(err))
			}
		}, nil
	}
}

func (s scanOptions) reply(c *conn, ops []op.Op) {
	var cursor int64
	if next := listingOf(&ops[0]).Next; len(next) > 0 {
		cursor = c.server.cursors.issue(next)
	}
	entries := slices.DeleteFunc(ops[0].Entries(), func(e op.Entry) bool {
		return s.hasType && !is(s.typeName, typeName(e.Holds)) || !globMatches(s.pattern, e.Name)
	})
	c.out.array(2)
	c.out.number(cursor)
	if s.withValues {
		c.out.array(2 * len(entries))
	} else {
		c.out.array(len(entries))
	}
	for _, e := range entries {
		c.out.bulk(e.Name)
		if s.withValues {
			c.out.number(e.Value)
		}
	}
}
