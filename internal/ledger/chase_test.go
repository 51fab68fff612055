package ledger_test

import (
	"errors"
	"fmt"
	"log/slog"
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

// An op that goes to the store runs again from its start. If what it asks for
// followed the clock or other clients' writes, it would never catch up with them.

// patientReads is how many range reads a busy ledger stays busy for.
const patientReads = 500

// A busyLedger has other ops run during each of its range reads.
type busyLedger struct {
	ledger.Store
	t      *testing.T
	ledger *ledger.Ledger
	rules  *config.Config
	now    time.Time
	ticks  atomic.Int64 // milliseconds since then

	meanwhile func()
	reads     int
}

func newBusyLedger(t *testing.T) *busyLedger {
	logger := slog.New(slog.DiscardHandler)
	rules, err := config.Parse("rules", []byte("[[rule]]\nprefix = 'p'\ntop = true"))
	if err != nil {
		t.Fatal(err)
	}
	dir, err := pebble.Open(vfs.NewMem(), "data", 0, logger)
	if err != nil {
		t.Fatal(err)
	}
	b := &busyLedger{Store: dir.Store, t: t, rules: rules, now: time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)}
	b.ledger, err = ledger.Open(ledger.Options{
		Store: b, Journal: dir.Journal, Config: rules, Logger: logger, MemoryBytes: 64 << 20, CheckpointBytes: 1 << 30,
		Now: func() time.Time { return b.now.Add(time.Duration(b.ticks.Load()) * time.Millisecond) },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(b.ledger.Close(), dir.Close()); err != nil {
			t.Error(err)
		}
	})
	return b
}

func (b *busyLedger) Range(from, to []byte, limit int) (cell.List, error) {
	if b.meanwhile != nil && b.reads < patientReads {
		b.reads++
		b.ticks.Add(1)
		b.meanwhile()
	}
	return b.Store.Range(from, to, limit)
}

func (b *busyLedger) do(o op.Op) op.Result {
	ops := []op.Op{o}
	ops[0].Rule = b.rules.Rule(o.Key)
	if b.ledger.Apply(b.t.Context(), ops); ops[0].Err != nil {
		b.t.Fatal(ops[0].Err)
	}
	return ops[0].Result
}

func (b *busyLedger) doAmid(o op.Op, meanwhile func()) op.Result {
	b.meanwhile = meanwhile
	result := b.do(o)
	if b.meanwhile = nil; b.reads == patientReads {
		b.t.Errorf("the op ended only when the others stopped, after %d reads of the store", b.reads)
	}
	return result
}

func (b *busyLedger) addToEach(keys int, at time.Time) {
	for i := range keys {
		b.do(op.Op{Code: op.Add, Kind: op.Counter, Key: fmt.Append(nil, "p", i), Amount: 1, At: at.UnixMilli()})
	}
}

func TestASweepEndsWhileTheClockMoves(t *testing.T) {
	b := newBusyLedger(t)
	b.do(op.Op{Code: op.Set, Key: []byte("brief"), Flags: op.ExpiresIn, Expiry: 1})
	b.do(op.Op{Code: op.Set, Key: []byte("lasting"), Flags: op.ExpiresIn, Expiry: patientReads + 100})
	b.ticks.Add(1)
	b.doAmid(op.Op{Code: op.Sweep}, func() { b.do(op.Op{Code: op.KeyCount}) })
	if keys := b.do(op.Op{Code: op.KeyCount}).Value; keys != 1 {
		t.Errorf("%d keys are left, want the one that has not expired", keys)
	}
}

func TestTopListsEndWhileTheirKeysAreCounted(t *testing.T) {
	const keys = 100
	for name, days := range map[string]config.Date{"all time": 0, "two days": 2} {
		t.Run(name, func(t *testing.T) {
			b := newBusyLedger(t)
			// Yesterday's leaders are not today's, so the first ranks of each day do not settle the list.
			for i := range keys {
				key, yesterday := fmt.Append(nil, "p", i), b.now.Add(-config.Day).UnixMilli()
				b.do(op.Op{Code: op.Add, Kind: op.Counter, Key: key, Amount: int64(1 + i), At: yesterday})
				b.do(op.Op{Code: op.Add, Kind: op.Counter, Key: key, Amount: int64(keys - i)})
			}
			top := op.Op{Code: op.Top, Key: []byte("p"), Amount: 3}
			if days > 0 {
				top.From = config.DateOf(b.now) - days + 1
			}
			result := b.doAmid(top, func() { b.addToEach(keys, b.now) })
			if got, want := result.Entries(), int64(keys+1+b.reads); len(got) != 3 || got[0].Value != want || got[2].Value != want {
				t.Errorf("the list is %v, want three keys with %d", got, want)
			}
		})
	}
}
