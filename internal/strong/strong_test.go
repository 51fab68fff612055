//go:build external

package strong

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/test/harness"
)

var databases = map[string]func(string, ...string) (*harness.Database, error){
	"MariaDB": harness.StartMariaDB, "PostgreSQL": harness.StartPostgres,
}

var rules = config.Default()

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newDatabase(tb testing.TB, server *harness.Database) *sql.DB {
	url, err := server.NewDatabase()
	check(tb, err)
	db, err := sql.Open(tb.Context(), sql.Options{URL: url, Counter: count.CounterIn})
	check(tb, err)
	tb.Cleanup(func() { db.Close() })
	check(tb, db.SetInstance(tb.Context(), sql.Instance{ID: "test"}))
	return db
}

func newKeeper(tb testing.TB, db *sql.DB) *Keeper {
	k := Open(Options{DB: db, Space: sql.Strong, Config: rules, Logger: slog.New(slog.DiscardHandler)})
	tb.Cleanup(k.Close)
	return k
}

func order(id int) op.Op {
	key := []byte("sold")
	return op.Op{Code: op.Add, Kind: op.Counter, Key: key, Amount: 1, ID: strconv.AppendInt([]byte("order-"), int64(id), 10), Rule: rules.Rule(key)}
}

// orders returns enough of them for a group to take their ids for new.
func orders(first int) (ops []op.Op) {
	for id := range 100 {
		ops = append(ops, order(first+id))
	}
	return ops
}

// wantValues runs ops, and requires their values to rise by one from the first.
func wantValues(t *testing.T, k *Keeper, ops []op.Op, first int64) {
	t.Helper()
	k.Do(t.Context(), ops)
	for i, o := range ops {
		if o.Err != nil || o.Value != first+int64(i) {
			t.Fatalf("op %d gave %d and %v, want %d", i, o.Value, o.Err, first+int64(i))
		}
	}
}

func wantSold(t *testing.T, k *Keeper, sold int64) {
	t.Helper()
	get := order(0)
	get.Code, get.ID = op.Get, nil
	wantValues(t, k, []op.Op{get}, sold)
}

func TestShortCutsChangeNoResult(t *testing.T) {
	tests := map[string]func(t *testing.T, a, b *Keeper){
		"a repeat at the same node": func(t *testing.T, a, _ *Keeper) {
			wantValues(t, a, orders(50), 51)
			wantSold(t, a, 150)
		},
		"a repeat at another node": func(t *testing.T, a, b *Keeper) {
			wantValues(t, b, orders(99), 100)
			wantSold(t, a, 199)
		},
		"a repeat in a unit that is aborted": func(t *testing.T, _, b *Keeper) {
			// Taken for new, the first would break the bound; and nothing is written under its id.
			ops := append([]op.Op{{Code: op.Atomic, Amount: 1, Rule: order(0).Rule}, order(0)}, orders(100)...)
			ops[1].Flags, ops[1].Max = op.Joined|op.HasMax, 100
			if b.Do(t.Context(), ops); ops[1].Err == nil || ops[1].Err.Reason != op.IDReused {
				t.Errorf("got %v, want the id to be known", ops[1].Err)
			}
			wantSold(t, b, 200)
		},
		"another node's writes": func(t *testing.T, a, b *Keeper) {
			wantSold(t, a, 100)
			wantValues(t, b, orders(100), 101)
			wantSold(t, a, 200)
			wantValues(t, a, orders(200), 201)
		},
	}
	for name, start := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.DatabaseFor(t, start)
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					db := newDatabase(t, server)
					a, b := newKeeper(t, db), newKeeper(t, db)
					wantValues(t, a, orders(0), 1)
					test(t, a, b)
				})
			}
		})
	}
}

// BenchmarkHotKey has 500 orders with ids in flight.
func BenchmarkHotKey(b *testing.B) {
	for name, start := range databases {
		b.Run(name, func(b *testing.B) {
			k := newKeeper(b, newDatabase(b, harness.DatabaseFor(b, start)))
			var next atomic.Int64
			for b.Loop() {
				var buyers sync.WaitGroup
				for range 500 {
					buyers.Go(func() {
						for range 100 {
							ops := []op.Op{order(int(next.Add(1)))}
							if k.Do(context.Background(), ops); ops[0].Err != nil {
								b.Error(ops[0].Err)
							}
						}
					})
				}
				buyers.Wait()
			}
			b.ReportMetric(float64(next.Load())/b.Elapsed().Seconds(), "orders/s")
		})
	}
}
