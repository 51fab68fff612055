package relay_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/wire"
)

func TestABusyKeyNeverWaitsAndStillShowsOthersWrites(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		w.set(faults{delay: 40 * time.Millisecond})
		c.want(add("b:1", 1), 1)
		other := w.open(byNames(w))
		other.do(with(add("b:1", 1000), op.Blind))
		for range 300 {
			time.Sleep(10 * time.Millisecond)
			started := time.Now()
			if c.do(add("b:1", 1)); time.Since(started) > 0 {
				t.Fatalf("an add waited for %v", time.Since(started))
			}
		}
		c.want(get("b:1"), 1301)
	})
}

func TestAKeyThatFallsIdleIsNotFetchedAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		for range 40 {
			c.want(get("b:1"), 0)
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.reads != 2 {
			t.Errorf("upstream was read %d times", w.reads)
		}
	})
}

func TestAddsJoinAFullBatchThatHasNotBeenSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		c := w.open(byNames(w))
		w.set(faults{down: true})
		c.do(with(add("b:first", 1), op.Blind))
		time.Sleep(time.Second) // which seals that batch, and holds up the next
		const keys, rounds = 1500, 3
		key := func(i int) string { return fmt.Sprintf("b:%0500d", i) }
		pass := func(delta int64) (memory int64) {
			for i := range keys {
				c.do(with(add(key(i), delta), op.Blind))
			}
			return c.Stats().MemoryBytes
		}
		if first, second := pass(1), pass(1); second != first {
			t.Errorf("adds to the same keys took %d bytes more", second-first)
		}
		for range rounds {
			pass(1 << 20) // too much for an entry that held 1
		}
		w.set(faults{})
		c.flush()
		for i := range keys {
			w.holds(get(key(i)), 2+rounds<<20)
		}
		// Someone may have been told that the first adds were durable when their batch was.
		full, _ := wire.DecodeBatch(w.partitions[0].log[1])
		var total int64
		for entries := full.Entries; len(entries) > 0; {
			var o op.Op
			if _, entries, _ = wire.NextEntry(entries, &o); string(o.Key) == key(0) {
				total += o.Amount
			}
		}
		if total < 2 || len(full.Entries) > 700<<10 {
			t.Errorf("the full batch adds %d to the first key, and grew to %d bytes", total, len(full.Entries))
		}
	})
}

func TestAnEdgeKeepsAnOldTotalHoweverOftenOthersAreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		c := w.open(relay.Options{Server: w, Journal: &journal{}, MemoryBytes: 64 << 10})
		c.want(add("b:old", 5), 5)
		for range 500 {
			time.Sleep(time.Second)
			c.want(get("b:often"), 0)
		}
		w.set(faults{down: true})
		c.want(with(get("b:old"), op.Lenient), 5)
	})
}
