package ledger

import (
	"context"
	"iter"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

// A Transaction works on cells at a time, in Unix milliseconds. If full is not
// nil there is no room for more. What it reads is good only until it returns.
type Transaction func(cells Cells, now int64, full *op.Error)

// Cells are what a transaction works on.
type Cells interface {
	count.Cells
	// Prefetch yields some names a group at a time, each once the CPU's cache has its cells.
	Prefetch(names [][]byte) iter.Seq[[][]byte]
	// PrefetchFor does the same for the cells that ops are likely to read.
	PrefetchFor(ops []op.Op) iter.Seq[[]op.Op]
}

func (u *unit) Prefetch(names [][]byte) iter.Seq[[][]byte] {
	return inGroups(names, func(group [][]byte, hashes []uint64) {
		for i, name := range group {
			hashes[i] = u.ledger.table.Hash(name)
		}
		u.ledger.table.Prefetch(hashes)
	})
}

func (u *unit) PrefetchFor(ops []op.Op) iter.Seq[[]op.Op] {
	return inGroups(ops, func(group []op.Op, hashes []uint64) {
		u.ledger.hashHeaders(group, hashes)
		u.ledger.prefetch(group, hashes)
	})
}

// inGroups yields each group of items after giving it to prepare, with space for a hash of each.
func inGroups[T any](items []T, prepare func(group []T, hashes []uint64)) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		hashes := make([]uint64, min(len(items), groupOps))
		for group := range slices.Chunk(items, groupOps) {
			if prepare(group, hashes[:len(group)]); !yield(group) {
				return
			}
		}
	}
}

// Transact makes one unit of all that work does, and returns once what that
// read and wrote is on disk. It calls work again whenever cells were missing.
func (l *Ledger) Transact(ctx context.Context, writes bool, work Transaction) error {
	ticket, refusal := l.transact(ctx, writes, work)
	if refusal != nil {
		return refusal
	}
	return ticket.Wait(ctx)
}

func (l *Ledger) transact(ctx context.Context, writes bool, work Transaction) (Ticket, *op.Error) {
	now := l.options.Now().UnixMilli()
	l.mu.Lock()
	defer l.mu.Unlock()
	var full *op.Error
	if writes {
		full = l.awaitRoom(ctx, []op.Op{{Code: op.Add}})
	}
	if l.stopped != nil {
		return Ticket{}, l.stopped
	}
	l.now = max(l.now, now)
	try := func() (done bool) {
		if !l.expireSome() {
			return false
		}
		l.unit.seen = 0
		if work(&l.unit, l.now, full); l.unit.Missing() {
			l.unit.Discard()
			return false
		}
		l.unit.commit()
		return true
	}
	if !try() {
		if refusal := l.persevere(try); refusal != nil {
			return Ticket{}, refusal
		}
	}
	l.reclaim()
	return l.ticketFor(l.unit.seen), nil
}

// loadUntil goes to the store for what has been missed and calls try, until that
// is done. It is called with the lock held, and lets go of it meanwhile.
func (l *Ledger) loadUntil(try func() (done bool)) *op.Error {
	loaders := l.loaders
	loaders.Add(1)
	defer loaders.Done()

	loaded := &loads{spans: map[span][]cell.Cell{}}
	for done := false; !done; {
		wanted, before := l.unit.wanted, len(loaded.cells)
		l.unit.wanted = wants{}
		l.mu.Unlock()
		err := l.fetch(wanted, loaded)
		l.mu.Lock()
		if l.stopped != nil {
			return l.stopped
		}
		if err != nil {
			l.options.Logger.Error("cannot read the store", "error", err)
			return op.Errorf(op.Unavailable, "cannot read the store: %v", err)
		}
		l.stats.Loaded += uint64(len(loaded.cells) - before)
		// Those of earlier rounds go in again, in case they were evicted meanwhile.
		for _, c := range loaded.cells {
			l.table.Fill(l.table.Hash(c.Name), c.Name, c.Value)
		}
		l.unit.loaded = loaded
		done = try()
		l.unit.loaded = nil
	}
	return nil
}
