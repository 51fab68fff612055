package watch

import (
	"context"
	"log/slog"
	"maps"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
)

// A faultyNode gives every key one value, late or with a fault if asked to. The key "strong" is strong.
type faultyNode struct {
	value, reads        atomic.Int64
	delay               atomic.Int64
	stale, strongIsDown atomic.Bool
}

func (n *faultyNode) Do(ctx context.Context, ops []op.Op) {
	n.reads.Add(int64(len(ops)))
	for i := range ops {
		o := &ops[i]
		if o.Value, o.Rule = n.value.Load(), op.Unhurried; n.stale.Load() {
			o.Doubts = op.Stale
		}
		if string(o.Key) == "strong" {
			if o.Rule = (&config.Rule{Class: config.Strong}); n.strongIsDown.Load() {
				<-ctx.Done()
				op.Refuse(ops, op.Outage(ctx.Err()))
				return
			}
		}
	}
	time.Sleep(time.Duration(n.delay.Swap(0)))
}

func reads(h *Hub, keys ...string) (ops []op.Op) {
	for _, key := range keys {
		ops = append(ops, Target{Key: key}.Read())
	}
	h.node.Do(context.Background(), ops)
	return ops
}

func watch(t *testing.T, h *Hub, keys ...string) *Watcher {
	t.Helper()
	w, err := h.Watch(reads(h, keys...))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

type readings = map[string]Reading

// expect checks what a watcher is woken for, after some time.
func expect(t *testing.T, w *Watcher, after time.Duration, want readings) {
	t.Helper()
	time.Sleep(after)
	synctest.Wait()
	got := readings{}
	select {
	case <-w.Ready():
		for target, reading := range w.Changes() {
			got[target.Key] = reading
		}
	default:
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func withHub(t *testing.T, test func(*testing.T, *Hub, *faultyNode)) {
	synctest.Test(t, func(t *testing.T) {
		node := &faultyNode{}
		h := NewHub(node)
		defer h.Close()
		test(t, h, node)
	})
}

func TestASlowWatcherGetsOnlyTheLatestAndDelaysNoOne(t *testing.T) {
	withHub(t, func(t *testing.T, h *Hub, node *faultyNode) {
		slow, quick := watch(t, h, "a"), watch(t, h, "a", "a")
		expect(t, quick, 0, readings{"a": {}})
		for value := int64(1); value <= 10; value++ {
			node.value.Store(value)
			expect(t, quick, interval, readings{"a": {Value: value}})
		}
		expect(t, quick, interval, nil)
		expect(t, slow, 0, readings{"a": {Value: 10}})

		slow.Close()
		quick.Close()
		time.Sleep(time.Minute)
		if got := node.reads.Load(); got != 3+11 {
			t.Errorf("%d reads, want the first ones and one a round", got)
		}
		again := watch(t, h, "a")
		node.value.Store(11)
		expect(t, again, interval, readings{"a": {Value: 11}})
	})
}

func TestARoundUnderWayIsNotShownToANewcomer(t *testing.T) {
	withHub(t, func(t *testing.T, h *Hub, node *faultyNode) {
		watch(t, h, "a")
		node.delay.Store(int64(interval / 2))
		time.Sleep(interval + interval/4)
		node.value.Store(1)
		late := watch(t, h, "a")
		expect(t, late, 0, readings{"a": {Value: 1}})
		expect(t, late, interval/2, nil)
		// To the hub, the count has been 0 all along.
		node.value.Store(0)
		expect(t, late, interval, readings{"a": {}})
	})
}

func TestAnOutageIsNeverAZero(t *testing.T) {
	withHub(t, func(t *testing.T, h *Hub, node *faultyNode) {
		node.value.Store(7)
		w := watch(t, h, "strong", "a")
		expect(t, w, 0, readings{"strong": {Value: 7}, "a": {Value: 7}})
		node.strongIsDown.Store(true)
		node.stale.Store(true)
		expect(t, w, interval, readings{"a": {Value: 7, Stale: true}})
		expect(t, w, patience, readings{"strong": {Problem: op.Unavailable}})
		node.strongIsDown.Store(false)
		node.stale.Store(false)
		expect(t, w, patience+interval, readings{"strong": {Value: 7}, "a": {Value: 7}})
	})
}

func TestLimits(t *testing.T) {
	keys := func(from, count int) (names []string) {
		for i := range count {
			names = append(names, strconv.Itoa(from+i))
		}
		return names
	}
	withHub(t, func(t *testing.T, h *Hub, _ *faultyNode) {
		refuse := func(want op.Reason, keys ...string) {
			t.Helper()
			if _, err := h.Watch(reads(h, keys...)); err == nil || err.Reason != want {
				t.Fatalf("got %v, want %s", err, want)
			}
		}
		refuse(op.TooLarge, keys(0, MaxPerWatcher+1)...)
		for from := 0; from < MaxDistinct; from += MaxPerWatcher {
			watch(t, h, keys(from, MaxPerWatcher)...)
		}
		refuse(op.Full, "0", "new")
		var last *Watcher
		for followed := MaxDistinct; followed < MaxFollowed; followed += MaxPerWatcher {
			last = watch(t, h, keys(0, MaxPerWatcher)...)
		}
		refuse(op.Full, "0")
		last.Close()
		watch(t, h, "0")
	})
}

func TestAKeyThatChangesItsKind(t *testing.T) {
	node, err := standalone.Open(standalone.Options{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	h := NewHub(node)
	defer h.Close()
	w, key := watch(t, h, "k"), []byte("k")
	for _, step := range []struct {
		write op.Op
		want  int64
	}{
		{op.Op{Code: op.Add, Kind: op.Hash, Key: key, Field: []byte("a"), Amount: 9}, 1},
		{op.Op{Code: op.Add, Kind: op.Hash, Key: key, Field: []byte("b"), Amount: 9}, 2},
		{op.Op{Code: op.Set, Key: key, Amount: 40}, 40},
	} {
		node.Do(t.Context(), []op.Op{step.write})
		for seen := false; !seen; {
			select {
			case <-w.Ready():
			case <-time.After(time.Minute):
				t.Fatalf("the value never became %d", step.want)
			}
			for _, reading := range w.Changes() {
				if seen = reading.Value == step.want; reading.Problem != "" {
					t.Fatal(reading.Problem)
				}
			}
		}
	}
}
