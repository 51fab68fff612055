package resp

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

const maxInlineBytes = 64 << 10

var errInlineTooLarge = op.Errorf(op.TooLarge, "the inline request is over %d bytes long, which is the limit", maxInlineBytes)

// inline parses a command typed as a line of words.
//
// A web page can make a browser send HTTP, TLS or STUN to this port, with lines
// of the page's choice further on. So a line of another protocol is an error,
// which ends the connection, and not an unknown command, which would not.
func (p *parser) inline(buf []byte) (args [][]byte, size int, err error) {
	limit, errLimit := maxInlineBytes, errInlineTooLarge
	if p.limits.bytes < limit {
		limit, errLimit = p.limits.bytes, p.limits.errBytes
	}
	end := p.checked
	for ; end < len(buf) && buf[end] != '\n'; end++ {
		if end >= limit {
			return nil, 0, errLimit
		}
		if buf[end] < ' ' && !isSpace(buf[end]) {
			return nil, 0, protocolError("control character in inline request")
		}
	}
	if end == len(buf) {
		p.checked = end
		return nil, 0, nil
	}
	p.checked = 0

	line := bytes.TrimRight(buf[:end], spaces)
	if isHTTP(line) {
		return nil, 0, protocolError("this port speaks the Redis protocol, not HTTP")
	}
	args = p.args[:0]
	for line = bytes.TrimLeft(line, spaces); len(line) > 0; line = bytes.TrimLeft(line, spaces) {
		word, rest, ok := cutWord(line)
		if !ok {
			return nil, 0, protocolError("unbalanced quotes in request")
		}
		if len(args) == p.limits.args {
			return nil, 0, p.limits.errArgs
		}
		args, line = append(args, word), rest
	}
	p.args = args
	return args, end + 1, nil
}

const spaces = " \t\r"

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' }

// isHTTP reports whether line is a request line, whatever its method, or a Host header.
func isHTTP(line []byte) bool {
	first, rest, _ := bytes.Cut(line, []byte(" "))
	lastSpace := bytes.LastIndexByte(rest, ' ')
	return is(first, "host:") || lastSpace >= 0 && bytes.HasPrefix(rest[lastSpace:], []byte(" HTTP/"))
}

// cutWord takes the first word off line, and undoes its quoting in place.
func cutWord(line []byte) (word, rest []byte, ok bool) {
	i := 0
	for i < len(line) && !isSpace(line[i]) && line[i] != '"' && line[i] != '\'' {
		i++
	}
	word, rest = line[:i], line[i:]
	if len(rest) == 0 || isSpace(rest[0]) {
		return word, rest, true
	}
	quote := rest[0]
	for rest = rest[1:]; len(rest) > 0; {
		if rest[0] == quote {
			return word, rest[1:], len(rest) == 1 || isSpace(rest[1])
		}
		b, size := unescape(rest, quote)
		word, rest = append(word, b), rest[size:]
	}
	return nil, nil, false
}

// unescape returns the first byte that quoted text stands for, and how much of the text that took.
func unescape(text []byte, quote byte) (b byte, size int) {
	if text[0] != '\\' || len(text) == 1 || quote == '\'' && text[1] != '\'' {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
