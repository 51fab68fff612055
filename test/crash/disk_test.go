package crash

import (
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// failing fails the chosen operations on the files under a part of the data directory.
func failing(part string, chosen func(errorfs.Op) bool) sim.Hook {
	return func(o errorfs.Op) error {
		if strings.HasPrefix(o.Path, sim.Dir+"/"+part) && chosen(o) {
			return syscall.EIO
		}
		return nil
	}
}

func isWrite(o errorfs.Op) bool { return o.Kind == errorfs.OpFileWrite }
func isRead(o errorfs.Op) bool  { return o.Kind == errorfs.OpFileReadAt }

func expect(t *testing.T, n *node.Node, o op.Op, want sim.Outcome) {
	t.Helper()
	if diff := sim.DiffOutcomes([]op.Op{o}, sim.Run(n, o), []sim.Outcome{want}); diff != "" {
		t.Fatal(diff)
	}
}

func value(n int64) sim.Outcome { return sim.Outcome{Value: n, Hit: true} }

// fill makes each of count long keys one more than its number.
func fill(t *testing.T, n *node.Node, count int) sim.Keys {
	t.Helper()
	keys := sim.Keys{}
	for first := 0; first < count; first += 50 {
		var ops []op.Op
		for i := first; i < first+50; i++ {
			ops = append(ops, sim.Add(sim.LongKey("long:", i), int64(i+1)))
			keys[sim.LongKey("long:", i)] = sim.Key{Kind: op.Counter, Value: int64(i + 1)}
		}
		for _, got := range sim.Run(n, ops...) {
			if got.Refused != "" {
				t.Fatalf("a write was refused: %+v", got)
			}
		}
	}
	return keys
}

func expectKeys(t *testing.T, n *node.Node, want sim.Keys) {
	t.Helper()
	got, err := sim.Observe(n)
	must(t, err)
	if diff := got.Diff(want); diff != "" {
		t.Fatal(diff)
	}
}

func TestFailedJournalIsNeverAcknowledged(t *testing.T) {
	for name, chosen := range map[string]func(errorfs.Op) bool{"fsync": sim.IsSync, "write": isWrite} {
		t.Run(name, func(t *testing.T) {
			disk := sim.NewDisk()
			n := sim.Open(t, sim.Roomy(disk))
			client := reckon.NewClient(n, sim.Rules().Calendar)
			expect(t, n, sim.Add("orders", 5), value(5))
			must(t, client.Tally(t.Context(), "buffered:views", 1))
			must(t, client.Flush(t.Context()))

			disk.SetHook(failing("journal", chosen))
			doubtful := sim.WithID("r1", sim.Add("orders", 1))
			expect(t, n, doubtful, sim.Outcome{Refused: op.Unavailable, Unknown: true})

			// A later fsync that works says nothing of the one that failed.
			disk.SetHook(nil)
			for _, o := range []op.Op{doubtful, sim.Get("orders"), sim.Get("new"), sim.Add("new", 1), sim.Get("buffered:views"), {Code: op.KeyCount}} {
				expect(t, n, o, sim.Outcome{Refused: op.Unavailable})
			}
			sim.Eventually(t, "Tally is refused", func() bool {
				return errors.Is(client.Tally(t.Context(), "buffered:views", 1), reckon.ErrUnavailable)
			})
			if problem := n.Status().Problem; !strings.Contains(problem, "restart") {
				t.Errorf("the status does not say what to do: %q", problem)
			}
			if client.Flush(t.Context()) == nil || client.Close() == nil {
				t.Error("Flush or Close reported success")
			}

			for _, percent := range []int{0, 100} {
				n := sim.Open(t, sim.Roomy(disk.AfterPowerLoss(percent, 0)))
				expect(t, n, doubtful, value(6))
				expect(t, n, sim.Get("orders"), value(6))
			}
		})
	}
}

func TestFailedStoreReadIsAnErrorNotAZero(t *testing.T) {
	disk := sim.NewDisk()
	n := sim.Open(t, sim.Cramped(disk))
	want := fill(t, n, 6000) // more than a start reads ahead
	must(t, n.Close())
	n = sim.Open(t, sim.Cramped(disk)) // with a cold cache

	disk.SetHook(failing("store", isRead))
	refused := 0
	for name, key := range want {
		got := sim.Run(n, sim.Get(name))[0]
		if got.Equal(sim.Outcome{Refused: op.Unavailable}) {
			refused++
			// A checkpoint reads the store too, so the replayed cells may be stuck in memory and fill it.
			if got := sim.Run(n, sim.Add(name, 1))[0]; got.Unknown || got.Refused != op.Unavailable && got.Refused != op.Full {
				t.Fatalf("an add to a key that cannot be read gave %+v", got)
			}
		} else if !got.Equal(value(key.Value)) {
			t.Fatalf("%.20q reads as %+v, want %d or an error", name, got, key.Value)
		}
	}
	if refused == 0 {
		t.Fatal("no read went to the store")
	}
	if keys, err := sim.Scan(n, ""); err == nil && len(keys) != len(want) {
		t.Errorf("a scan gave %d keys and no error", len(keys))
	}

	disk.SetHook(nil)
	expectKeys(t, n, want)
}

func TestFailedCheckpointsRefuseWritesAndDropNothing(t *testing.T) {
	disk := sim.NewDisk()
	n := sim.Open(t, sim.Cramped(disk))
	disk.SetHook(failing("store.new", sim.IsSync))
	want := sim.Keys{}
	for i := 0; ; i++ {
		name := sim.LongKey("long:", i)
		if got := sim.Run(n, sim.Add(name, 7))[0]; got.Equal(sim.Outcome{Refused: op.Full}) {
			break
		} else if !got.Equal(value(7)) || i > 5000 {
			t.Fatalf("write %d gave %+v, want it refused as full by now", i, got)
		}
		want[name] = sim.Key{Kind: op.Counter, Value: 7}
	}
	expectKeys(t, n, want)

	disk.SetHook(nil)
	sim.Eventually(t, "writes are taken again", func() bool { return sim.Run(n, sim.Add("after", 1))[0].Refused == "" })
	want["after"] = sim.Key{Kind: op.Counter, Value: 1}
	expectKeys(t, n, want)
	expectKeys(t, sim.Open(t, sim.Cramped(disk.AfterPowerLoss(0, 0))), want)
}

func TestNearlyFullDisk(t *testing.T) {
	disk := sim.NewDisk()
	n := sim.Open(t, sim.Cramped(disk))
	client := reckon.NewClient(n, sim.Rules().Calendar)
	want := fill(t, n, 1000)
	order := sim.WithID("r1", sim.Add("orders", 5))
	expect(t, n, order, value(5))
	views, tallied := client.Counter("buffered:views"), int64(1)
	must(t, views.Tally(t.Context(), 1))

	disk.SetFree(10 << 20)
	sim.Eventually(t, "Tally is refused", func() bool {
		err := views.Tally(t.Context(), 1)
		if err == nil {
			tallied++
		}
		return errors.Is(err, reckon.ErrFull)
	})
	refused := sim.WithID("r2", sim.Add("orders", 1))
	for _, o := range []op.Op{refused, sim.Set("new", 1), sim.OnField("f", sim.Add("new", 1)), sim.Add("eventual:a", 1), sim.Add("buffered:a", 1)} {
		expect(t, n, o, sim.Outcome{Refused: op.Full})
	}
	if problem := n.Status().Problem; !strings.Contains(problem, "disk") {
		t.Errorf("the status does not name the disk: %q", problem)
	}
	expect(t, n, order, value(5))
	expect(t, n, sim.Delete(sim.LongKey("long:", 0)), sim.Outcome{Hit: true})
	delete(want, sim.LongKey("long:", 0))
	want["orders"], want["buffered:views"] = sim.Key{Kind: op.Counter, Value: 5}, sim.Key{Kind: op.Counter, Value: tallied}
	expectKeys(t, n, want)

	must(t, n.Close())
	n = sim.Open(t, sim.Cramped(disk))
	expect(t, n, refused, sim.Outcome{Refused: op.Full})
	expectKeys(t, n, want)

	disk.SetFree(sim.DiskBytes)
	sim.Eventually(t, "the node has no problem", func() bool { return n.Status().Problem == "" })
	expect(t, n, refused, value(6)) // the refusal was not remembered
	must(t, reckon.NewClient(n, sim.Rules().Calendar).Tally(t.Context(), "buffered:views", 1))
	expect(t, n, sim.Get("buffered:views"), value(tallied+1))
}

func TestALackOfFileDescriptorsIsWaitedOut(t *testing.T) {
	disk := sim.NewDisk()
	n := sim.Open(t, sim.Roomy(disk))
	var attempts atomic.Int64
	disk.SetHook(func(o errorfs.Op) error {
		opens := o.Kind == errorfs.OpCreate || o.Kind == errorfs.OpReuseForWrite
		if opens && strings.HasSuffix(o.Path, ".log") && attempts.Add(1)%4 != 0 {
			return &fs.PathError{Op: "open", Path: o.Path, Err: syscall.EMFILE}
		}
		return nil
	})
	want := fill(t, n, 4000)
	if attempts.Load() < 8 {
		t.Errorf("there were only %d attempts to make a log", attempts.Load())
	}
	expectKeys(t, sim.Open(t, sim.Roomy(disk.AfterPowerLoss(0, 0))), want)
}

func TestAFailingFlushIsRepeatedCalmly(t *testing.T) {
	disk, said := sim.NewDisk(), &lineCounter{}
	options := sim.Roomy(disk)
	options.Logger = slog.New(slog.NewTextHandler(said, &slog.HandlerOptions{Level: slog.LevelError}))
	n := sim.Open(t, options)
	var attempts atomic.Int64
	began := time.Now()
	disk.SetHook(failing("journal", func(o errorfs.Op) bool {
		return o.Kind == errorfs.OpCreate && strings.HasSuffix(o.Path, ".sst") && attempts.Add(1) <= 5
	}))
	want := fill(t, n, 12_000)
	sim.Eventually(t, "a flush has worked", func() bool { return attempts.Load() > 5 })
	if took := time.Since(began); took < 200*time.Millisecond || said.Load() < 1 || said.Load() > 1+int64(took/(10*time.Second)) {
		t.Errorf("five failures took %v, and %d errors were logged", took, said.Load())
	}
	expectKeys(t, n, want)
}

type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(line []byte) (int, error) {
	c.Add(1)
	return len(line), nil
}
