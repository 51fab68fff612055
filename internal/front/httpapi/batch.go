package httpapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

const batchParams = paramOps | paramAtomic | paramID

func (x *exchange) batch() *op.Error {
	atomic, err := x.readBatch()
	if err != nil {
		return err
	}

	x.run()
	rest := x.ops
	if atomic {
		rest = rest[1:]
		if err := x.ops[0].Err; err != nil {
			if err.Cause != nil {
				x.culprit = slices.IndexFunc(rest, func(o op.Op) bool { return o.Err == err.Cause })
			}
			return err
		}
	}
	x.reply.raw(`{"results":[`)
	for i, w := range x.calls {
		call := rest[:1+rest[0].Heads()]
		rest = rest[len(call):]
		if x.reply.separate(i); call[0].Err != nil {
			x.reply.problem(call[0].Err, noIndex)
		} else {
			w.answer(&x.reply, call)
		}
	}
	x.reply.raw("]}")
	return x.sendJSON()
}

// readBatch reads a batch into x.ops. If it is atomic, the first op heads the rest.
func (x *exchange) readBatch() (atomic bool, _ *op.Error) {
	if err := x.readBody(); err != nil {
		return false, err
	}
	a := &x.arguments
	err := x.document(batchParams, func(p params) (err *op.Error) {
		switch p {
		case paramOps:
			err = x.list(p, func() *op.Error {
				index := len(x.calls)
				return x.blame(index, x.batchItem())
			})
		case paramAtomic:
			atomic, err = x.boolean(p)
		default:
			err = x.argument(a, p)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	switch err := cmp.Or(a.need(paramOps), takeIdempotencyKey(x.request.Header, a)); {
	case err != nil:
		return false, err
	case atomic:
		return true, x.makeAtomic(a.op.ID)
	case a.given.has(paramID):
		return false, op.Errorf(op.Invalid, `only a batch with "atomic": true takes an id or an %s; otherwise give each op its own id`, idempotencyKey)
	}
	return false, nil
}

// blame notes that err, if it is not nil, is about the batch's op at index.
func (x *exchange) blame(index int, err *op.Error) *op.Error {
	if err != nil {
		x.culprit = index
	}
	return err
}

func (x *exchange) makeAtomic(id []byte) *op.Error {
	for i, w := range x.calls {
		if !w.code.HasKey() {
			return x.blame(i, within(paramOps.String(), i, op.Errorf(op.Invalid, "%s cannot be part of an atomic batch", w.name)))
		}
		x.ops[i].Flags |= op.Joined
	}
	x.ops = slices.Insert(x.ops, 0, op.Op{Code: op.Atomic, ID: id, Amount: int64(len(x.ops))})
	return nil
}

// batchItem reads one op of a batch. Its "op" may come last, so it first takes
// what any write takes, and then refuses what this one does not.
func (d *decoder) batchItem() *op.Error {
	allowed := paramOp
	for i := range writes {
		allowed |= writes[i].params()
	}
	a := &d.item
	*a = arguments{}
	var w *write
	err := d.object(a, allowed, func(p params) (err *op.Error) {
		if p != paramOp {
			return d.argument(a, p)
		}
		w, err = d.writeName()
		return err
	})
	if err != nil {
		return err
	}
	if err := a.need(paramOp); err != nil {
		return err
	}
	if extra := a.given &^ (paramOp | w.params()); extra != 0 {
		return op.Errorf(op.Invalid, "%s does not take: %s", w.name, extra)
	}
	if err := d.addWrite(w, a); err != nil {
		return err
	}
	d.calls = append(d.calls, w)
	return nil
}

func (d *decoder) writeName() (*write, *op.Error) {
	name, err := d.scalar(paramOp)
	if err != nil {
		return nil, err
	}
	for i := range writes {
		if writes[i].name == string(name) {
			return &writes[i], nil
		}
	}
	var known []string
	for i := range writes {
		known = append(known, writes[i].name)
	}
	return nil, op.Errorf(op.Invalid, "unknown op %.*q; expected: %s", maxScalarBytes, name, strings.Join(known, ", "))
}
