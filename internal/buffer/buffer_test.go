package buffer

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/op"
)

// sink is a map of counters that can be made to fail.
type sink struct {
	totals   map[string]int64
	expiring string
	failing  bool
}

func (s *sink) apply(_ context.Context, ops []op.Op) {
	for i := range ops {
		switch o := &ops[i]; {
		case s.failing:
			o.Result = op.Result{Err: op.Errorf(op.Unavailable, "down")}
		case o.Code == op.Add:
			s.totals[string(o.Key)] += o.Amount
			o.Result = op.Result{Value: s.totals[string(o.Key)]}
		case string(o.Key) != s.expiring:
			o.Result = op.Result{Found: true}
		}
	}
}

func newBuffer(maxLeases int) (*Buffer, *sink) {
	s := &sink{totals: map[string]int64{}}
	return New(s.apply, maxLeases), s
}

func add(t *testing.T, b *Buffer, key string, delta int64) {
	t.Helper()
	if !b.TryAdd(key, delta) {
		if err := b.Add(t.Context(), key, delta); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryAddIsSentOnceWhileLeasesComeAndGo(t *testing.T) {
	b, s := newBuffer(10)
	const adders, adds = 8, 50_000
	var acknowledged atomic.Int64
	var running sync.WaitGroup
	for range adders {
		running.Go(func() {
			var handle Handle
			handle.Init(b, "hot")
			for range adds {
				if !handle.TryAdd(1) {
					add(t, b, "hot", 1)
				}
				acknowledged.Add(1)
			}
		})
	}
	for round := 0; acknowledged.Load() < adders*adds; round++ {
		// A read, and then a write that ends the lease, must each come after all that was acknowledged.
		before := acknowledged.Load()
		err := b.Before(t.Context(), []op.Op{{Code: []op.Code{op.Get, op.Set}[round%2], Key: []byte("hot")}}, func() {
			if s.totals["hot"] < before {
				t.Errorf("an op saw %d after %d were acknowledged", s.totals["hot"], before)
			}
		})
		if err != nil || b.Tick(t.Context()) != nil {
			t.Fatal("the sink failed")
		}
	}
	running.Wait()
	if err := b.Flush(t.Context()); err != nil || s.totals["hot"] != adders*adds {
		t.Errorf("the total is %d (%v), want %d", s.totals["hot"], err, adders*adds)
	}
}

func TestAFailedFlushLosesNothingAndRefusesMore(t *testing.T) {
	b, s := newBuffer(10)
	add(t, b, "a", 10)
	add(t, b, "a", -12)
	s.failing = true
	if b.Flush(t.Context()) == nil || b.Tick(t.Context()) == nil {
		t.Fatal("a flush into a failing sink succeeded")
	}
	overtaking := func() { t.Error("an op overtook the unsent sum") }
	if b.TryAdd("a", 1) || b.Add(t.Context(), "a", 1) == nil || b.Before(t.Context(), []op.Op{{Code: op.Get, Key: []byte("a")}}, overtaking) == nil {
		t.Error("the buffer went on accepting")
	}
	s.failing = false
	if err := b.Flush(t.Context()); err != nil || s.totals["a"] != -2 {
		t.Errorf("the total is %d (%v), want -2", s.totals["a"], err)
	}
}

func TestAddsThatCouldBeRefusedAreNotMerged(t *testing.T) {
	b, s := newBuffer(2)
	s.expiring = "expiring"
	add(t, b, "expiring", 1)
	add(t, b, "huge", math.MaxInt64-1)
	add(t, b, "growing", maxLeasedValue-1)
	add(t, b, "plain", 1)
	add(t, b, "one too many", 1)
	if !b.TryAdd("growing", 1) || b.Flush(t.Context()) != nil {
		t.Fatal("a plain counter had no lease")
	}
	for _, key := range []string{"expiring", "huge", "growing", "one too many"} {
		if b.TryAdd(key, 1) {
			t.Errorf("an add to %q was merged", key)
		}
	}
	if b.TryAdd("plain", math.MaxInt64) {
		t.Error("a huge add was merged")
	}
}

func TestIdleLeasesEndAndBusyOnesDoNotAllocate(t *testing.T) {
	b, _ := newBuffer(10)
	add(t, b, "idle", 1)
	add(t, b, "busy", 1)
	for range maxIdleFlushes + 1 {
		if allocations := testing.AllocsPerRun(2, func() { b.TryAdd("busy", 1) }); allocations > 0 || b.Tick(t.Context()) != nil {
			t.Fatalf("an add made %v allocations", allocations)
		}
	}
	if len(b.all) != 1 || b.leases.count != 1 || !b.TryAdd("busy", 1) {
		t.Errorf("%d leases are left, want only the busy one", len(b.all))
	}
}
