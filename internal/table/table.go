// Package table keeps cells in memory, in about 20 bytes for a counter named
// like "video:123", and knows which of them the store lacks.
//
// Records lie end to end in pages, and an index of 8-byte slots finds them by
// hash. Neither holds a pointer. A value that keeps its length changes in
// place; otherwise its record is written anew, and compaction takes the old
// space back.
//
// Only Hash is safe for concurrent use.
package table

import (
	"hash/maphash"

	"github.com/reckon/reckon/internal/cell"
)

// MaxBytes is the most that a table may be allowed to grow to, with room to
// spare: refs reach twice as far.
const MaxBytes = 1 << (refBits - 1)

// A Table maps cell names to values. The names and values that it returns are
// valid until it is next changed.
type Table struct {
	seed   maphash.Seed
	shards [1 << shardBits]shard
	blocks blocks
	names  names

	pages     []page
	freePages []int
	// New records go to freshPage. Those that outlast their page tend to last on, and
	// go to seasonedPage, or they would be moved again with each round of short-lived ones.
	freshPage, seasonedPage int

	duePages    []int     // a checkpoint's pages to copy
	rescued     cell.List // and the cells that have moved out of them
	flownPages  []int     // the pages that are in flight
	evictHand   int
	compactHand int

	// complete says that every cell of the store is here too.
	complete bool

	cells          int64
	liveBytes      int64
	deadBytes      int64
	dirtyBytes     int64
	oversizeBytes  int64
	heapIndexBytes int64

	scratch []byte
	hashes  []uint64
	touched byte // keeps Prefetch's loads from being optimised away
}

// New returns an empty table that is not complete. It must be closed.
func New() *Table {
	t := &Table{seed: maphash.MakeSeed(), pages: make([]page, 1)}
	t.names = names{seed: t.seed, byHash: map[uint64]int{}}
	for i := range t.shards {
		t.shards[i] = newShard(minSlots, &t.blocks)
		t.heapIndexBytes += int64(t.shards[i].heapBytes())
	}
	return t
}

// Close frees the table's memory.
func (t *Table) Close() {
	t.blocks.close()
	t.shards, t.pages = [1 << shardBits]shard{}, nil
}

// Len returns the number of records, tombstones included.
func (t *Table) Len() int64 { return t.cells }

// Bytes returns the memory in use.
func (t *Table) Bytes() int64 {
	return int64(t.blocks.inUse)*blockBytes + t.oversizeBytes + t.heapIndexBytes + t.names.bytes
}

// DirtyShare returns the part of the records, by size, that a checkpoint has yet to copy.
func (t *Table) DirtyShare() float64 { return float64(t.dirtyBytes) / float64(max(t.liveBytes, 1)) }

// MarkComplete says that every stored cell has been filled in. From then until
// one is evicted, a cell that is not in the table is known not to exist.
func (t *Table) MarkComplete() { t.complete = true }

// Hash returns the hash that the other methods take with a name.
func (t *Table) Hash(name []byte) uint64 { return maphash.Bytes(t.seed, name) }

func (t *Table) shard(hash uint64) *shard { return &t.shards[hash%(1<<shardBits)] }

// A Place is where Get found a cell. It is good until that cell is changed or
// the table is compacted, and saves Put from looking again. The zero Place is nowhere.
type Place struct {
	ref ref
	// valueAt is where in the record the value starts.
	valueAt int
}

func (t *Table) find(hash uint64, name []byte) (Place, record) {
	s := t.shard(hash)
	for i := s.seek(hash); s.at(i).hasTagOf(hash); i++ {
		r := s.at(i).ref()
		data := t.pages[r.page()].data[r.offset():]
		bodyBytes, width := uvarint(data[1:])
		rec := record(data[:1+width+int(bodyBytes)])
		if nameBytes, ok := t.names.match(rec[1+width:], name); ok {
			return Place{r, 1 + width + nameBytes}, rec
		}
	}
	return Place{}, nil
}

// Get returns a cell's value, which is empty if the cell does not exist. If
// the cell is not known, only the store can tell.
func (t *Table) Get(hash uint64, name []byte) (value []byte, at Place, known bool) {
	at, rec := t.find(hash, name)
	if rec == nil {
		return nil, at, t.complete
	}
	if !rec.has(used) {
		rec[0] |= used
	}
	return rec[at.valueAt:len(rec):len(rec)], at, true
}

// Fill adds a cell as the store has it, unless the table knows better.
func (t *Table) Fill(hash uint64, name, value []byte) {
	if _, rec := t.find(hash, name); rec == nil && !t.complete {
		t.insert(hash, 0, name, value)
	}
}

// Put sets a cell's value, or with an empty one deletes it. It reports whether
// that may have brought the cell into being.
func (t *Table) Put(hash uint64, name, value []byte, at Place) (created bool) {
	if at.ref == 0 {
		at, _ = t.find(hash, name)
	}
	if at.ref == 0 {
		switch {
		case !t.complete:
			t.insert(hash, dirty|used, name, value)
		case len(value) > 0:
			t.insert(hash, dirty|used|unstored, name, value)
		}
		return len(value) > 0
	}

	p := &t.pages[at.ref.page()]
	rec := p.record(at.ref.offset())
	old, flags := rec[at.valueAt:], rec[0]|dirty|used
	if len(old) == 0 && !rec.has(dirty) && !p.inFlight {
		flags |= unstored
	}
	switch {
	case len(value) == 0 && flags&unstored != 0:
		t.remove(hash, at.ref)
	case len(value) == len(old):
		t.touch(p, rec, flags)
		copy(old, value)
	default:
		if p.due && rec.has(dirty) {
			// The running checkpoint would not find the record in its new place.
			t.rescued, flags = t.rescued.Append(name, old), flags&^unstored
		}
		t.rewrite(&t.freshPage, hash, at.ref, flags, rec[:at.valueAt].body(), value)
	}
	return len(old) == 0 && len(value) > 0
}

// Patch overwrites part of a cell's value, if the table holds one that long.
func (t *Table) Patch(hash uint64, name []byte, offset int, text []byte) {
	if at, rec := t.find(hash, name); rec != nil && at.valueAt+offset+len(text) <= len(rec) {
		t.touch(&t.pages[at.ref.page()], rec, rec[0]|dirty|used)
		copy(rec[at.valueAt+offset:], text)
	}
}

func (t *Table) touch(p *page, rec record, flags byte) {
	if !rec.has(dirty) {
		t.countDirty(p, len(rec))
	}
	rec[0] = flags
}

func (t *Table) insert(hash uint64, flags byte, name, value []byte) {
	t.scratch = t.names.pack(t.scratch[:0], name)
	s := t.shard(hash)
	before := s.heapBytes()
	s.insert(newSlot(hash, t.write(&t.freshPage, flags, t.scratch, value)), &t.blocks)
	t.heapIndexBytes += int64(s.heapBytes() - before)
	t.cells++
}

func (t *Table) remove(hash uint64, r ref) {
	t.names.release(t.record(r).body())
	t.kill(r)
	s := t.shard(hash)
	before := s.heapBytes()
	s.remove(s.locate(newSlot(hash, r)), &t.blocks)
	t.heapIndexBytes += int64(s.heapBytes() - before)
	t.cells--
}

// open splits a record. The name is valid until the next call.
func (t *Table) open(rec record) (name, packedName, value []byte) {
	body := rec.body()
	name, length := t.names.unpack(t.scratch[:0], body)
	t.scratch = name
	return name, body[:length], body[length:]
}
