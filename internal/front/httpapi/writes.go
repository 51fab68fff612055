package httpapi

import (
	"net/http"

	"github.com/reckon/reckon/internal/op"
)

// A write is a call that is one op, with any that it heads. In a batch it is "op": NAME.
type write struct {
	name string
	// path is where it is served under /v1/, if not at its name.
	path string
	code op.Code
	// kind is what the op is aimed at when no field is named.
	kind op.Kind
	// Every write also takes an id.
	needs, takes params
	// adjust, if not nil, fills in the op's defaults and refuses what cannot be combined.
	adjust func(*arguments) *op.Error
	// answer is given the op and those that it heads.
	answer func(*reply, []op.Op)
}

var writes = [...]write{
	{
		name: "add", code: op.Add, kind: op.Counter, adjust: adjustAdd, answer: answerValue,
		needs: paramKey, takes: paramField | paramDelta | paramMin | paramMax | paramAt,
	},
	{name: "set", code: op.Set, kind: op.Counter, needs: paramKey | paramValue, takes: paramField | paramTTL, adjust: adjustSet, answer: answerValue},
	{name: "delete", code: op.Delete, kind: op.Any, needs: paramKey, takes: paramField, answer: answerChanged},
	{name: "expire", code: op.Expire, kind: op.Any, needs: paramKey | paramTTL, answer: answerChanged},
	{name: "view", code: op.View, kind: op.Counter, needs: paramKey, takes: paramField | paramVisitor | paramAt, answer: answerView},
	{name: "members/add", code: op.Insert, kind: op.MemberSet, needs: paramKey | paramMember, takes: paramAt, answer: answerMember},
	{name: "members/remove", code: op.Delete, kind: op.MemberSet, needs: paramKey | paramMember, takes: paramAt, answer: answerMember},
	{name: "sketches/add", code: op.Insert, kind: op.Sketch, needs: paramKey | paramMember, answer: answerChanged},
	{name: "hold", path: "holds", code: op.Hold, needs: paramID | paramTTL | paramChanges, adjust: adjustHold, answer: answerHold},
	{name: "confirm", path: "holds/confirm", code: op.Confirm, needs: paramID, answer: answerState},
	{name: "cancel", path: "holds/cancel", code: op.Cancel, needs: paramID, answer: answerState},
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

func answerValue(r *reply, ops []op.Op) {
	if r.raw("{"); !ops[0].Doubts.Has(op.NoValue) {
		r.raw(`"value":`).number(ops[0].Value)
	}
	r.raw("}")
}

func answerChanged(r *reply, ops []op.Op) { r.raw(`{"changed":`).boolean(ops[0].Changed).raw("}") }

func answerView(r *reply, ops []op.Op) {
	if ops[0].Doubts.Has(op.NoValue | op.Undecided) {
		answerValue(r, ops)
		return
	}
	r.raw(`{"value":`).number(ops[0].Value).raw(`,"counted":`).boolean(ops[0].Changed).raw("}")
}

func answerMember(r *reply, ops []op.Op) {
	r.raw(`{"changed":`).boolean(ops[0].Changed).raw(`,"value":`).number(ops[0].Value).raw("}")
}

func (w *write) params() params { return paramID | w.needs | w.takes }

// addWrite adds the op that a describes.
func (d *decoder) addWrite(w *write, a *arguments) *op.Error {
	if err := a.need(w.needs); err != nil {
		return err
	}
	a.aim(w.code, w.kind)
	if w.adjust != nil {
		if err := w.adjust(a); err != nil {
			return err
		}
	}
	// The node checks too, but only after a batch's earlier ops have been applied.
	if err := a.op.Check(); err != nil {
		return err
	}
	return d.addOp(&a.op)
}

func (x *exchange) write(w *write) *op.Error {
	if err := x.readBody(); err != nil {
		return err
	}
	a := &x.arguments
	if err := x.document(w.params(), func(p params) *op.Error { return x.argument(a, p) }); err != nil {
		return err
	}
	if err := takeIdempotencyKey(x.request.Header, a); err != nil {
		return err
	}
	if err := x.addWrite(w, a); err != nil {
		return err
	}

	x.run()
	if err := x.ops[0].Err; err != nil {
		return err
	}
	w.answer(&x.reply, x.ops)
	return x.sendJSON()
}

const idempotencyKey = "Idempotency-Key"

func takeIdempotencyKey(header http.Header, a *arguments) *op.Error {
	for _, id := range header[idempotencyKey] {
		switch {
		case id == "":
			return op.Errorf(op.Invalid, "the %s header is empty", idempotencyKey)
		case a.given.has(paramID) && string(a.op.ID) != id:
			return op.Errorf(op.Invalid, "the request has two different ids; give one, as id or as %s", idempotencyKey)
		}
		a.op.ID = []byte(id)
		a.given |= paramID
	}
	return nil
}
