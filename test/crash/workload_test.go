package crash

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// moves are what a workload draws from. A new write is a row here and a case in sim.Model.
var moves = []struct {
	weight int
	unit   func(d dice) []op.Op
}{
	{20, func(d dice) []op.Op { return sim.Unit(sim.Add(d.key(), d.amount())) }},
	{20, func(d dice) []op.Op { return sim.Unit(sim.Add(d.longKey(), d.amount())) }},
	{5, func(d dice) []op.Op { return sim.Unit(sim.Set(d.key(), d.amount())) }},
	{1, func(d dice) []op.Op { return sim.Unit(sim.Set(d.key(), math.MaxInt64)) }},
	{5, func(d dice) []op.Op { return sim.Unit(sim.Delete(d.key())) }},
	{3, func(d dice) []op.Op { return sim.Unit(sim.Delete(d.longKey())) }},
	{5, func(d dice) []op.Op { return sim.Unit(sim.Within(-20, 20, sim.Add(d.of("counter:", 6), d.amount()))) }},

	{10, func(d dice) []op.Op { return sim.Unit(sim.OnField(d.of("f", 4), sim.Add(d.hash(), d.amount()))) }},
	{3, func(d dice) []op.Op { return sim.Unit(sim.OnField(d.longField(), sim.Set(d.hash(), d.amount()))) }},
	{4, func(d dice) []op.Op { return sim.Unit(sim.OnField(d.of("f", 4), sim.Delete(d.hash()))) }},
	{2, func(d dice) []op.Op { return sim.Unit(sim.OnField(d.longField(), sim.Delete(d.hash()))) }},
	{2, func(d dice) []op.Op { // a hash that outgrows its header at once
		key, ops := d.hash(), make([]op.Op, 24)
		for i := range ops {
			ops[i] = sim.OnField(d.longField(), sim.Add(key, d.amount()))
		}
		return sim.Unit(ops...)
	}},

	{5, func(d dice) []op.Op { return sim.Unit(sim.Expire(d.key(), d.millis())) }},
	{3, func(d dice) []op.Op { return sim.Unit(sim.Expire(d.longKey(), d.millis())) }},
	{2, func(d dice) []op.Op {
		return sim.Unit(op.Op{Code: op.Expire, Flags: op.Persist, Key: []byte(d.key())})
	}},
	{2, func(d dice) []op.Op {
		return sim.Unit(op.Op{Code: op.Set, Flags: op.ExpiresIn, Key: []byte(d.key()), Amount: d.amount(), Expiry: d.millis()})
	}},

	{10, func(d dice) []op.Op { // a sale, which the stock's bound may abort after its first writes
		n := 1 + d.Int64N(3)
		return sim.Unit(sim.Add(d.longKey(), n), sim.OnField(d.of("f", 4), sim.Add(d.hash(), n)), sim.Add(d.of("stock:", 3), -n))
	}},
	{3, func(d dice) []op.Op { return sim.Unit(sim.Add(d.of("stock:", 3), 5)) }},
	{3, func(d dice) []op.Op { // a hash that ends and begins again
		key := d.hash()
		return sim.Unit(sim.Delete(key), sim.OnField(d.longField(), sim.Add(key, 1)))
	}},
	{5, func(d dice) []op.Op { return sim.Unit(sim.Count(d.key()), sim.Count(d.longKey())) }},
}

const longKeys = 640

type dice struct{ *rand.Rand }

func (d dice) of(prefix string, count int) string { return fmt.Sprint(prefix, d.IntN(count)) }
func (d dice) amount() int64                      { return d.Int64N(21) - 8 }
func (d dice) millis() int64                      { return 1 + d.Int64N(4000) }
func (d dice) hash() string                       { return d.of("hash:", 6) }
func (d dice) longKey() string                    { return sim.LongKey("long:", d.IntN(longKeys)) }
func (d dice) longField() string                  { return d.of(strings.Repeat("field", 8), 40) }

func (d dice) key() string {
	prefixes := []string{"counter:", "counter:", "hash:", "eventual:", "stock:", "capped:"}
	return d.of(prefixes[d.IntN(len(prefixes))], 6)
}

func (d dice) unit() []op.Op {
	for {
		if move := moves[d.IntN(len(moves))]; d.IntN(20) < move.weight {
			return move.unit(d)
		}
	}
}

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
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	model, now := sim.NewModel(sim.Rules()), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	var requests []request
	send := func(ops []op.Op) {
		model.Advance(now)
		r := request{ops: ops, now: now, before: model.Clone()}
		r.want = model.Run(ops...)
		requests = append(requests, r)
	}

	for first := 0; first < longKeys; first += 64 {
		ops := make([]op.Op, 64)
		for i := range ops {
			ops[i] = sim.Add(sim.LongKey("long:", first+i), 1)
		}
		send(sim.Unit(ops...))
	}
	for i := range length {
		if now += d.Int64N(300); i == length*3/4 {
			now += (24*time.Hour - 3*time.Second).Milliseconds() // older ids lapse, and the latest soon after
		}
		var ops []op.Op
		for range 1 + d.IntN(16) {
			ops = append(ops, d.unit()...)
		}
		for j := range ops {
			if ops[j].Code.IsWrite() && d.IntN(3) == 0 {
				ops[j].ID = fmt.Appendf(nil, "%d-%d", i, j)
			}
		}
		send(slices.Concat(ops, retries(requests[d.IntN(len(requests))])))
	}
	send(nil)
	return requests
}

// retries returns, each as a unit of its own, the writes that carried an id.
func retries(requests ...request) (ops []op.Op) {
	for _, r := range requests {
		for _, o := range r.ops {
			if len(o.ID) > 0 {
				o.Flags &^= op.Joined
				ops = append(ops, o)
			}
		}
	}
	return ops
}
