package resp

import (
	"strconv"
	"time"
)

// An encoder appends replies to a buffer, in RESP2 or RESP3.
type encoder struct {
	buf   []byte
	resp3 bool
}

func (e *encoder) header(kind byte, n int64) {
	switch {
	case n < 0 || n > 99:
		e.buf = append(strconv.AppendInt(append(e.buf, kind), n, 10), '\r', '\n')
	case n > 9:
		e.buf = append(e.buf, kind, '0'+byte(n/10), '0'+byte(n%10), '\r', '\n')
	default:
		e.buf = append(e.buf, kind, '0'+byte(n), '\r', '\n')
	}
}

// status takes our own text only.
func (e *encoder) status(text string) {
	e.buf = append(append(append(e.buf, '+'), text...), '\r', '\n')
}

// error blanks control characters, so that a client's text in the line can
// neither end it nor drive a terminal.
func (e *encoder) error(text string) {
	e.buf = append(e.buf, '-')
	for _, b := range []byte(text) {
		if b < ' ' || b == 0x7f {
			b = ' '
		}
		e.buf = append(e.buf, b)
	}
	e.buf = append(e.buf, '\r', '\n')
}

func (e *encoder) integer(n int64) { e.header(':', n) }

// flag is 1 or 0 in both protocols, as in Redis's own commands.
func (e *encoder) flag(set bool) {
	if set {
		e.integer(1)
	} else {
		e.integer(0)
	}
}

func (e *encoder) bulk(text []byte) {
	e.header('$', int64(len(text)))
	e.buf = append(append(e.buf, text...), '\r', '\n')
}

func (e *encoder) text(text string) { e.bulk([]byte(text)) }

func (e *encoder) time(t time.Time) {
	var text [len(time.RFC3339Nano)]byte
	e.bulk(t.AppendFormat(text[:0], time.RFC3339Nano))
}

// number is a stored value, which Redis gives as a string.
func (e *encoder) number(n int64) {
	var digits [20]byte
	e.bulk(strconv.AppendInt(digits[:0], n, 10))
}

func (e *encoder) numberOrNull(n int64, found bool) {
	if found {
		e.number(n)
	} else {
		e.null()
	}
}

func (e *encoder) null() {
	if e.resp3 {
		e.buf = append(e.buf, "_\r\n"...)
	} else {
		e.buf = append(e.buf, "$-1\r\n"...)
	}
}

// verbatim is text for a person to read.
func (e *encoder) verbatim(text string) {
	if !e.resp3 {
		e.text(text)
		return
	}
	const format = "txt:"
	e.header('=', int64(len(format)+len(text)))
	e.buf = append(append(append(e.buf, format...), text...), '\r', '\n')
}

func (e *encoder) array(n int) { e.header('*', int64(n)) }

func (e *encoder) set(n int) {
	if e.resp3 {
		e.header('~', int64(n))
	} else {
		e.array(n)
	}
}

// pairs starts a map of n names, each followed by its value.
func (e *encoder) pairs(n int) {
	if e.resp3 {
		e.header('%', int64(n))
	} else {
		e.array(2 * n)
	}
}
