package ledger

import (
	"bytes"

	"github.com/reckon/reckon/internal/table"
)

// unit is the count.Cells that the apply step sees: the table, under the
// writes of the unit that is running. Nothing reaches the table or the journal
// before commit, so a unit that is refused, or has to wait for a load, leaves
// no trace. It is used under the ledger's lock.
type unit struct {
	ledger *Ledger

	writes  []write
	patches []patch
	text    []byte // their names and values
	// slots index writes by hash once there are too many to search. Each is an index plus 1, or 0.
	slots []uint32
	// seen is the last position that changed anything that the unit read or wrote.
	seen Position

	// The cell that Get last found in the table, which is most often the next to be written.
	lastName  []byte
	lastHash  uint64
	lastPlace table.Place

	loaded *loads // what has been fetched for the running group, if anything
	wanted wants

	recording recording
}

type write struct {
	hash        uint64
	place       table.Place
	name, value []byte
	// firstPatch, unless 0, says that the cell has only been patched, first by
	// patches[firstPatch-1]. Its value is then put together only if it is read.
	firstPatch int
}

type patch struct {
	write, offset int
	text          []byte
}

const (
	// searchedWrites is the most writes that are found by looking at each.
	searchedWrites = 16
	// keptBytes is the most scratch space that a large unit or record leaves behind.
	keptBytes = 1 << 20
)

func (u *unit) find(hash uint64, name []byte) *write {
	if i := u.index(hash, name); i >= 0 {
		return &u.writes[i]
	}
	return nil
}

func (u *unit) index(hash uint64, name []byte) int {
	if mask := uint64(len(u.slots) - 1); u.slots != nil {
		for at := hash & mask; u.slots[at] != 0; at = (at + 1) & mask {
			if w := &u.writes[u.slots[at]-1]; w.hash == hash && bytes.Equal(w.name, name) {
				return int(u.slots[at] - 1)
			}
		}
		return -1
	}
	for i := range u.writes {
		if w := &u.writes[i]; w.hash == hash && bytes.Equal(w.name, name) {
			return i
		}
	}
	return -1
}

func (u *unit) valueOf(w *write) []byte {
	if w.firstPatch != 0 && w.value == nil {
		stored, _, _ := u.ledger.table.Get(w.hash, w.name)
		first := u.patches[w.firstPatch-1]
		w.value = u.keep(stored)
		copy(w.value[first.offset:], first.text)
	}
	return w.value
}

func (u *unit) Get(name []byte) []byte {
	l := u.ledger
	hash := l.table.Hash(name)
	if len(u.writes) > 0 {
		if w := u.find(hash, name); w != nil {
			return u.valueOf(w)
		}
	}
	if u.recording.on {
		u.recording.addCell(hash)
	}
	u.seen = max(u.seen, l.lastWrite(hash))
	value, place, known := l.table.Get(hash, name)
	if !known {
		u.wanted.cell(name)
	}
	u.lastName, u.lastHash, u.lastPlace = append(u.lastName[:0], name...), hash, place
	return value
}

// writeTo returns the index of the unit's write to a cell, and whether that is new.
func (u *unit) writeTo(name []byte) (index int, isNew bool) {
	hash, place := u.lastHash, u.lastPlace
	if !bytes.Equal(name, u.lastName) {
		hash, place = u.ledger.table.Hash(name), table.Place{}
	}
	if len(u.writes) > 0 {
		if i := u.index(hash, name); i >= 0 {
			return i, false
		}
	}
	u.writes = append(u.writes, write{})
	w := &u.writes[len(u.writes)-1]
	w.hash, w.place, w.name = hash, place, u.keep(name)
	if len(u.writes) > searchedWrites {
		u.indexLast()
	}
	return len(u.writes) - 1, true
}

// indexLast gives the newest write a slot, and keeps over half of them free.
func (u *unit) indexLast() {
	first := len(u.writes) - 1
	if 2*len(u.writes) >= len(u.slots) {
		u.slots, first = make([]uint32, max(4*len(u.slots), 8*searchedWrites)), 0
	}
	mask := uint64(len(u.slots) - 1)
	for i := first; i < len(u.writes); i++ {
		at := u.writes[i].hash & mask
		for u.slots[at] != 0 {
			at = (at + 1) & mask
		}
		u.slots[at] = uint32(i + 1)
	}
}

func (u *unit) Put(name, value []byte) {
	i, _ := u.writeTo(name)
	u.writes[i].value, u.writes[i].firstPatch = u.keep(value), 0
}

func (u *unit) Patch(name []byte, offset int, text []byte) {
	i, isNew := u.writeTo(name)
	u.patches = append(u.patches, patch{i, offset, u.keep(text)})
	if isNew {
		u.writes[i].firstPatch = len(u.patches)
	} else {
		copy(u.valueOf(&u.writes[i])[offset:], text)
	}
}

func (u *unit) keep(text []byte) []byte {
	start := len(u.text)
	u.text = append(u.text, text...)
	return u.text[start:len(u.text):len(u.text)]
}

func (u *unit) Missing() bool { return len(u.wanted.cells) > 0 || len(u.wanted.spans) > 0 }

func (u *unit) Discard() {
	u.writes, u.patches, u.text, u.lastName = u.writes[:0], u.patches[:0], u.text[:0], u.lastName[:0]
	u.recording.on = false
	if u.slots = nil; cap(u.text) > keptBytes {
		u.writes, u.patches, u.text = nil, nil, nil
	}
}

func (u *unit) commit() {
	l := u.ledger
	for i := range u.writes {
		w := &u.writes[i]
		l.open.changed.add(w.hash)
		if l.memos.byName != nil {
			l.memos.changed(w.hash, w.name)
		}
		for _, window := range l.windows {
			if window.holds(w.name) {
				window.put(w.name, u.valueOf(w))
			}
		}
		u.seen = l.open.position
		if w.firstPatch != 0 && l.options.Cut != nil {
			w.value, w.firstPatch = u.valueOf(w), 0
		}
		if w.firstPatch == 0 {
			l.put(w.hash, w.name, w.value, w.place)
			l.open.add(w.hash, w.name, w.value)
		}
	}
	for _, p := range u.patches {
		if w := &u.writes[p.write]; w.firstPatch != 0 {
			l.table.Patch(w.hash, w.name, p.offset, p.text)
			l.open.addPatch(w.hash, w.name, p.offset, p.text)
		}
	}
	u.Discard()
}

func (l *Ledger) put(hash uint64, name, value []byte, at table.Place) {
	if l.table.Put(hash, name, value, at) {
		l.births.add(name)
	}
}

// lastWrite returns the last position that may have changed a cell, or 0 if that is long on disk.
func (l *Ledger) lastWrite(hash uint64) Position {
	switch {
	case l.open.changed.mayHold(hash):
		return l.open.position
	case l.syncing != nil && l.syncing.changed.mayHold(hash):
		return l.syncing.position
	}
	return 0
}
