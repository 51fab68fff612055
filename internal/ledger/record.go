package ledger

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/reckon/reckon/internal/cell"
)

// A journal record is the ledger's time, as 8 bytes, and then its changes as a
// cell.List. Each cell's are in order, but only a whole record is a state that
// the ledger was in. A patch has its offset as a uvarint before its bytes, and
// is told by a mark before its name.
const (
	timeBytes = 8
	patchMark = 0
)

// A Change gives a cell a new value, or deletes it with an empty one. If Offset
// is not 0, Value replaces only the bytes from there on.
type Change struct {
	cell.Cell
	Offset int
}

func recordTime(record []byte) int64 { return int64(binary.LittleEndian.Uint64(record)) }

// EmptyRecord returns a journal record that changes nothing.
func EmptyRecord() []byte { return make([]byte, timeBytes) }

// RecordChanges yields the changes in a journal record.
func RecordChanges(record []byte) iter.Seq[Change] { return changesIn(record[timeBytes:]) }

func changesIn(list cell.List) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for c := range list.All() {
			change := Change{Cell: c}
			if c.Name[0] == patchMark {
				offset, width := binary.Uvarint(c.Value)
				change = Change{cell.Cell{Name: c.Name[1:], Value: c.Value[width:]}, int(offset)}
			}
			if !yield(change) {
				return
			}
		}
	}
}

// A batch is a journal record on its way to the disk.
type batch struct {
	position Position
	record   []byte
	changed  hashFilter
	recent   *recentChanges

	// waiters counts the tickets given out. gathered is closed when it reaches quorum, unless that is 0.
	waiters, quorum int
	gathered        chan struct{}

	done chan struct{}
	err  error // set before done is closed
}

// recentChanges says, by hash, where the last changes to some cells are. The
// next change to one overwrites it if it fits: a hot cell then costs a record
// one change, however many ops it takes, and checkpoints come that much later.
type recentChanges [2048]struct {
	position Position
	// tag is the rest of the hash, which saves looking at the record in vain.
	tag, offset uint32
}

func newBatch(position Position, space []byte, recent *recentChanges) *batch {
	return &batch{position: position, record: append(space[:0], make([]byte, timeBytes)...), recent: recent, done: make(chan struct{})}
}

func (b *batch) empty() bool { return len(b.record) == timeBytes }

func (b *batch) add(hash uint64, name, value []byte) {
	last, tag := &b.recent[hash%uint64(len(b.recent))], uint32(hash>>32)
	if last.position == b.position && last.tag == tag {
		oldName, rest := cutText(b.record[last.offset:])
		if oldValue, _ := cutText(rest); len(oldValue) == len(value) && bytes.Equal(oldName, name) {
			copy(oldValue, value)
			return
		}
	}
	last.position, last.tag, last.offset = b.position, tag, uint32(len(b.record))
	b.record = cell.List(b.record).Append(name, value)
}

// cutText is the reverse of cell.AppendText.
func cutText(packed []byte) (text, rest []byte) {
	length, width := binary.Uvarint(packed)
	return packed[width:][:length], packed[width:][length:]
}

func (b *batch) addPatch(hash uint64, name []byte, offset int, text []byte) {
	var nameSpace, valueSpace [64]byte
	name = append(append(nameSpace[:0], patchMark), name...)
	b.record = cell.List(b.record).Append(name, append(binary.AppendUvarint(valueSpace[:0], uint64(offset)), text...))
	b.recent[hash%uint64(len(b.recent))].position = 0 // a later value must come after the patch
}

func (b *batch) seal(now int64) { binary.LittleEndian.PutUint64(b.record, uint64(now)) }

// A hashFilter holds cells by a bit each. Cells share bits, which only ever
// makes a read wait when it need not. It is small enough to stay in the CPU's cache.
type hashFilter [128]uint64

func (f *hashFilter) add(hash uint64) { f[hash/64%uint64(len(f))] |= 1 << (hash % 64) }

func (f *hashFilter) mayHold(hash uint64) bool { return f[hash/64%uint64(len(f))]>>(hash%64)&1 != 0 }
