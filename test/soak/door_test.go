//go:build external && linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// callTimeout outlasts a relay's patience, so that most outages get reckon's own answer.
const callTimeout = 4 * time.Second

// A request is one call: an op, an op with those that it heads, or several Counts.
type request []op.Op

func (r request) String() string {
	var ops []string
	for _, o := range r {
		ops = append(ops, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %d %s", verbs[o.Code], o.Key, o.Field, o.Visitor, o.Amount, o.ID)), " "))
	}
	return strings.Join(ops, ", ")
}

var verbs = map[op.Code]string{
	op.Add: "add", op.Set: "set", op.Delete: "delete", op.Expire: "expire", op.Insert: "insert", op.View: "view",
	op.Atomic: "batch", op.Hold: "hold", op.Reserve: "reserve", op.Confirm: "confirm", op.Cancel: "cancel",
	op.Get: "get", op.Count: "count", op.Visitors: "visitors", op.History: "history", op.Top: "top",
}

// with returns a copy of the request under an id, unless it has one of its own.
func (r request) with(id string) request {
	if r = slices.Clone(r); len(r[0].ID) == 0 {
		r[0].ID, r[0].Flags = []byte(id), r[0].Flags&^op.Blind
	}
	return r
}

// A reply is what all three fronts have in common.
type reply struct {
	// values are the counts, the points of a history, 1 or 0 for whether something changed,
	// or a hold's state. There are none for a set or a sketch's insert, or if a total is not known.
	values []int64
	ranks  map[string]int64
}

func valued(values ...int64) reply { return reply{values: values} }

func changed(did bool) reply {
	if did {
		return valued(1)
	}
	return valued(0)
}

func stated(name string) reply {
	for state := op.Held; state <= op.Expired; state++ {
		if state.String() == name {
			return valued(int64(state))
		}
	}
	return valued(0)
}

// A front makes calls in one protocol. Its refusals are *op.Error, and it never repeats a call.
type front interface {
	call(ctx context.Context, r request) (reply, error)
}

// A door is one front of one process.
type door struct {
	front
	protocol string
	at       *process
}

func (d *door) String() string { return d.at.name + " over " + d.protocol }

// takes reports whether the door can say a request: RESP has no ids for some commands.
func (d *door) takes(r request) bool {
	return d.protocol != "RESP" || len(r[0].ID) == 0 || strings.HasPrefix(fmt.Sprint(command(r)[0]), "RK.")
}

// refusalOf says what became of a call that gave an error.
func refusalOf(err error) *op.Error {
	if refusal, ok := errors.AsType[*op.Error](err); ok || err == nil {
		return refusal
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return &op.Error{Reason: op.Unavailable, Detail: err.Error(), OutcomeUnknown: !ok || failure.Op != "dial"}
}

// passing reports whether a refusal is that of a fault, and not the request's answer.
func passing(refusal *op.Error) bool {
	return refusal != nil && (refusal.Reason == op.Unavailable || refusal.Reason == op.Full || refusal.Reason == op.Pending)
}

// aroundToday returns dates that take in every write of a run, whatever its clocks said.
func aroundToday() (from, to string) {
	now := time.Now().UTC()
	return now.AddDate(0, 0, -2).Format(time.DateOnly), now.AddDate(0, 0, 2).Format(time.DateOnly)
}

// topLimit is more than the keys that a shift ranks.
const topLimit = 100
