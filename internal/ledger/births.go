package ledger

import (
	"bytes"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/cell"
)

// births holds the names of the listed cells that the store may not have yet.
// The table has no order, so without them a range read would miss new cells.
// Noting a birth is an append; the sorting is left to the first range read
// that needs it, and most names are checkpointed before one does.
type births struct {
	families ['Z' + 1 - cell.First]struct {
		// older is what the running checkpoint is storing.
		older, newer []*namePile
		// sorting is held, without the ledger's lock, by whoever is sorting.
		sorting sync.Mutex
	}
	bytes int64
}

// A namePile is either sorted and final, or unsorted and perhaps still growing.
type namePile struct {
	unsorted cell.List
	sorted   cell.Sorted
	// closed: it is being sorted, and takes no more names.
	closed bool
}

const (
	// pileBytes is where an unsorted pile ends, so that growing one never copies much.
	pileBytes = 60 << 10
	// searchedBytes is the most of unsorted names that a range read looks through.
	searchedBytes = 1 << 10
)

func (p *namePile) bytes() int64 { return int64(cap(p.unsorted) + p.sorted.Bytes()) }

func (b *births) add(name []byte) {
	if !cell.Family(name[0]).Listed() {
		return
	}
	f := &b.families[name[0]-byte(cell.First)]
	last := len(f.newer) - 1
	if last < 0 || f.newer[last].closed || len(f.newer[last].unsorted) >= pileBytes {
		f.newer = append(f.newer, &namePile{})
		last++
	}
	p := f.newer[last]
	b.bytes -= int64(cap(p.unsorted))
	p.unsorted = p.unsorted.Append(name, nil)
	b.bytes += int64(cap(p.unsorted))
}

// names returns, in order but perhaps with repeats, the given names and all that
// it has from from up to end, which is to unless that would be many more than limit.
func (b *births) names(given [][]byte, from, to []byte, limit int) (names [][]byte, end []byte) {
	var piles []*namePile
	if cell.Family(from[0]).Listed() {
		f := &b.families[from[0]-byte(cell.First)]
		piles = slices.Concat(f.older, f.newer)
	}
	names = given
	for _, p := range piles {
		for c := range p.unsorted.All() {
			if within(c.Name, from, to) {
				names = append(names, c.Name)
			}
		}
	}
	slices.SortFunc(names, bytes.Compare)
	for _, p := range slices.Backward(piles) { // the small ones first
		first, last := p.sorted.Search(from), p.sorted.Search(to)
		if last-first > limit {
			last = first + limit
			to = p.sorted.At(last).Name
		}
		if first < last {
			names = interleave(names, p.sorted, first, last)
		}
	}
	return names, to
}

// interleave merges names, which are in order, with those of a stretch of a pile.
func interleave(names [][]byte, pile cell.Sorted, first, last int) [][]byte {
	merged := make([][]byte, 0, len(names)+last-first)
	for c := range pile.Between(first, last) {
		for len(names) > 0 && bytes.Compare(names[0], c.Name) < 0 {
			merged, names = append(merged, names[0]), names[1:]
		}
		merged = append(merged, c.Name)
	}
	return append(merged, names...)
}

func (b *births) beginCheckpoint() {
	for i := range b.families {
		f := &b.families[i]
		f.older, f.newer = append(f.older, f.newer...), nil
	}
}

func (b *births) endCheckpoint() {
	for i := range b.families {
		f := &b.families[i]
		for _, p := range f.older {
			b.bytes -= p.bytes()
		}
		f.older = nil
	}
}

// sortBirths leaves a family with few piles and few unsorted names, so that a
// range read of it holds the lock only briefly. It is called without the lock.
func (l *Ledger) sortBirths(family cell.Family) {
	if !family.Listed() {
		return
	}
	f := &l.births.families[family-cell.First]
	f.sorting.Lock()
	defer f.sorting.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, generation := range []*[]*namePile{&f.older, &f.newer} {
		merging := worthMerging(*generation)
		if len(merging) == 0 {
			continue
		}
		for _, p := range merging {
			p.closed = true
		}
		l.mu.Unlock()
		merged := l.merge(merging)
		l.mu.Lock()
		// A checkpoint may have moved the piles on, or dropped them, meanwhile.
		l.births.replace(&f.older, merging, merged)
		l.births.replace(&f.newer, merging, merged)
	}
}

// worthMerging picks the unsorted piles, if they are too much to look through,
// and the sorted ones before them that are not much larger. So there are only
// logarithmically many piles, and a name is sorted only so many times.
func worthMerging(piles []*namePile) []*namePile {
	first := slices.IndexFunc(piles, func(p *namePile) bool { return len(p.unsorted) > 0 })
	if first < 0 {
		return nil
	}
	size := 0
	for _, p := range piles[first:] {
		size += len(p.unsorted) + p.sorted.Bytes()
	}
	if size <= searchedBytes {
		return nil
	}
	for ; first > 0 && piles[first-1].sorted.Bytes() <= 4*size; first-- {
		size += piles[first-1].sorted.Bytes()
	}
	return slices.Clone(piles[first:])
}

// merge sorts piles into one, without the names that have died since. A rank
// dies at each change of its key, and they would all be in a top list's way.
func (l *Ledger) merge(piles []*namePile) *namePile {
	var living, waiting cell.List
	sift := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.prefetched(changesIn(waiting), func(hash uint64, c *Change) {
			if value, _, _ := l.table.Get(hash, c.Name); len(value) > 0 {
				living = living.Append(c.Name, nil)
			}
		})
		waiting = waiting[:0]
	}
	for _, p := range piles {
		for c := range p.sorted.All() {
			if waiting = waiting.Append(c.Name, nil); len(waiting) >= pileBytes {
				sift()
			}
		}
		waiting = append(waiting, p.unsorted...)
		sift()
	}
	return &namePile{sorted: cell.Sort(living), closed: true}
}

func (b *births) replace(generation *[]*namePile, old []*namePile, merged *namePile) {
	first := slices.Index(*generation, old[0])
	if first < 0 {
		return
	}
	*generation = slices.Replace(*generation, first, first+len(old), merged)
	b.bytes += merged.bytes()
	for _, p := range old {
		b.bytes -= p.bytes()
	}
}
