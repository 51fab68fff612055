package ledger

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/internal/cell"
)

// unit is the count.Cells that the apply step sees: the table, under the
// writes of the unit that is running. Nothing reaches the table or the journal
// before commit, so a unit that is refused, or has to wait for a load, leaves
// no trace. It is used under the ledger's lock.
type unit struct {
	ledger *Ledger

	writes []write
	text   []byte         // the writes' names and values
	byName map[string]int // indexes writes once there are too many to search
	// seen is the last position that changed anything that the unit read or wrote.
	seen Position

	loaded *loads // what has been fetched for the running group, if anything
	wanted wants
}

type write struct {
	hash        uint64
	name, value []byte
}

const (
	// searchedWrites is the most writes that are found by looking at each.
	searchedWrites = 16
	// keptBytes is the most scratch space that a large unit or record leaves behind.
	keptBytes = 1 << 20
)

func (u *unit) find(hash uint64, name []byte) *write {
	if u.byName != nil {
		if i, ok := u.byName[string(name)]; ok {
			return &u.writes[i]
		}
		return nil
	}
	for i := range u.writes {
		if w := &u.writes[i]; w.hash == hash && bytes.Equal(w.name, name) {
			return w
		}
	}
	return nil
}

// current returns a cell's value, if it is known without the store.
func (u *unit) current(hash uint64, name []byte) (value []byte, known bool) {
	if w := u.find(hash, name); w != nil {
		return w.value, true
	}
	return u.ledger.table.Get(hash, name)
}

func (u *unit) Get(name []byte) []byte {
	hash := u.ledger.table.Hash(name)
	u.seen = max(u.seen, *u.ledger.lastWrite(hash))
	value, known := u.current(hash, name)
	if !known {
		u.wanted.cell(name)
	}
	return value
}

func (u *unit) Put(name, value []byte) {
	hash := u.ledger.table.Hash(name)
	if w := u.find(hash, name); w != nil {
		w.value = u.keep(value)
		return
	}
	u.writes = append(u.writes, write{hash, u.keep(name), u.keep(value)})
	if len(u.writes) > searchedWrites {
		if u.byName == nil {
			u.byName = map[string]int{}
		}
		for i := len(u.byName); i < len(u.writes); i++ {
			u.byName[string(u.writes[i].name)] = i
		}
	}
}

func (u *unit) keep(text []byte) []byte {
	start := len(u.text)
	u.text = append(u.text, text...)
	return u.text[start:len(u.text):len(u.text)]
}

// Range merges three sources of names: the store, the cells born since, and
// this unit's writes. The table has the last word on each one's value.
func (u *unit) Range(from, to []byte, limit int) (cells []cell.Cell, next []byte) {
	l := u.ledger
	u.seen = l.open.position
	asked := span{string(from), string(to), limit}
	stored, ok := u.loaded.span(asked)
	if !ok {
		u.wanted.span(asked)
		return nil, nil
	}
	// Past the end of any source that was cut short, names could be missing.
	end := to
	if len(stored) == limit {
		end = cell.After(stored[limit-1].Name)
	}
	born, end := l.births.names(from, end, limit)
	for _, w := range u.writes {
		if within(w.name, from, end) {
			born = append(born, w.name)
		}
	}
	slices.SortFunc(born, bytes.Compare)

	cells = make([]cell.Cell, 0, min(limit, len(stored)+len(born)))
	for len(stored) > 0 || len(born) > 0 {
		var c cell.Cell
		if len(born) == 0 || len(stored) > 0 && bytes.Compare(stored[0].Name, born[0]) <= 0 {
			c, stored = stored[0], stored[1:]
		} else {
			c.Name = born[0]
		}
		for len(born) > 0 && bytes.Equal(born[0], c.Name) {
			born = born[1:]
		}
		if bytes.Compare(c.Name, end) >= 0 {
			break
		}
		if len(cells) == limit {
			return cells, c.Name
		}
		if value, known := u.current(l.table.Hash(c.Name), c.Name); known {
			c.Value = value
		}
		if len(c.Value) > 0 {
			cells = append(cells, c)
		}
	}
	if bytes.Compare(end, to) < 0 {
		return cells, end
	}
	return cells, nil
}

func within(name, from, to []byte) bool {
	return bytes.Compare(from, name) <= 0 && bytes.Compare(name, to) < 0
}

func (u *unit) Discard() {
	u.writes, u.text = u.writes[:0], u.text[:0]
	if u.byName != nil || cap(u.text) > keptBytes {
		u.writes, u.text, u.byName = nil, nil, nil
	}
}

func (u *unit) missed() bool { return len(u.wanted.cells) > 0 || len(u.wanted.spans) > 0 }

func (u *unit) commit() {
	l := u.ledger
	for i := range u.writes {
		w := &u.writes[i]
		l.put(w.hash, w.name, w.value)
		l.open.add(w.hash, w.name, w.value)
		*l.lastWrite(w.hash), u.seen = l.open.position, l.open.position
	}
	u.Discard()
}

func (l *Ledger) put(hash uint64, name, value []byte) {
	if l.table.Put(hash, name, value) {
		l.births.add(name)
	}
}

func (l *Ledger) lastWrite(hash uint64) *Position {
	return &l.writtenAt[hash%uint64(len(l.writtenAt))]
}
