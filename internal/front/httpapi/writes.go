package httpapi

import (
	"net/http"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

// A write is a call that is one op. It is served at /v1/NAME, and in a batch as "op": NAME.
type write struct {
	name string
	code op.Code
	// kind is what the op is aimed at when no field is named.
	kind op.Kind
	// Every write also needs a key and takes an id.
	needs, takes params
	// adjust, if not nil, fills in the op's defaults and refuses what cannot be combined.
	adjust func(*arguments) *op.Error
	answer func(*reply, *op.Result)
}

var writes = [...]write{
	{name: "add", code: op.Add, kind: op.Counter, takes: paramField | paramDelta | paramMin | paramMax | paramAt, adjust: adjustAdd, answer: answerValue},
	{name: "set", code: op.Set, kind: op.Counter, needs: paramValue, takes: paramField | paramTTL, adjust: adjustSet, answer: answerValue},
	{name: "delete", code: op.Delete, kind: op.Any, takes: paramField, answer: answerChanged},
	{name: "expire", code: op.Expire, kind: op.Any, needs: paramTTL, answer: answerChanged},
}

func adjustAdd(a *arguments) *op.Error {
	if !a.given.has(paramDelta) {
		a.op.Amount = 1
	}
	return nil
}

func adjustSet(a *arguments) *op.Error {
	switch {
	case !a.given.has(paramTTL):
		a.op.Flags |= op.KeepExpiry
	case a.given.has(paramField):
		return op.Errorf(op.Invalid, "a field has no ttl of its own; expire the whole key instead")
	}
	return nil
}

func answerValue(r *reply, result *op.Result) { r.raw(`{"value":`).number(result.Value).raw("}") }

func answerChanged(r *reply, result *op.Result) {
	r.raw(`{"changed":`).boolean(result.Changed).raw("}")
}

func (w *write) params() params { return paramKey | paramID | w.needs | w.takes }

// complete makes a's op ready to run.
func (w *write) complete(a *arguments) *op.Error {
	if err := a.need(paramKey | w.needs); err != nil {
		return err
	}
	a.op.Code, a.op.Kind = w.code, w.kind
	if a.given.has(paramField) {
		a.op.Kind = op.Hash
	}
	if w.adjust != nil {
		if err := w.adjust(a); err != nil {
			return err
		}
	}
	// The node checks too, but only after a batch's earlier ops have been applied.
	return a.op.Check()
}

func (s *Server) write(x *exchange, w *write) *op.Error {
	if err := x.readBody(); err != nil {
		return err
	}
	a := &x.arguments
	if err := x.document(w.params(), func(p params) *op.Error { return x.argument(a, p) }); err != nil {
		return err
	}
	if err := takeIdempotencyKey(x.request.Header, &a.op); err != nil {
		return err
	}
	if err := w.complete(a); err != nil {
		return err
	}
	x.ops = append(x.ops, a.op)

	s.node.Do(x.request.Context(), x.ops)
	result := &x.ops[0].Result
	if result.Err != nil {
		return result.Err
	}
	w.answer(&x.reply, result)
	x.sendJSON()
	return nil
}

const idempotencyKey = "Idempotency-Key"

func takeIdempotencyKey(header http.Header, o *op.Op) *op.Error {
	for _, id := range header[idempotencyKey] {
		switch {
		case id == "":
			return op.Errorf(op.Invalid, "the %s header is empty", idempotencyKey)
		case len(o.ID) > 0 && string(o.ID) != id:
			return op.Errorf(op.Invalid, "the request has two different ids; give one, as id or as %s", idempotencyKey)
		}
		o.ID = []byte(id)
	}
	return nil
}

func (s *Server) batch(x *exchange) *op.Error {
	if x.request.Header[idempotencyKey] != nil {
		return op.Errorf(op.Invalid, "a batch takes no %s; give each op its own id", idempotencyKey)
	}
	if err := x.readBody(); err != nil {
		return err
	}
	if err := x.document(paramOps, func(p params) *op.Error { return x.list(p, x.batchItem) }); err != nil {
		return err
	}
	if err := x.arguments.need(paramOps); err != nil {
		return err
	}

	s.node.Do(x.request.Context(), x.ops)
	x.reply.raw(`{"results":[`)
	for i, w := range x.calls {
		x.reply.separate(i)
		if result := &x.ops[i].Result; result.Err != nil {
			x.reply.problem(result.Err)
		} else {
			w.answer(&x.reply, result)
		}
	}
	x.reply.raw("]}")
	x.sendJSON()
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
	if err := w.complete(a); err != nil {
		return err
	}
	d.calls = append(d.calls, w)
	return d.addOp(&a.op)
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
