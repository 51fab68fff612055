package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// The comparison with the model has too few keys for a list to have to read far down the days.
func TestTopOfDaysAmongManyLevelKeys(t *testing.T) {
	const keys, days = 600, 5
	var clock sim.Clock
	options := sim.Roomy(sim.NewDisk())
	options.Config, options.Now = sim.ParseRules("[[rule]]\nprefix = 'v:'\ntop = true"), clock.Now
	node, random := sim.Open(t, options), rand.New(rand.NewPCG(1, 0))
	today := config.DateOf(clock.Now().UTC())

	sums := map[string]int64{}
	for round := range 40 {
		var ops []op.Op
		for range 100 {
			key, delta := fmt.Sprint("v:", random.IntN(keys)), random.Int64N(4)-1
			if random.IntN(20) == 0 { // which leaves ranks that are no longer true
				ops = append(ops, sim.Delete(key))
				delete(sums, key)
				continue
			}
			add := sim.Add(key, delta)
			add.At = clock.Now().Add(-config.Day*days).UnixMilli() + (1+random.Int64N(days))*config.Day.Milliseconds()
			ops, sums[key] = append(ops, add), sums[key]+delta
		}
		limit := []int{1, 10, keys}[round%3]
		ops = append(ops, op.Op{Code: op.Top, Key: []byte("v:"), Amount: int64(limit), From: today - days})
		node.Do(t.Context(), ops)

		var got, want []int64
		for _, e := range ops[len(ops)-1].Entries() {
			if got = append(got, -e.Value); e.Value != sums[string(e.Name)] {
				t.Fatalf("round %d: %s has %d, want %d", round, e.Name, e.Value, sums[string(e.Name)])
			}
		}
		for _, sum := range sums {
			if sum != 0 {
				want = append(want, -sum)
			}
		}
		if slices.Sort(want); !slices.Equal(got, want[:min(limit, len(want))]) {
			t.Fatalf("round %d: the first %d, negated, are %v, want the start of %v", round, limit, got, want)
		}
	}
}

func TestTopListSeesTheFirstExpiryUnderItsPrefix(t *testing.T) {
	var clock sim.Clock
	options := sim.Roomy(sim.NewDisk())
	options.Config, options.Now = sim.ParseRules("[[rule]]\nprefix = 'v:'\ntop = true"), clock.Now
	node := sim.Open(t, options)
	leader := func(before ...op.Op) string {
		before = append(before, op.Op{Code: op.Top, Key: []byte("v:"), Amount: 1})
		node.Do(t.Context(), before)
		return string(before[len(before)-1].Entries()[0].Name)
	}
	first := leader(sim.Add("v:a", 2), sim.Add("v:b", 1))
	second := leader(op.Op{Code: op.Expire, Flags: op.ExpiresIn, Key: []byte("v:a"), Expiry: config.Day.Milliseconds()})
	clock.Step(config.Day)
	if third := leader(); first != "v:a" || second != "v:a" || third != "v:b" {
		t.Errorf("the leaders were %s, %s and %s", first, second, third)
	}
}
