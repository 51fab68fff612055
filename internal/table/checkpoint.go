package table

import "github.com/reckon/reckon/internal/cell"

// BeginCheckpoint makes every cell that is dirty now due for copying. The table
// may go on changing between the calls of CopyDue that follow.
func (t *Table) BeginCheckpoint() {
	for number := len(t.pages) - 1; number > 0; number-- {
		if p := &t.pages[number]; p.dirtyBytes > 0 && !p.due {
			p.due = true
			t.duePages = append(t.duePages, number)
		}
	}
}

// CopyDue appends the dirty cells of one due page to list, and reports whether
// there was such a page. The cells count as clean from now on, but stay in
// memory until Stored is called, so the caller must not give up on the list.
func (t *Table) CopyDue(list cell.List) (cell.List, bool) {
	list, t.rescued = append(list, t.rescued...), nil
	if len(t.duePages) == 0 {
		return list, false
	}
	number := pop(&t.duePages)
	p := &t.pages[number]
	for _, rec := range t.records(number) {
		if rec.has(dirty) {
			name, _, value := t.open(rec)
			list = list.Append(name, value)
			rec[0] &^= dirty | unstored
		}
	}
	t.countDirty(p, -int(p.dirtyBytes))
	p.due, p.inFlight = false, true
	t.flownPages = append(t.flownPages, number)
	return list, true
}

// Stored says that whoever reads the store now sees all that CopyDue has
// copied. It releases one page, and reports whether there was one.
func (t *Table) Stored() bool {
	if len(t.flownPages) == 0 {
		return false
	}
	number := pop(&t.flownPages)
	p := &t.pages[number]
	p.inFlight = false
	if !p.tombstones {
		return true
	}
	p.tombstones = false
	for r, rec := range t.records(number) {
		switch name, _, value := t.open(rec); {
		case len(value) > 0:
		case rec.has(dirty):
			p.tombstones = true
		default:
			t.remove(t.Hash(name), r)
		}
	}
	return true
}
