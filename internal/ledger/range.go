package ledger

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/internal/cell"
)

// Range implements count.Cells.
func (u *unit) Range(from, to []byte, limit int) (cells []cell.Cell, next []byte) {
	cells, next = u.merged(from, to, limit)
	if u.recording.on {
		u.recording.addSpan(from, cell.Sooner(next, to))
	}
	return cells, next
}

// merged merges three sources of names: the store, the cells born since, and
// this unit's writes. The table has the last word on each one's value.
func (u *unit) merged(from, to []byte, limit int) (cells []cell.Cell, next []byte) {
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
	for i := range u.writes {
		if name := u.writes[i].name; within(name, from, end) {
			born = append(born, name)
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
		hash := l.table.Hash(c.Name)
		if w := u.find(hash, c.Name); w != nil {
			c.Value = u.valueOf(w)
		} else if value, _, known := l.table.Get(hash, c.Name); known {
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
