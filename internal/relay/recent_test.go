package relay_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/op"
)

func aged(read op.Op, age time.Duration) op.Op {
	read.Flags, read.Expiry = read.Flags|op.Aged, age.Milliseconds()
	return read
}

func TestOverlappingAgedReadsNeverGoBack(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *world, c *client) {
		var mu sync.Mutex
		var shown, truth int64
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(n int) int {
			mu.Lock()
			defer mu.Unlock()
			return random.IntN(n)
		}
		pause := func() { time.Sleep(time.Duration(pick(20_000)) * time.Microsecond) }
		c.router.Strong = func(_ context.Context, ops []op.Op) {
			pause()
			mu.Lock()
			truth++ // others keep adding
			ops[0].Result = op.Result{Value: truth}
			mu.Unlock()
			pause()
		}
		count := op.Op{Code: op.Count, Key: []byte("likes")}
		calls := []op.Op{
			add("likes", 1), aged(count, time.Second), aged(get("likes"), time.Millisecond),
			aged(get("likes"), time.Second), aged(get("likes"), time.Second), aged(get("likes"), time.Second),
		}
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for i := 0; i < 1000 && !t.Failed(); i++ {
					pause()
					mu.Lock()
					floor := shown
					mu.Unlock()
					got := c.do(calls[pick(len(calls))])
					if got.Err != nil || got.Value < floor {
						t.Errorf("a call gave %d, %v after %d had been shown", got.Value, got.Err, floor)
					}
					mu.Lock()
					shown = max(shown, got.Value)
					mu.Unlock()
				}
			})
		}
		callers.Wait()
	})
}

func TestABusyKeyIsCachedAgainAfterAWrite(t *testing.T) {
	bothWays(t, func(t *testing.T, _ *world, c *client) {
		var trips atomic.Int64
		c.router.Strong = func(_ context.Context, ops []op.Op) {
			ops[0].Result = op.Result{Value: trips.Add(1)}
			time.Sleep(10 * time.Millisecond)
		}
		var callers sync.WaitGroup
		callers.Go(func() { c.do(add("likes", 1)) })
		for range 500 {
			time.Sleep(time.Millisecond)
			callers.Go(func() { c.do(aged(get("likes"), time.Second)) })
		}
		if callers.Wait(); trips.Load() > 3 {
			t.Errorf("a write and 500 reads took %d trips", trips.Load())
		}
	})
}
