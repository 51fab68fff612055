package httpapi

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/op"
)

// A reply is a JSON body being built. Replies have a few fixed shapes, so
// appending them takes neither reflection nor allocation.
type reply struct {
	bytes []byte
	// quoteNumbers is set by ?numbers=string.
	quoteNumbers bool
	// err, if not nil, says why the reply cannot be sent.
	err *op.Error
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

// name writes a key, a field or an id, which must come out exactly or not at all.
func (r *reply) name(name []byte) *reply {
	var err error
	if r.bytes, err = jsontext.AppendQuote(r.bytes, name); err != nil && r.err == nil {
		r.err = op.Errorf(notText, "the name %q is not UTF-8, so JSON cannot carry it; read it over RESP", name)
	}
	return r
}

// moment writes a time in RFC 3339, with the offset of its own zone.
func (r *reply) moment(t time.Time) *reply {
	r.bytes = t.AppendFormat(append(r.bytes, '"'), time.RFC3339Nano)
	return r.raw(`"`)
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

// staleness marks a result that could not be brought up to date.
func (r *reply) staleness(result *op.Result) *reply {
	if result.Doubts.Has(op.Stale) {
		r.raw(`,"stale":true`)
	}
	return r
}

// members writes the members of a struct that is too rare a reply to be worth building by hand.
func (r *reply) members(value any) *reply {
	object, err := json.Marshal(value, json.StringifyNumbers(r.quoteNumbers), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		r.err = op.Outage(err)
	} else if inside := object[1 : len(object)-1]; len(inside) > 0 {
		r.bytes = append(append(r.bytes, ','), inside...)
	}
	return r
}

func (r *reply) boolean(b bool) *reply {
	r.bytes = strconv.AppendBool(r.bytes, b)
	return r
}
