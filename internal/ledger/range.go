package ledger

import (
	"bytes"
	"iter"

	"github.com/reckon/reckon/internal/cell"
)

// Range implements count.Cells.
func (u *unit) Range(from, to []byte, limit int) (cells []cell.Cell, next []byte) {
	u.seen = u.ledger.open.position
	if !u.recording.on || len(u.writes) > 0 {
		page := u.merged(from, to, limit)
		return page.Cells, page.Next
	}
	// A read that is worth a memo is worth a window.
	page, ok := u.ledger.windows.page(from, to, limit)
	if !ok {
		if page = u.merged(from, to, limit); !u.Missing() {
			u.ledger.windows.learn(from, to, limit, page)
		}
	}
	u.recording.addSpan(from, cell.Sooner(page.Next, to))
	return page.Cells, page.Next
}

// merged merges three sources of names: the store, the cells born since, and
// this unit's writes. The table has the last word on each one's value.
func (u *unit) merged(from, to []byte, limit int) (page cell.Page) {
	l := u.ledger
	asked := span{string(from), string(to), limit}
	stored, ok := u.loaded.span(asked)
	if !ok {
		u.wanted.span(asked)
		return page
	}
	// Past the end of any source that was cut short, names could be missing.
	end := to
	if len(stored) == limit {
		end = cell.After(stored[limit-1].Name)
	}
	var written [][]byte
	for i := range u.writes {
		if name := u.writes[i].name; within(name, from, end) {
			written = append(written, name)
		}
	}
	born, end := l.births.names(written, from, end, limit)
	if bytes.Compare(end, to) < 0 {
		page.Next = end
	}

	page.Cells = make([]cell.Cell, 0, min(limit, len(stored)+len(born)))
	full := false
	l.prefetched(candidates(stored, born, end, &full), func(hash uint64, c *Change) {
		if w := u.find(hash, c.Name); w != nil {
			c.Value = u.valueOf(w)
		} else if value, _, known := l.table.Get(hash, c.Name); known {
			c.Value = value
		}
		switch {
		case full:
		case len(page.Cells) == limit:
			page.Next, full = c.Name, true
		case len(c.Value) > 0:
			page.Cells = append(page.Cells, c.Cell)
		}
	})
	return page
}

// candidates yields, in order and once each, the stored cells and the born names before end, until there are enough.
func candidates(stored []cell.Cell, born [][]byte, end []byte, enough *bool) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for !*enough && (len(stored) > 0 || len(born) > 0) {
			var c cell.Cell
			if len(born) == 0 || len(stored) > 0 && bytes.Compare(stored[0].Name, born[0]) <= 0 {
				c, stored = stored[0], stored[1:]
			} else {
				c.Name, born = born[0], born[1:]
			}
			for len(born) > 0 && bytes.Equal(born[0], c.Name) {
				born = born[1:]
			}
			if bytes.Compare(c.Name, end) >= 0 || !yield(Change{Cell: c}) {
				return
			}
		}
	}
}

func within(name, from, to []byte) bool {
	return bytes.Compare(from, name) <= 0 && bytes.Compare(name, to) < 0
}
