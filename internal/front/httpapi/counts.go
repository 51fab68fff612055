package httpapi

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/op"
)

const countsParams = paramKey | paramField | paramMaxAge

func (s *Server) countsByBody(x *exchange) *op.Error {
	if err := x.readBody(); err != nil {
		return err
	}
	err := x.document(countsParams, func(p params) *op.Error {
		switch {
		case p != paramKey:
			return x.argument(&x.arguments, p)
		case x.json.PeekKind() == jsontext.KindBeginArray:
			return x.list(p, x.key)
		default:
			return x.key()
		}
	})
	if err != nil {
		return err
	}
	return s.counts(x)
}

func (d *decoder) key() *op.Error {
	key, err := d.scalar(paramKey)
	if err != nil {
		return err
	}
	return d.addKey(d.keep(key))
}

// counts reads the keys in x.ops as one unit, so that the reply shows one moment.
func (s *Server) counts(x *exchange) *op.Error {
	if err := x.arguments.need(paramKey); err != nil {
		return err
	}
	for i := range x.ops {
		o := &x.ops[i]
		o.Code = op.Count
		if x.arguments.given.has(paramField) {
			o.Code, o.Kind, o.Field = op.Get, op.Hash, x.arguments.op.Field
		}
		if i > 0 {
			o.Flags = op.Joined
		}
	}

	s.node.Do(x.request.Context(), x.ops)
	x.reply.raw(`{"counts":[`)
	for i := range x.ops {
		o := &x.ops[i]
		if o.Err != nil {
			return cmp.Or(o.Err.Cause, o.Err)
		}
		if err := x.reply.separate(i).count(o); err != nil {
			return err
		}
	}
	x.reply.raw("]}")
	x.sendJSON()
	return nil
}

func (r *reply) count(o *op.Op) *op.Error {
	r.raw(`{"key":`).name(o.Key)
	r.raw(`,"value":`).number(o.Value)
	if o.Code == op.Count && o.Holds == op.Hash {
		r.raw(`,"fields":{`)
		for i, field := range o.Entries() {
			if !r.separate(i).name(field.Name) {
				return op.Errorf(notText, "the field %q of %q is not UTF-8, so JSON cannot carry it; read it over RESP", field.Name, o.Key)
			}
			r.raw(":").number(field.Value)
		}
		r.raw("}")
	}
	r.raw("}")
	return nil
}
