package crash

import (
	"bytes"
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// stallOnce holds up the next chosen operation under a part of the data directory, until resume.
func stallOnce(t *testing.T, disk *sim.Disk, part string, chosen func(errorfs.Op) bool) (stalled func() bool, resume func()) {
	var began atomic.Bool
	resumed, matches := make(chan struct{}), failing(part, chosen)
	disk.SetHook(func(o errorfs.Op) error {
		if matches(o) != nil && !began.Swap(true) {
			<-resumed
		}
		return nil
	})
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	return began.Load, resume
}

func TestNothingShowsAWriteBeforeItIsSynced(t *testing.T) {
	disk := sim.NewDisk()
	client := reckon.NewClient(sim.Open(t, sim.Roomy(disk)), sim.Rules().Calendar)
	must(t, client.Set(t.Context(), "stock:1", 1))
	sell := func(ctx context.Context, id string) error {
		_, err := client.Add(ctx, "stock:1", -1, reckon.ID(id))
		return err
	}
	stalled, resume := stallOnce(t, disk, "journal", sim.IsSync)
	ctx, giveUp := context.WithCancel(t.Context())
	sold := make(chan error, 1)
	go func() { sold <- sell(ctx, "first") }()
	sim.Eventually(t, "the sale waits for the disk", stalled)
	giveUp()
	if err := <-sold; !reckon.OutcomeUnknown(err) {
		t.Errorf("giving up on the sale gave %v, want an unknown outcome", err)
	}

	for name, call := range map[string]func(context.Context) error{
		"a read":    func(ctx context.Context) error { _, err := client.Get(ctx, "stock:1"); return err },
		"a repeat":  func(ctx context.Context) error { return sell(ctx, "first") },
		"a refusal": func(ctx context.Context) error { _, err := client.Add(ctx, "stock:1", -1); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if err := call(ctx); err == nil || ctx.Err() == nil {
			t.Errorf("%s did not wait for the sale to be on disk, and gave %v", name, err)
		}
		cancel()
	}
	resume()
	must(t, sell(t.Context(), "first"))
}

// A load reads a key and then stalls on a range. Were the key changed, stored and evicted
// meanwhile, the load would end by putting its old value back.
func TestSlowLoadBringsBackNoOldValue(t *testing.T) {
	disk := sim.NewDisk()
	n := sim.Open(t, sim.Cramped(disk))
	expect(t, n, sim.Add("a", 1), value(1))
	fill(t, n, 4000)
	must(t, n.Close())
	n = sim.Open(t, sim.Cramped(disk))
	crowdOut := func(first int) {
		var ops []op.Op
		for i := first; i < first+2500; i++ {
			ops = append(ops, sim.Add(sim.LongKey("crowd:", i), 1))
		}
		sim.Run(n, ops...)
	}
	expect(t, n, sim.Get("a"), value(1))
	crowdOut(0)

	// Compactions read the store too, and holding one up would show nothing.
	stalled, resume := stallOnce(t, disk, "store", func(o errorfs.Op) bool {
		return isRead(o) && bytes.Contains(debug.Stack(), []byte("(*Store).Range"))
	})
	var loading sync.WaitGroup
	loading.Go(func() { sim.Run(n, sim.Unit(sim.Get("a"), op.Op{Code: op.Scan, Key: []byte("long:7"), Amount: 10})...) })
	sim.Eventually(t, "the load stalls", stalled)
	defer time.AfterFunc(500*time.Millisecond, resume).Stop() // a sound node makes the writes below wait
	expect(t, n, sim.Add("a", 1), value(2))
	crowdOut(2500)
	resume()
	loading.Wait()
	expect(t, n, sim.Get("a"), value(2))
	expect(t, n, op.Op{Code: op.KeyCount}, sim.Outcome{Value: 1 + 4000 + 5000})
}
