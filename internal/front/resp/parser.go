package resp

import (
	"bytes"
	"fmt"

	"github.com/reckon/reckon/internal/op"
)

const (
	// maxArgs lets HSET, which has the most arguments for its ops, reach op.MaxRequestOps.
	maxArgs = 2 + 2*op.MaxRequestOps

	// What a client may send before it has authenticated, besides the token.
	guestArgs  = 16
	guestBytes = 4 << 10

	maxLengthDigits = 20
)

var errGuestTooLarge = op.Errorf(op.TooLarge,
	"before AUTH, the limits on a request are %d arguments and %d bytes", guestArgs, guestBytes)

// limits bound one command, and say how to refuse one that is over them.
type limits struct {
	args, bytes       int
	errArgs, errBytes *op.Error
}

func fullLimits() limits {
	return limits{args: maxArgs, bytes: op.MaxRequestBytes, errArgs: errTooManyOps, errBytes: errTooManyBytes}
}

func guestLimits(tokenBytes int) limits {
	return limits{args: guestArgs, bytes: guestBytes + tokenBytes, errArgs: errGuestTooLarge, errBytes: errGuestTooLarge}
}

// A parser finds commands in a stream. It allocates for what has arrived, never
// for a declared length, and looks at a byte at most twice however the stream is cut.
type parser struct {
	limits limits
	args   [][]byte
	// Of a command that has arrived in part: how many bytes have been checked,
	// and how many arguments come after those.
	checked, missing int
}

// next parses the command that buf, which is not empty, starts with. It returns
// the arguments, which point into buf and are listed only until the next call,
// and the command's size. A size of 0 asks for the same bytes again with more
// after them. After an error the stream cannot be read on.
func (p *parser) next(buf []byte) (args [][]byte, size int, err error) {
	if buf[0] != '*' {
		return p.inline(buf)
	}
	pos, missing := p.checked, p.missing
	resumed := pos > 0
	if !resumed {
		missing, pos = parseLength(buf, 1)
		switch {
		case pos == incomplete:
			return nil, 0, nil
		case pos == malformed:
			return nil, 0, protocolError("invalid multibulk length")
		case missing > p.limits.args:
			return nil, 0, p.limits.errArgs
		}
	}

	args = p.args[:0]
	for ; missing > 0 && pos < len(buf); missing-- {
		if buf[pos] != '$' {
			return nil, 0, protocolError(fmt.Sprintf("expected '$', got '%s'", buf[pos:pos+1]))
		}
		length, start := parseLength(buf, pos+1)
		if start == malformed {
			return nil, 0, protocolError("invalid bulk length")
		}
		end := start + length
		if end+2 > p.limits.bytes {
			return nil, 0, p.limits.errBytes
		}
		if start == incomplete || end+2 > len(buf) {
			break
		}
		if buf[end] != '\r' || buf[end+1] != '\n' {
			return nil, 0, protocolError("an argument is longer than its declared length")
		}
		args = append(args, buf[start:end:end])
		pos = end + 2
	}
	if cap(args) > cap(p.args) {
		p.args = args
	}

	if missing > 0 {
		p.checked, p.missing = pos, missing
		return nil, 0, nil
	}
	if resumed {
		// The buffer may have moved since the first arguments were seen.
		p.checked = 0
		return p.next(buf)
	}
	return args, pos, nil
}

// What parseLength returns in place of a position.
const (
	incomplete = 0
	malformed  = -1
)

// parseLength reads the digits and line end at buf[start:], and returns the
// number, capped just above any limit, and the position after them.
func parseLength(buf []byte, start int) (length, next int) {
	for i := start; i < len(buf); i++ {
		digit := buf[i] - '0'
		switch {
		case digit <= 9 && i-start < maxLengthDigits:
			length = min(length*10+int(digit), op.MaxRequestBytes+1)
		case buf[i] != '\r' || i == start:
			return 0, malformed
		case i+1 == len(buf):
			return 0, incomplete
		case buf[i+1] != '\n':
			return 0, malformed
		default:
			return length, i + 2
		}
	}
	return 0, incomplete
}

func protocolError(detail string) redisError { return redisError("ERR Protocol error: " + detail) }

// parseInt reads an integer as Redis does: only as it would print it, so
// without spaces, a plus sign or leading zeros.
func parseInt(text []byte) (int64, bool) {
	const maxDigits = 19
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var n int64
	for _, b := range digits {
		if b-'0' > 9 {
			return 0, false
		}
		n = n*10 - int64(b-'0')
	}
	// Nineteen digits are below 2^64, so an overflow shows in the sign.
	if negative {
		return n, n < 0
	}
	return -n, -n >= 0
}

// is reports whether arg is, in any letter case, the given lower-case word.
func is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if b-'A' <= 'Z'-'A' {
			b += 'a' - 'A'
		}
		if b != word[i] {
			return false
		}
	}
	return true
}
