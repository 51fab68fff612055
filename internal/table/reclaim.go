package table

// Compact frees one page by moving its live records, if more than the given
// share of all records' space is dead. It reports whether it did.
func (t *Table) Compact(deadShare float64) bool {
	if t.deadBytes < 4*blockBytes || float64(t.deadBytes) <= deadShare*float64(t.deadBytes+t.liveBytes) {
		return false
	}
	number := t.pick(&t.compactHand, func(p *page) bool {
		return float64(len(p.data)-int(p.liveBytes)) > deadShare*float64(len(p.data))
	})
	if number != 0 {
		t.vacate(number, false)
	}
	return number != 0
}

// Evict frees one page that is mostly clean. Records that are dirty, or were
// used since their last chance, move; the others are dropped. It returns how
// many were, and whether there was such a page.
func (t *Table) Evict() (dropped int, ok bool) {
	number := t.pick(&t.evictHand, func(p *page) bool { return int(p.dirtyBytes) <= len(p.data)*3/4 })
	if number == 0 {
		return 0, false
	}
	t.complete = false
	return t.vacate(number, true), true
}

// pick moves a clock hand to the next suitable page, or returns 0.
func (t *Table) pick(hand *int, suits func(*page) bool) int {
	for range t.pages {
		if *hand++; *hand >= len(t.pages) {
			*hand = 0
		}
		if p := &t.pages[*hand]; len(p.data) > 0 && !p.due && !p.inFlight && *hand != t.freshPage && *hand != t.seasonedPage && suits(p) {
			return *hand
		}
	}
	return 0
}

func (t *Table) vacate(number int, evict bool) (dropped int) {
	// Finding a record's slot is a cache miss, so all are fetched ahead together.
	hashes := t.hashes[:0]
	for _, rec := range t.records(number) {
		name, _, _ := t.open(rec)
		hashes = append(hashes, t.Hash(name))
	}
	t.hashes = hashes
	for r, rec := range t.records(number) {
		if len(hashes)%prefetchAhead == 0 {
			t.touchSlots(hashes[:prefetchAhead])
		}
		hash := hashes[0]
		hashes = hashes[1:]
		flags := rec[0]
		if evict {
			if flags&(dirty|used) == 0 {
				t.remove(hash, r)
				dropped++
				continue
			}
			flags &^= used
		}
		_, packedName, value := t.open(rec)
		t.rewrite(&t.seasonedPage, hash, r, flags, packedName, value)
	}
	t.freePage(number)
	return dropped
}
