package httpapi

import (
	"encoding/base64"

	"github.com/reckon/reckon/internal/op"
)

const (
	changeNeeds    = paramKey | paramDelta
	changeParams   = changeNeeds | paramField | paramMin | paramMax
	holdListParams = paramState | paramLimit | paramCursor

	defaultHoldsLimit = 100
)

// changes reads a hold's changes into ops, and their number into the hold's own.
func (d *decoder) changes(hold *arguments) *op.Error {
	return d.list(paramChanges, func() *op.Error {
		a := &d.change
		*a = arguments{}
		if err := d.object(a, changeParams, func(p params) *op.Error { return d.argument(a, p) }); err != nil {
			return err
		}
		a.op.Flags |= op.Joined
		hold.op.Amount++
		return d.addWrite(&write{code: op.Reserve, kind: op.Counter, needs: changeNeeds}, a)
	})
}

func adjustHold(a *arguments) *op.Error {
	if a.op.Flags.Has(op.Persist) {
		return op.Errorf(op.Invalid, `a hold must end, so its ttl cannot be "never"`)
	}
	a.op.Flags &^= op.ExpiresIn // which is about keys, and would make this another request than the same hold over RESP
	return nil
}

func answerHold(r *reply, ops []op.Op) {
	r.raw(`{"state":`).text(ops[0].State.String()).raw(`,"values":[`)
	for i := range ops[1:] {
		r.separate(i).number(ops[1+i].Value)
	}
	r.raw("]}")
}

func answerState(r *reply, ops []op.Op) { r.raw(`{"state":`).text(ops[0].State.String()).raw("}") }

func (x *exchange) holds() *op.Error {
	a := &x.arguments
	if !a.given.has(paramID) {
		return x.openHolds()
	}
	if extra := a.given & holdListParams; extra != 0 {
		return op.Errorf(op.Invalid, "id reads one hold, and does not go with: %s", extra)
	}
	result, err := x.read(op.GetHold, op.Any, 0)
	if err != nil {
		return err
	}
	x.reply.hold(&result.Listing.Holds[0])
	return x.sendJSON()
}

func (x *exchange) openHolds() *op.Error {
	x.arguments.defaultLimit(defaultHoldsLimit)
	result, err := x.read(op.OpenHolds, op.Any, 0)
	if err != nil {
		return err
	}
	x.reply.raw(`{"holds":[`)
	for i := range result.Listing.Holds {
		x.reply.separate(i).hold(&result.Listing.Holds[i])
	}
	x.reply.raw("]")
	if next := result.Listing.Next; next != nil {
		x.reply.raw(`,"cursor":`).text(base64.RawURLEncoding.EncodeToString(next))
	}
	x.reply.raw("}")
	return x.sendJSON()
}

func parseCursor(text []byte) ([]byte, *op.Error) {
	next, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil {
		return nil, op.Errorf(op.Invalid, "cursor is %.*q, but must be the cursor of an earlier reply", maxScalarBytes, text)
	}
	return next, nil
}

func (r *reply) hold(h *op.HoldRecord) {
	r.raw(`{"id":`).name(h.ID).raw(`,"state":`).text(h.State.String())
	if !h.ExpiresAt.IsZero() {
		r.raw(`,"expires_at":`).moment(h.ExpiresAt)
	}
	r.raw(`,"changes":[`)
	for i, change := range h.Changes {
		r.separate(i).raw(`{"key":`).name(change.Key)
		if change.Kind == op.Hash {
			r.raw(`,"field":`).name(change.Field)
		}
		r.raw(`,"delta":`).number(change.Delta).raw("}")
	}
	r.raw("]}")
}
