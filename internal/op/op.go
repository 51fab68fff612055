// Package op is the vocabulary that fronts, the node and the apply step share:
// what can be asked, what comes back, and how a request can be refused.
package op

import (
	"slices"

	"github.com/reckon/reckon/internal/config"
)

// An Op is one request and, once it has run, its result. Its byte slices are
// borrowed: nothing keeps or changes them after the call that ran it returns.
type Op struct {
	Code  Code
	Kind  Kind
	Flags Flags

	Key   []byte
	Field []byte
	// ID, if not empty, makes a write safe to repeat: for 24 hours, the same
	// request with the same key and ID gets the first result again.
	ID      []byte
	Visitor []byte

	Amount   int64
	Min, Max int64
	Expected int64
	Expiry   int64
	// At is when the counted event happened, in Unix milliseconds; 0 means now.
	At int64
	// From and To are both included. 0 means not given.
	From, To config.Date

	// Rule is the key's rule. The node fills it in.
	Rule *config.Rule

	Result
}

// NeedsRoom reports whether the op is to be refused when memory or disk is full.
func (o *Op) NeedsRoom() bool {
	return o.Code < firstKeylessWrite && o.Code != Delete && !o.Flags.Has(Accepted)
}

// Heads returns how many of the ops that follow belong to this one's request.
func (o *Op) Heads() int {
	if o.Code == Atomic || o.Code == Hold {
		return int(o.Amount)
	}
	return 0
}

// Unit returns the unit that ops starts with: its first op and those joined to it.
func Unit(ops []Op) []Op {
	end := 1
	for end < len(ops) && ops[end].Flags.Has(Joined) {
		end++
	}
	return ops[:end]
}

// Refuse gives every op the same refusal.
func Refuse(ops []Op, refusal *Error) {
	for i := range ops {
		ops[i].Result = Result{Err: refusal}
	}
}

// Abort fails a whole unit because of the op at index culprit.
func Abort(unit []Op, culprit int, cause *Error) {
	if len(unit) > 1 {
		Refuse(unit, AbortedBy(cause))
	}
	unit[culprit].Result = Result{Err: cause}
}

// Withhold takes back an op's result, since what that rests on is not known to be durable.
func (o *Op) Withhold(cause error) {
	o.Result = Result{Err: Outage(cause)}
	o.Err.OutcomeUnknown = o.Code.IsWrite()
}

// Clone returns a copy of ops that borrows nothing from their owner.
func Clone(ops []Op) []Op {
	size := 0
	for i := range ops {
		size += len(ops[i].Key) + len(ops[i].Field) + len(ops[i].ID) + len(ops[i].Visitor)
	}
	cloned, space := slices.Clone(ops), make([]byte, 0, size)
	for i := range cloned {
		o := &cloned[i]
		for _, text := range [...]*[]byte{&o.Key, &o.Field, &o.ID, &o.Visitor} {
			space = append(space, *text...)
			*text = slices.Clip(space[len(space)-len(*text):])
		}
	}
	return cloned
}
