package httpapi

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A reply is a JSON body being built. Replies have a few fixed shapes, so
// appending them takes neither reflection nor allocation.
type reply struct {
	bytes []byte
	// quoteNumbers is set by ?numbers=string.
	quoteNumbers bool
}

func (r *reply) raw(json string) *reply {
	r.bytes = append(r.bytes, json...)
	return r
}

// separate writes the comma that goes before the item of a list at index.
func (r *reply) separate(index int) *reply {
	if index > 0 {
		r.raw(",")
	}
	return r
}

// text writes words meant for a person, in which a stray byte may be replaced.
func (r *reply) text(text string) *reply {
	r.bytes, _ = jsontext.AppendQuote(r.bytes, text)
	return r
}

// name writes a key or a field, and reports whether JSON could carry it exactly.
func (r *reply) name(name []byte) bool {
	var err error
	r.bytes, err = jsontext.AppendQuote(r.bytes, name)
	return err == nil
}

func (r *reply) integer(n int64) *reply {
	r.bytes = strconv.AppendInt(r.bytes, n, 10)
	return r
}

// number writes an integer in the form that the caller asked for.
func (r *reply) number(n int64) *reply {
	if r.quoteNumbers {
		return r.raw(`"`).integer(n).raw(`"`)
	}
	return r.integer(n)
}

func (r *reply) boolean(b bool) *reply {
	r.bytes = strconv.AppendBool(r.bytes, b)
	return r
}
