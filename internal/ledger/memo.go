package ledger

import (
	"bytes"
	"slices"
)

// What memos may take. Past any of these they are all forgotten. The last two
// also bound what each write pays to find out whether it spoils one.
const (
	maxMemoBytes    = 4 << 20
	maxWatchedCells = 8 << 10
	maxWatchedSpans = 16
	// memoOverhead is roughly what a memo takes besides its name, value and sources.
	memoOverhead = 192
)

// A memo is the outcome of a read: see count.Memos.
type memo struct {
	value []byte
	until int64
	// sources are the hashes of the cells and the spans that it follows from.
	sources []uint64
	// seen is the last position that changed any of them.
	seen Position
	// soundAt is the last tick at which it was known to be true.
	soundAt uint64
}

// A watchedSpan is the names from from up to but not including to.
type watchedSpan struct {
	from, to []byte
	hash     uint64
}

// memos keeps memos, and watches their sources. A write only ends the watch on
// what it changes; it is the next reader who finds that a memo has lost one.
// Sources that share a hash can only make a true memo seem spoilt.
type memos struct {
	byName map[string]*memo
	bytes  int64

	// tick advances whenever a watch begins or ends.
	tick uint64
	// watchedSince holds the tick since which each source is known to be unchanged.
	watchedSince map[uint64]uint64
	filter       hashFilter // of its keys, to spare most writes the map
	spans        []watchedSpan
}

// sound reports whether every source of a memo has been watched since it was last true.
func (m *memos) sound(kept *memo) bool {
	if kept.soundAt == m.tick {
		return true
	}
	for _, source := range kept.sources {
		if since, ok := m.watchedSince[source]; !ok || since > kept.soundAt {
			return false
		}
	}
	kept.soundAt = m.tick
	return true
}

// keep adds a memo that is true now. Its sources include the spans' hashes.
func (m *memos) keep(name []byte, fresh *memo, spans []watchedSpan, maxBytes int64) {
	size := func(of *memo) int64 { return int64(memoOverhead + len(name) + cap(of.value) + 8*cap(of.sources)) }
	if size(fresh) > maxBytes {
		return
	}
	if old := m.byName[string(name)]; old != nil {
		m.bytes -= size(old)
	}
	if m.byName == nil || m.bytes+size(fresh) > maxBytes ||
		len(m.watchedSince)+len(fresh.sources) > maxWatchedCells || len(m.spans)+len(spans) > maxWatchedSpans {
		*m = memos{byName: map[string]*memo{}, watchedSince: map[uint64]uint64{}}
	}

	m.tick++
	for _, s := range spans {
		if !slices.ContainsFunc(m.spans, s.equal) {
			m.spans = append(m.spans, s)
		}
	}
	for _, source := range fresh.sources {
		if _, ok := m.watchedSince[source]; !ok {
			m.watchedSince[source] = m.tick
			m.filter.add(source)
		}
	}
	fresh.soundAt = m.tick
	m.byName[string(name)] = fresh
	m.bytes += size(fresh)
}

func (s watchedSpan) equal(other watchedSpan) bool {
	return bytes.Equal(s.from, other.from) && bytes.Equal(s.to, other.to)
}

// changed spoils the memos that follow from a cell.
func (m *memos) changed(hash uint64, name []byte) {
	if m.filter.mayHold(hash) {
		m.unwatch(hash)
	}
	for i := len(m.spans) - 1; i >= 0; i-- {
		if s := &m.spans[i]; s.from[0] == name[0] && within(name, s.from, s.to) {
			m.unwatch(s.hash)
			m.spans = slices.Delete(m.spans, i, i+1)
		}
	}
}

func (m *memos) unwatch(source uint64) {
	if _, ok := m.watchedSince[source]; ok {
		delete(m.watchedSince, source)
		m.tick++
	}
}

// A recording is what a unit has read since Recall lacked a memo.
type recording struct {
	on      bool
	name    []byte
	sources []uint64
	spans   []watchedSpan
}

// addCell gives up on a read that has too many sources to watch.
func (r *recording) addCell(hash uint64) {
	r.sources = append(r.sources, hash)
	r.on = len(r.sources) <= maxWatchedCells/4
}

// addSpan joins a span to the last if it goes on from there, and gives up as addCell does.
func (r *recording) addSpan(from, to []byte) {
	if last := len(r.spans) - 1; last >= 0 && bytes.Equal(r.spans[last].to, from) {
		r.spans[last].to = bytes.Clone(to)
		return
	}
	r.spans = append(r.spans, watchedSpan{from: bytes.Clone(from), to: bytes.Clone(to)})
	r.on = len(r.spans) <= maxWatchedSpans/4
}

// Recall implements count.Memos. Memos know only committed writes, so a unit
// that has made its own does without them.
func (u *unit) Recall(name []byte) ([]byte, bool) {
	l, r := u.ledger, &u.recording
	if r.on = false; len(u.writes) > 0 {
		return nil, false
	}
	if kept := l.memos.byName[string(name)]; kept != nil && l.now < kept.until && l.memos.sound(kept) {
		u.seen = max(u.seen, kept.seen)
		return kept.value, true
	}
	*r = recording{on: true, name: append(r.name[:0], name...), sources: r.sources[:0], spans: r.spans[:0]}
	return nil, false
}

// Remember implements count.Memos.
func (u *unit) Remember(value []byte, until int64) {
	l, r := u.ledger, &u.recording
	if r.on && len(u.writes) == 0 && !u.Missing() {
		for i, s := range r.spans {
			r.spans[i].hash = l.table.Hash(s.from) + 3*l.table.Hash(s.to)
			r.sources = append(r.sources, r.spans[i].hash)
		}
		fresh := &memo{value: value, until: until, sources: slices.Clone(r.sources), seen: u.seen}
		l.memos.keep(r.name, fresh, r.spans, min(maxMemoBytes, l.options.MemoryBytes/16))
	}
	r.on = false
}
