package crash

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

// A bank is pairs of long keys. Each transfer takes 1 from the first of a
// pair and gives it to the second, and counts itself in one large hash.
type bank struct {
	node      *node.Node
	transfers []atomic.Int64 // acknowledged, by pair
}

func from(pair int) string { return sim.LongKey("from:", pair) }
func to(pair int) string   { return sim.LongKey("to:", pair) }

func (b *bank) transfer(pairs ...int) error {
	var ops []op.Op
	for _, pair := range pairs {
		ops = append(ops, sim.Unit(sim.Add(from(pair), -1), sim.Add(to(pair), 1), sim.OnField(fmt.Sprint(pair), sim.Add("transfers", 1)))...)
	}
	got := sim.Run(b.node, ops...)
	for i, pair := range pairs {
		if n := got[3*i+1].Value; n <= 0 || got[3*i].Value != -n || got[3*i+2].Value != n {
			return fmt.Errorf("a transfer in pair %d gave %+v", pair, got[3*i:3*i+3])
		}
		b.transfers[pair].Add(1)
	}
	return nil
}

func (b *bank) audit(pair int) error {
	least := b.transfers[pair].Load()
	got := sim.Run(b.node, sim.Unit(sim.Get(from(pair)), sim.Get(to(pair)))...)
	if got[1].Value < least || got[0].Value != -got[1].Value {
		return fmt.Errorf("pair %d reads as %+v after %d transfers", pair, got, least)
	}
	return nil
}

func (b *bank) list() error {
	keys, err := sim.Scan(b.node, "to:")
	if err != nil {
		return err
	}
	if fields := sim.Run(b.node, sim.Count("transfers"))[0].Entries; len(keys) != len(b.transfers) || len(fields) != len(b.transfers) {
		return fmt.Errorf("found %d keys and %d fields, want %d of each", len(keys), len(fields), len(b.transfers))
	}
	return nil
}

func (b *bank) books() sim.Keys {
	keys, fields := sim.Keys{}, map[string]int64{}
	for pair := range b.transfers {
		n := b.transfers[pair].Load()
		keys[from(pair)], keys[to(pair)] = sim.Key{Kind: op.Counter, Value: -n}, sim.Key{Kind: op.Counter, Value: n}
		fields[fmt.Sprint(pair)] = n
	}
	keys["transfers"] = sim.Key{Kind: op.Hash, Value: int64(len(fields)), Entries: fields}
	return keys
}

func TestDataLargerThanMemoryStaysExact(t *testing.T) {
	const pairs, cellBytes = 3000, 512 << 10 // the keys alone take five times that
	options := sim.Cramped(sim.NewDisk())
	options.CellBytes, options.CheckpointBytes = cellBytes, cellBytes
	b := &bank{node: sim.Open(t, options), transfers: make([]atomic.Int64, pairs)}
	for pair := 0; pair < pairs; pair += 4 {
		must(t, b.transfer(pair, pair+1, pair+2, pair+3))
	}

	for round := range uint64(2) {
		var writers, readers sync.WaitGroup
		var done atomic.Bool
		repeat := func(seed uint64, more func(i int) bool, work func(*rand.Rand) error) func() {
			return func() {
				random := rand.New(rand.NewPCG(round, seed))
				for i := 0; more(i) && !t.Failed(); i++ {
					if err := work(random); err != nil {
						t.Error(err)
					}
				}
			}
		}
		for seed := range uint64(4) {
			writers.Go(repeat(seed, func(i int) bool { return i < 200 }, func(r *rand.Rand) error {
				return b.transfer(r.IntN(pairs), r.IntN(pairs), r.IntN(pairs), r.IntN(10))
			}))
		}
		untilDone := func(int) bool { return !done.Load() }
		readers.Go(repeat(4, untilDone, func(r *rand.Rand) error { return b.audit(r.IntN(pairs)) }))
		readers.Go(repeat(5, untilDone, func(*rand.Rand) error { return b.list() }))
		writers.Wait()
		done.Store(true)
		readers.Wait()

		if s := b.node.Status(); s.CellsEvicted == 0 || s.CellsLoaded == 0 || s.MemoryBytes > 2*cellBytes {
			t.Errorf("want cells evicted and loaded, and memory near its limit: %+v", s)
		}
		expectKeys(t, b.node, b.books())
		must(t, b.node.Close())
		b.node = sim.Open(t, options)
	}
	expectKeys(t, b.node, b.books())
}
