package crash

import (
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// A request is what a client sends at once: one or more units.
type request struct {
	ops []op.Op
	now int64
	// before is the model as the request finds it.
	before *sim.Model
	want   []sim.Outcome
}

// newWorkload returns seeded requests. The last is empty, and stands for the end.
func newWorkload(seed uint64, length int) []request {
	d, model := sim.NewDice(seed), sim.NewModel(sim.Rules())
	var requests []request
	send := func(ops []op.Op) {
		model.Advance(d.Now)
		r := request{ops: ops, now: d.Now, before: model.Clone()}
		r.want = model.Run(ops...)
		requests = append(requests, r)
	}

	for first := 0; first < sim.LongKeys; first += 64 {
		ops := make([]op.Op, 64)
		for i := range ops {
			ops[i] = sim.Add(sim.LongKey("long:", first+i), 1)
		}
		send(sim.Unit(ops...))
	}
	for i := range length {
		if d.Now += d.Int64N(300); i == length*3/4 {
			d.Now += (24*time.Hour - 3*time.Second).Milliseconds() // older ids lapse, and the latest soon after
		}
		var ops []op.Op
		for range 1 + d.IntN(24) {
			ops = append(ops, d.Unit()...)
		}
		for j := range ops {
			if ops[j].Code <= op.View && d.IntN(3) == 0 {
				ops[j].ID = fmt.Appendf(nil, "%d-%d", i, j)
			}
		}
		send(slices.Concat(ops, retries(requests[d.IntN(len(requests))])))
	}
	send(nil)
	return requests
}

// retries returns, each as a unit of its own, what carried an id.
func retries(requests ...request) (ops []op.Op) {
	for _, r := range requests {
		ops = append(ops, sim.Retries(r.ops)...)
	}
	return ops
}

// missingWrite names a write that never succeeds in a workload, if there is one.
func missingWrite(requests []request) string {
	succeeded := map[op.Code]bool{}
	for _, r := range requests {
		for i, outcome := range r.want {
			succeeded[r.ops[i].Code] = succeeded[r.ops[i].Code] || outcome.Refused == ""
		}
	}
	for code := op.Add; code <= op.Cancel; code++ {
		if (code <= op.Reserve || code >= op.Atomic) && !succeeded[code] {
			return fmt.Sprint("code ", code)
		}
	}
	return ""
}
