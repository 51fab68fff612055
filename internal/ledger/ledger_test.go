package ledger_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/pebble"
)

// A rig is a ledger on a real store and journal, whose calls a test can hold up.
type rig struct {
	*ledger.Ledger
	t     *testing.T
	fs    vfs.FS
	dir   *pebble.Dir
	rules *config.Config
	clock atomic.Int64

	beforeAppend, afterLoad atomic.Pointer[func()]
	beforeHoldsAreRead      atomic.Pointer[func()]
}

type riggedStore struct {
	ledger.Store
	*rig
}

func (s riggedStore) Load(names [][]byte) ([][]byte, error) {
	defer callOnce(&s.afterLoad)
	return s.Store.Load(names)
}

func (s riggedStore) Range(from, to []byte, limit int) (cell.List, error) {
	if call := s.beforeHoldsAreRead.Load(); call != nil && from[0] == 'H' {
		(*call)()
	}
	return s.Store.Range(from, to, limit)
}

type riggedJournal struct {
	ledger.Journal
	*rig
}

func (j riggedJournal) Append(position ledger.Position, record []byte) error {
	callOnce(&j.beforeAppend)
	return j.Journal.Append(position, record)
}

func callOnce(hook *atomic.Pointer[func()]) {
	if call := hook.Swap(nil); call != nil {
		(*call)()
	}
}

// hold makes a hook's next call wait. reached is closed when it is waiting.
func hold(hook *atomic.Pointer[func()]) (reached chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	hook.Store(new(func() { close(reached); <-released }))
	return reached, sync.OnceFunc(func() { close(released) })
}

func newRig(t *testing.T) *rig { return newRigUnder(t, config.Default()) }

func newRigUnder(t *testing.T, rules *config.Config) *rig {
	r := &rig{t: t, fs: vfs.NewMem(), rules: rules}
	r.clock.Store(1e12)
	r.open()
	t.Cleanup(r.close)
	return r
}

func (r *rig) open() {
	logger := slog.New(slog.DiscardHandler)
	var err error
	r.dir, err = pebble.Open(r.fs, "data", 0, logger)
	r.must(err)
	r.Ledger, err = ledger.Open(ledger.Options{
		Store: riggedStore{r.dir.Store, r}, Journal: riggedJournal{r.dir.Journal, r}, Config: r.rules, Logger: logger,
		Now: func() time.Time { return time.UnixMilli(r.clock.Load()) }, MemoryBytes: 1 << 20, CheckpointBytes: 1 << 30,
	})
	r.must(err)
}

func (r *rig) close() { r.must(errors.Join(r.Close(), r.dir.Close())) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start(ops ...op.Op) ([]op.Op, ledger.Ticket) {
	for i := range ops {
		ops[i].Rule = r.rules.Rule(ops[i].Key)
	}
	return ops, r.Apply(r.t.Context(), ops)
}

func (r *rig) do(ops ...op.Op) op.Result {
	r.t.Helper()
	ops, ticket := r.start(ops...)
	r.must(ticket.Wait(r.t.Context()))
	for _, o := range ops {
		if o.Err != nil {
			r.t.Fatal(o.Err)
		}
	}
	return ops[len(ops)-1].Result
}

// flood writes more than memory holds, so that what came before is evicted.
func (r *rig) flood() {
	ops := make([]op.Op, 30_000)
	for i := range ops {
		ops[i] = add(fmt.Sprintf("flood:%x:%0100d-", i, 0), 1)
	}
	r.do(ops...)
}

func add(key string, delta int64) op.Op {
	return op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}
}

func get(key string) op.Op { return op.Op{Code: op.Get, Kind: op.Counter, Key: []byte(key)} }

func TestAReadWaitsOnlyForWritesThatItSaw(t *testing.T) {
	r := newRig(t)
	syncing, release := hold(&r.beforeAppend)
	defer release()
	_, write := r.start(add("a", 1))
	<-syncing
	if _, read := r.start(get("a")); read != write || read == (ledger.Ticket{}) {
		t.Error("a read of an unsynced write does not wait for it")
	}
	// A few keys may share an entry with "a".
	if !slices.ContainsFunc([]string{"b", "c", "d"}, func(key string) bool {
		_, read := r.start(get(key))
		return read == ledger.Ticket{}
	}) {
		t.Error("reads of other keys wait too")
	}
}

func TestASlowLoadCannotBringBackAnOldValue(t *testing.T) {
	r := newRig(t)
	r.do(add("a", 1))
	r.flood()

	loaded, release := hold(&r.afterLoad)
	var slow sync.WaitGroup
	slow.Go(func() { r.do(add("a", 10)) })
	<-loaded
	r.do(add("a", 100))
	// Without the barrier this checkpoints and evicts "a" at once; with it, it waits for the loader.
	flooded := make(chan struct{})
	go func() { r.flood(); close(flooded) }()
	select {
	case <-flooded:
	case <-time.After(time.Second):
	}
	release()
	slow.Wait()
	<-flooded
	if got := r.do(get("a")).Value; got != 111 || r.Stats().Evicted == 0 {
		t.Errorf("a is %d after %d evictions, want 111", got, r.Stats().Evicted)
	}
}

func TestTimeNeverFalls(t *testing.T) {
	r := newRig(t)
	r.do(add("a", 1), op.Op{Code: op.Expire, Key: []byte("a"), Flags: op.ExpiresIn, Expiry: 1000})
	r.clock.Add(1000)
	r.do(add("b", 1))
	r.must(r.Checkpoint(t.Context()))
	r.clock.Add(-5000)
	for range 2 {
		if r.do(get("a")).Found {
			t.Fatal("an expired key came back when the clock stepped back")
		}
		r.close()
		r.open()
	}
}

func TestSweepsLeaveNoCellBehind(t *testing.T) {
	r := newRig(t)
	var ops []op.Op
	for i := range 3000 {
		key := fmt.Sprint("short:", i)
		withID := add(key, 1)
		withID.ID = []byte("id")
		ops = append(ops, withID,
			op.Op{Code: op.Expire, Key: []byte(key), Flags: op.ExpiresIn, Expiry: 10},
			op.Op{Code: op.Expire, Key: []byte(key), Flags: op.ExpiresIn, Expiry: int64(1 + i)},
			op.Op{Code: op.Add, Kind: op.Hash, Key: []byte("big"), Field: []byte(key), Amount: 1})
	}
	r.do(append(ops, op.Op{Code: op.Delete, Key: []byte("big")})...)
	r.must(r.Checkpoint(t.Context()))
	for _, code := range []op.Code{op.Sweep, op.Prune} {
		var cursor []byte
		for range 100 {
			r.clock.Add(100)
			result := r.do(op.Op{Code: code, Field: cursor})
			cursor = result.Listing.Next
		}
		r.clock.Add(24 * time.Hour.Milliseconds())
	}
	r.must(r.Checkpoint(t.Context()))
	left, err := r.dir.Store.Range([]byte{byte(cell.First)}, []byte{byte(cell.End)}, 10)
	r.must(err)
	for c := range left.All() {
		if string(c.Name) != "Mincarnation" {
			t.Errorf("%q was left", c.Name)
		}
	}
}
