package httpapi

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/op"
)

const (
	countsParams = paramKey | paramField | paramMember | paramMaxAge

	// maxPublicKeys is how many keys a caller without a token may read at once.
	maxPublicKeys = 500
)

func (x *exchange) countsByBody() *op.Error {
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
	return x.counts()
}

func (d *decoder) key() *op.Error {
	key, err := d.scalar(paramKey)
	if err != nil {
		return err
	}
	return d.addKey(d.keep(key))
}

// counts reads the keys in x.ops as one unit, so that the reply shows one moment.
func (x *exchange) counts() *op.Error {
	a := &x.arguments
	if err := a.need(paramKey); err != nil {
		return err
	}
	if x.grant.IsAnonymous() {
		if err := checkPublicKeys(x.grant, x.ops); err != nil {
			return err
		}
	}
	code, kind, flags := op.Count, op.Any, op.Flags(0)
	switch a.given & (paramField | paramMember) {
	case paramField:
		code, kind = op.Get, op.Hash
	case paramMember:
		flags = op.WithMember
	case paramField | paramMember:
		return op.Errorf(op.Invalid, "field is for hashes and member for sets; give only one, and a hash's count has all its fields")
	}
	if a.op.Expiry > 0 {
		flags |= op.Aged
	}
	for i := range x.ops {
		o := &x.ops[i]
		o.Code, o.Kind, o.Flags, o.Field, o.Expiry = code, kind, flags, a.op.Field, a.op.Expiry
		flags |= op.Joined
	}

	x.run()
	x.reply.raw(`{"counts":[`)
	for i := range x.ops {
		o := &x.ops[i]
		if o.Err != nil {
			return o.Err
		}
		x.reply.separate(i).count(o)
	}
	x.reply.raw("]}")
	return x.sendJSON()
}

// checkPublicKeys keeps a short request from costing much, as one that named a large hash again and again would.
func checkPublicKeys(grant *access.Grant, ops []op.Op) *op.Error {
	if len(ops) > maxPublicKeys {
		return op.Errorf(op.TooLarge, "the request has %d keys, and the limit without a token is %d", len(ops), maxPublicKeys)
	}
	named := make(map[string]bool, len(ops))
	for i := range ops {
		if err := grant.MayRead(ops[i].Key); err != nil {
			return err
		}
		key := string(ops[i].Key)
		if named[key] {
			return op.Errorf(op.Invalid, "%.100q is repeated, and without a token each key may be named only once", key)
		}
		named[key] = true
	}
	return nil
}

func (r *reply) count(o *op.Op) {
	r.raw(`{"key":`).name(o.Key)
	r.raw(`,"value":`).number(o.Value)
	if o.Code == op.Count && o.Holds == op.Hash {
		r.raw(`,"fields":{`)
		for i, field := range o.Entries() {
			r.separate(i).name(field.Name).raw(":").number(field.Value)
		}
		r.raw("}")
	}
	if o.Holds == op.Sketch {
		r.raw(`,"estimated":`).boolean(o.Estimated)
	}
	if o.Flags.Has(op.WithMember) {
		r.raw(`,"has_member":`).boolean(o.HasMember)
	}
	r.staleness(&o.Result).raw("}")
}
