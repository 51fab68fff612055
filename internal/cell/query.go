package cell

import "bytes"

// A Span asks for the first Limit cells named from From up to but not including To.
type Span struct {
	From, To []byte
	Limit    int
}

// A Page answers a Span: all the cells from its From up to Next, in order, and
// at most Limit of them. Next is nil if there are no more before To.
type Page struct {
	Cells []Cell
	Next  []byte
}

// Sooner returns the earlier of two pages' Next.
func Sooner(a, b []byte) []byte {
	if a == nil || b != nil && bytes.Compare(b, a) < 0 {
		return b
	}
	return a
}

// Under returns up to limit cells of the page as they are after some changes,
// which are in order. Those past the page's end are left out.
func (p Page) Under(changes []Cell, limit int) Page {
	merged := Page{Cells: make([]Cell, 0, min(limit, len(p.Cells)+len(changes))), Next: p.Next}
	for older := p.Cells; len(older) > 0 || len(changes) > 0; {
		var c Cell
		if len(changes) == 0 || len(older) > 0 && bytes.Compare(older[0].Name, changes[0].Name) < 0 {
			c, older = older[0], older[1:]
		} else if c, changes = changes[0], changes[1:]; len(older) > 0 && bytes.Equal(older[0].Name, c.Name) {
			older = older[1:]
		}
		switch {
		case p.Next != nil && bytes.Compare(c.Name, p.Next) >= 0:
			return merged
		case len(c.Value) == 0:
		case len(merged.Cells) == limit:
			return Page{merged.Cells, c.Name}
		default:
			merged.Cells = append(merged.Cells, c)
		}
	}
	return merged
}

// A Query asks whoever keeps cells for many of them at once.
type Query struct {
	Names [][]byte
	Spans []Span
}

// Empty reports whether the query asks for nothing.
func (q Query) Empty() bool { return len(q.Names) == 0 && len(q.Spans) == 0 }

// An Answer holds a value for each name of a Query, empty if there is no such
// cell, and a page for each span, all as of one moment.
type Answer struct {
	Values [][]byte
	Pages  []Page
}
