package table

import (
	"encoding/binary"
	"iter"
)

// A ref is a record's page number and its offset there. Page 0 is never used.
type ref uint64

func newRef(page, offset int) ref { return ref(page<<blockBits | offset) }

func (r ref) page() int { return int(r >> blockBits) }

func (r ref) offset() int { return int(r & (blockBytes - 1)) }

// A record is a byte of flags, the length of its body as a uvarint, and the
// body: the packed name, then the value. One without a value is a tombstone,
// which says that the cell does not exist.
type record []byte

const (
	// dirty: changed since a checkpoint last copied it.
	dirty byte = 1 << iota
	// unstored: the store is known not to have it, so deleting it needs no tombstone.
	unstored
	// used: read or written since eviction last passed over it.
	used
	// dead: replaced or removed; only the space is left.
	dead
)

func (r record) has(flag byte) bool { return r[0]&flag != 0 }

func (r record) body() []byte {
	_, width := uvarint(r[1:])
	return r[1+width:]
}

// oversize is the size from which a record has a page of its own, on the heap.
const oversize = blockBytes / 4

// A page is records end to end. Only the table's fresh and seasoned pages are added to.
type page struct {
	data       []byte
	block      *block // nil for an oversize record's page
	liveBytes  int32
	dirtyBytes int32
	// due: it may hold a dirty record that the running checkpoint has to copy.
	due bool
	// inFlight: it holds records that count as clean but may not be readable
	// from the store yet, so nothing may be dropped from it.
	inFlight bool
	// tombstones: it may hold some.
	tombstones bool
}

func (p *page) record(offset int) record {
	length, width := uvarint(p.data[offset+1:])
	return p.data[offset : offset+1+width+int(length)]
}

func (t *Table) record(r ref) record { return t.pages[r.page()].record(r.offset()) }

// records yields a page's live records. They may be killed meanwhile.
func (t *Table) records(number int) iter.Seq2[ref, record] {
	return func(yield func(ref, record) bool) {
		for offset := 0; offset < len(t.pages[number].data); {
			rec := t.pages[number].record(offset)
			if !rec.has(dead) && !yield(newRef(number, offset), rec) {
				return
			}
			offset += len(rec)
		}
	}
}

// write adds a record to an open page, or to a new one that takes its place.
func (t *Table) write(open *int, flags byte, packedName, value []byte) ref {
	bodyBytes := len(packedName) + len(value)
	most := 1 + binary.MaxVarintLen32 + bodyBytes
	number := *open
	if most >= oversize {
		number = t.addPage(page{data: make([]byte, 0, most)})
		t.oversizeBytes += int64(most)
	} else if data := t.pages[number].data; len(data)+most > cap(data) {
		b := t.blocks.take()
		number = t.addPage(page{data: b[:0], block: b})
		*open = number
	}
	p := &t.pages[number]
	offset := len(p.data)
	p.data = binary.AppendUvarint(append(p.data, flags), uint64(bodyBytes))
	p.data = append(append(p.data, packedName...), value...)
	p.tombstones = p.tombstones || len(value) == 0

	size := len(p.data) - offset
	p.liveBytes += int32(size)
	t.liveBytes += int64(size)
	if flags&dirty != 0 {
		t.countDirty(p, size)
	}
	return newRef(number, offset)
}

func (t *Table) countDirty(p *page, bytes int) {
	p.dirtyBytes += int32(bytes)
	t.dirtyBytes += int64(bytes)
}

// kill leaves a record's space for its page's compaction to take back.
func (t *Table) kill(r ref) {
	p := &t.pages[r.page()]
	rec := p.record(r.offset())
	if rec.has(dirty) {
		t.countDirty(p, -len(rec))
	}
	rec[0] = dead
	p.liveBytes -= int32(len(rec))
	t.liveBytes -= int64(len(rec))
	t.deadBytes += int64(len(rec))
}

// rewrite replaces a record by a new one elsewhere.
func (t *Table) rewrite(open *int, hash uint64, old ref, flags byte, packedName, value []byte) {
	moved := t.write(open, flags, packedName, value)
	t.kill(old)
	s := t.shard(hash)
	*s.at(s.locate(newSlot(hash, old))) = newSlot(hash, moved)
}

func (t *Table) addPage(p page) int {
	if len(t.freePages) == 0 {
		t.pages = append(t.pages, p)
		return len(t.pages) - 1
	}
	number := pop(&t.freePages)
	t.pages[number] = p
	return number
}

// freePage takes back a page that has no live record.
func (t *Table) freePage(number int) {
	p := &t.pages[number]
	if p.block != nil {
		t.blocks.free(p.block)
	} else {
		t.oversizeBytes -= int64(cap(p.data))
	}
	t.deadBytes -= int64(len(p.data))
	*p = page{}
	t.freePages = append(t.freePages, number)
}
