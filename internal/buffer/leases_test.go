package buffer

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestLeasesAreFoundWhileOthersComeAndGo(t *testing.T) {
	table, model, dice := newLeases(), map[string]*lease{}, rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		key := fmt.Sprintf("%0*d", 1+30*dice.IntN(2), dice.IntN(180))
		switch l := table.find(key); {
		case l != model[key]:
			t.Fatalf("%s has the lease %v, and should have %v", key, l, model[key])
		case l == nil:
			model[key] = newLease(key)
			table.add(model[key])
		default:
			table.remove(l)
			delete(model, key)
		}
	}
}

func TestACrowdedBufferPassesLeasesToBusierKeys(t *testing.T) {
	b, s := newBuffer(1)
	add(t, b, "once", 1)
	for range crowdedIdleFlushes + 2 {
		if err := b.Tick(t.Context()); err != nil {
			t.Fatal(err)
		}
		add(t, b, "busy", 1)
	}
	if b.leases.find("busy") == nil || s.totals["once"] != 1 {
		t.Errorf("the busy key has no lease, or the totals are wrong: %v", s.totals)
	}
}
