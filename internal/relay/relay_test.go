package relay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/wire"
)

// bothWays runs a test on a relay of each sort, before one partition.
func bothWays(t *testing.T, test func(t *testing.T, w *world, c *client)) {
	for name, way := range map[string]func(*world) relay.Options{"by names": byNames, "by ops": byOps} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, 1)
				test(t, w, w.open(way(w)))
			})
		})
	}
}

func (w *world) holds(read op.Op, value int64) {
	w.t.Helper()
	if got := w.truth(read); got != value {
		w.t.Fatalf("%s is %d upstream, and should be %d", read.Key, got, value)
	}
}

func (w *world) batches() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.sent)
}

func TestAnUnresolvedBatchIsRepeatedUnchangedAndAlone(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		c.want(add("b:1", 1), 1)
		w.set(faults{loseReplies: true, stalled: true})
		for i := range int64(20) {
			time.Sleep(70 * time.Millisecond)
			c.want(add("b:1", 1), i+2)
		}
		if w.batches() != 1 {
			t.Fatalf("%d batches were sent while the first was unresolved", w.batches())
		}
		w.set(faults{})
		c.flush()
		w.holds(get("b:1"), 21)
	})
}

func TestAViewHasEachOwnWriteOnceWhereverItIs(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world, c *client) {
		for i, f := range []faults{{}, {stalled: true}, {stalled: true, loseReplies: true}, {loseReplies: true}, {}} {
			w.set(f)
			c.want(add("b:1", 1), int64(i+1))
			for range 4 {
				time.Sleep(300 * time.Millisecond)
				c.want(get("b:1"), int64(i+1))
			}
		}
	})
}

func TestAViewOlderThanTheMarkKeepsItsOwnWrites(t *testing.T) {
	bothWays(t, func(_ *testing.T, _ *world, c *client) {
		c.want(add("b:1", 5), 5)
		c.flush()
		c.want(get("b:2"), 0) // which brings a mark past the add
		c.want(get("b:1"), 5)
	})
}

func TestNothingIsFetchedFromBeforeTheFloor(t *testing.T) {
	bothWays(t, func(_ *testing.T, w *world, c *client) {
		c.want(add("e:1", 5), 5)
		time.Sleep(time.Second)
		w.mu.Lock()
		w.partitions[0] = &ledger{cells: cells{}}
		w.mu.Unlock()
		c.refuses(get("e:1"), op.Unavailable)
	})
}

func TestAReadNeedsTheMarkOnlyWhileABatchIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		c := w.open(byNames(w))
		c.want(add("e:1", 5), 5)
		time.Sleep(time.Second)
		w.set(faults{markless: true})
		c.want(get("e:1"), 5)
		c.want(add("e:1", 1), 6)
		time.Sleep(time.Second)
		c.refuses(get("e:1"), op.Unavailable) // rather than count the add twice
		w.set(faults{})
		c.want(get("e:1"), 6)
	})
}

func TestAnOutageIsAnErrorOrMarked(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		c.want(add("b:known", 5), 5)
		time.Sleep(time.Second)
		w.set(faults{down: true})
		c.refuses(get("b:known"), op.Unavailable)
		c.refuses(with(get("b:unknown"), op.Lenient), op.Unavailable)
		if c.refuses(add("b:unknown", 100), op.Unavailable) {
			t.Error("a write that was refused beforehand has an unknown outcome")
		}
		if got := c.do(with(get("b:known"), op.Lenient)); got.Value != 5 || got.Doubts != op.Stale {
			t.Errorf("a lenient read gave %+v", got)
		}
		if got := c.do(with(add("b:unknown", 1), op.Lenient)); got.Err != nil || !got.Doubts.Has(op.NoValue) {
			t.Errorf("a lenient write gave %+v", got)
		}
		w.set(faults{})
		c.want(get("b:unknown"), 1)
	})
}

func TestAnEventualWriteWaitsForTheLogAndADecidedOneForItsResult(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		w.set(faults{stalled: true})
		if c.want(add("e:1", 1), 1); w.batches() != 1 {
			t.Fatal("an eventual write was acknowledged before it was in the log")
		}
		once := add("e:1", 10)
		once.ID = []byte("order")
		c.refuses(once, op.Pending)
		w.set(faults{})
		c.want(once, 11)
		if ops := c.doAll(op.Op{Code: op.Delete, Key: []byte("e:1")}, add("e:1", 2), get("e:1")); ops[1].Value != 2 || ops[2].Value != 2 {
			t.Errorf("after a delete, an add gave %+v and a read %+v", ops[1].Result, ops[2].Result)
		}

		w.set(faults{loseReplies: true, stalled: true})
		if !c.refuses(add("e:1", 1), op.Unavailable) {
			t.Error("a write that may be in the log is said not to be")
		}
	})
}

func TestABufferedViewWaitsForNoVisitor(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		c.doAll(view("window:1", "ann"), view("days:1", "ann"))
		w.set(faults{delay: time.Second})
		started := time.Now()
		if got := c.do(view("window:1", "ann")); got.Value != 0 || got.Doubts != op.Undecided {
			t.Errorf("a view under a repeat window gave %+v", got)
		}
		c.want(view("days:1", "bob"), 2)
		c.do(with(view("b:cold", "bob"), op.Blind))
		if waited := time.Since(started); waited != 0 {
			t.Errorf("the views waited for %v", waited)
		}
		w.set(faults{stalled: true})
		c.want(visitors("days:1"), 2)
		w.set(faults{})
		time.Sleep(5 * time.Second)
		c.want(get("window:1"), 1)
		c.want(visitors("b:cold"), 1)
	})
}

func TestVisitorsCanBeReadWhileNewOnesKeepComing(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		w.set(faults{delay: 5 * time.Millisecond, stalled: true})
		var viewer sync.WaitGroup
		defer viewer.Wait()
		viewer.Go(func() {
			for i := range 500 {
				c.do(with(view("days:1", fmt.Sprint(i)), op.Blind))
				time.Sleep(2 * time.Millisecond)
			}
		})
		time.Sleep(101 * time.Millisecond)
		if got := c.do(visitors("days:1")); got.Err != nil || got.Value < 50 || got.Value > 100 {
			t.Errorf("the read gave %d, %v", got.Value, got.Err)
		}
	})
}

func TestConcurrentMissesShareOneLoad(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		w.set(faults{delay: 10 * time.Millisecond})
		var readers sync.WaitGroup
		for range 50 {
			readers.Go(func() { c.do(get("b:1")) })
		}
		if readers.Wait(); w.reads != 1 {
			t.Errorf("upstream was read %d times", w.reads)
		}
	})
}

func TestWhatCannotApplyIsRefusedOrSetAside(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		other := w.open(byNames(w))
		other.want(add("b:1", 1), 1)
		other.flush()
		c.want(add("b:1", math.MaxInt64-1), math.MaxInt64)
		c.refuses(add("b:1", 1), op.Overflow)
		c.flush()
		other.doAll(add("b:1", 1), add("b:2", 1))
		other.flush()
		w.holds(get("b:1"), math.MaxInt64)
		w.holds(get("b:2"), 1)
		w.mu.Lock()
		defer w.mu.Unlock()
		if aside, _ := w.partitions[0].cells.Range([]byte("lnu"), []byte("lnv"), 10); len(aside) != 1 {
			t.Errorf("%d writes were set aside", len(aside))
		}
	})
}

func TestFullIsRefusedAndNothingAcceptedIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const memory = 1 << 20
		w := newWorld(t, 2)
		c := w.open(relay.Options{Upstream: w, MemoryBytes: memory})
		for i := range 20_000 {
			c.want(get(fmt.Sprint("b:cached", i)), 0)
		}
		w.set(faults{down: true})
		accepted := 0
		for ; c.tally(fmt.Sprint("b:", accepted), 1) == nil; accepted++ {
			if used := c.Stats().MemoryBytes; used > memory {
				t.Fatalf("the relay takes %d bytes", used)
			}
		}
		c.refuses(with(add(fmt.Sprint("b:", accepted), 1), op.Lenient), op.Full)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		undelivered, _ := errors.AsType[*relay.UndeliveredError](c.Flush(ctx))
		listed := 0
		for range undelivered.Writes() {
			listed++
		}
		if listed != accepted || !errors.Is(undelivered, context.DeadlineExceeded) || !errors.Is(undelivered, errDown) {
			t.Errorf("of %d writes, the flush lists %d: %v", accepted, listed, undelivered)
		}
		w.set(faults{})
		c.flush()
		for i := range accepted {
			w.holds(get(fmt.Sprint("b:", i)), 1)
		}
	})
}

func TestWritesAreRefusedOnceTheOldestIsFiveMinutesOld(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		w.set(faults{down: true})
		accepted := int64(0)
		for ; c.tally("b:1", 1) == nil; accepted++ {
			time.Sleep(time.Second)
		}
		if accepted < 300 || accepted > 302 {
			t.Errorf("writes were taken for %d seconds", accepted)
		}
		w.set(faults{})
		c.flush()
		w.holds(get("b:1"), accepted)
	})
}

func TestAnEdgeCountsThroughAnOutageAndACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, disk := newWorld(t, 2), &journal{}
		c := w.openEdge(disk)
		c.want(add("days:1", 100), 100)
		w.set(faults{loseReplies: true, unreadable: true})
		for i := range int64(90) { // past the turn of an hour
			time.Sleep(time.Minute)
			c.want(with(add("days:1", 1), op.Lenient), 101+i)
			if got := c.do(with(add("e:1", 1), op.Lenient)); got.Err != nil {
				t.Fatal(got.Err)
			}
			w.set(faults{down: true})
		}
		c.refuses(op.Op{Code: op.Set, Kind: op.Counter, Key: []byte("b:set"), Amount: 7}, op.Pending)
		left := disk.copy()
		if c.kill(); len(left.saved) > 4 {
			t.Errorf("the outage left %d batches", len(left.saved))
		}

		time.Sleep(2 * wire.MaxBatchAge)
		c = w.openEdge(left)
		c.do(with(add("days:1", 1000), op.Blind))
		w.set(faults{stalled: true})
		c.want(get("days:1"), 1190)
		w.set(faults{})
		time.Sleep(time.Second)
		w.holds(get("days:1"), 1190)
		w.holds(get("e:1"), 90)
		c.want(get("b:set"), 7)
		if saved := left.copy().saved; len(saved) != 0 {
			t.Errorf("%d applied batches are still in the journal", len(saved))
		}
	})
}

func TestAnEdgeDoesNotWaitOutASilentLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		c := w.openEdge(&journal{})
		c.want(add("b:1", 1), 1)
		time.Sleep(time.Second)
		w.set(faults{delay: time.Minute})
		started := time.Now()
		if c.want(with(add("b:1", 1), op.Lenient), 2); time.Since(started) > relay.Patience {
			t.Errorf("the add took %v", time.Since(started))
		}
		w.set(faults{})
		time.Sleep(5 * time.Minute)
		w.holds(get("b:1"), 2)
		c.want(get("b:1"), 2)
	})
}

func TestAnEdgeAcknowledgesNothingThatItsJournalRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, disk := newWorld(t, 1), &journal{}
		c := w.openEdge(disk)
		w.set(faults{down: true})
		disk.fail(errors.New("no space"))
		c.refuses(with(add("e:1", 1), op.Lenient), op.Unavailable)
		c.refuses(with(add("b:1", 1), op.Lenient), op.Unavailable)
		disk.fail(nil)
		c.flush()
		w.set(faults{})
		c.want(add("e:1", 1), 2)
	})
}

func TestAReadGivesOnlyTheCellsOfItsOps(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		c.want(view("days:secret", "ann"), 1)
		c.want(view("days:mine", "ann"), 1)
		c.flush()
		// On its first guess, with no cells, this probe has the first key's incarnation.
		probe := view("days:mine", "ann")
		found, err := w.Fetch(t.Context(), 0, &wire.Read{Now: time.Now().UnixMilli(), Probes: wire.AppendProbe(nil, &probe, wire.BatchID{}, false)})
		if err != nil || len(found.Names) == 0 {
			t.Fatal(found, err)
		}
		for _, name := range found.Names {
			if bytes.HasPrefix(name, []byte("C\x01")) || bytes.Contains(name, []byte("secret")) {
				t.Errorf("the reply has the cell %q", name)
			}
		}
	})
}

func TestAnAgedReadIsServedLocallyUntilItIsOldOrTheKeyIsUsed(t *testing.T) {
	bothWays(t, func(_ *testing.T, _ *world, c *client) {
		trips := int64(0)
		c.router.Strong = func(_ context.Context, ops []op.Op) {
			trips++
			ops[0].Result = op.Result{Value: trips}
		}
		aged := aged(get("likes"), time.Second)
		c.want(aged, 1)
		c.want(aged, 1)
		time.Sleep(time.Second)
		c.want(aged, 2)
		c.want(add("likes", 1), 3)
		c.want(aged, 4)
		c.want(op.Op{Code: op.Cancel, ID: []byte("hold")}, 5)
		c.want(aged, 6)
	})
}
