package relay

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestAKeyIsTheSameWhileItIsHeldAndGoneAfterwards(t *testing.T) {
	table, held, dice := newKeys(), map[string]*key{}, rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		name := fmt.Sprintf("%0*d", 1+30*dice.IntN(2), dice.IntN(700))
		k := table.hold([]byte(name))
		if first, ok := held[name]; !ok && k.tasks == 1 && string(k.name) == name {
			held[name] = k
			continue
		} else if k != first {
			t.Fatalf("%s is now the key %q, with %d tasks", name, k.name, k.tasks)
		}
		table.release(k)
		table.release(k)
		delete(held, name)
	}
	count := 0
	for i := range table.shards {
		count += table.shards[i].count
	}
	if count != len(held) {
		t.Errorf("the table has %d keys, of which %d are held", count, len(held))
	}
}
