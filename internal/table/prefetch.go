package table

import "slices"

// prefetchAhead is how many cache misses are asked for at a time.
const prefetchAhead = 64

// Prefetch pulls the slots and then the records of many cells into the CPU's
// cache. Its loads do not depend on each other, so their misses overlap, where
// lookups one after another would wait for each in turn.
func (t *Table) Prefetch(hashes []uint64) {
	for some := range slices.Chunk(hashes, prefetchAhead) {
		t.touchSlots(some)
		targets := make([]*byte, 0, 2*prefetchAhead)
		for _, hash := range some {
			s := t.shard(hash)
			if held := *s.at(s.seek(hash)); held.hasTagOf(hash) {
				r := held.ref()
				data := t.pages[r.page()].data[r.offset():]
				targets = append(targets, &data[0], &data[min(24, len(data)-1)])
			}
		}
		t.load(targets)
	}
}

// touchSlots takes at most prefetchAhead hashes.
func (t *Table) touchSlots(hashes []uint64) {
	targets := make([]*byte, 0, 2*prefetchAhead)
	for _, hash := range hashes {
		s := t.shard(hash)
		// A probe often runs on into the next cache line.
		home := s.home(hash)
		targets = append(targets, s.at(home).byte(), s.at(min(home+7, s.size-1)).byte())
	}
	t.load(targets)
}

// load is a loop of its own because the fewer instructions lie between two
// misses, the more of them the CPU has under way at once.
func (t *Table) load(targets []*byte) {
	var touched byte
	for _, target := range targets {
		touched += *target
	}
	t.touched = touched
}
