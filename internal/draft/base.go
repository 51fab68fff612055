package draft

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
)

const (
	// cellOverhead is about what a shelf takes for a cell, beyond its bytes.
	cellOverhead = 64
	// maxLimit stands for "all of them", in a number that any back end takes.
	maxLimit = 1 << 30
)

// A Base is fetched cells, all as of one moment. The zero Base has none.
type Base struct {
	cells shelf
	pages map[string][]fetchedPage // by the end of their span
	// live, if set, is asked instead.
	live count.Cells
}

// Over returns a base that shows some cells as they are, and never writes to them.
func Over(cells count.Cells) *Base { return &Base{live: cells} }

type fetchedPage struct {
	span cell.Span
	cell.Page
}

// Add keeps a query and its answer, uncopied, and returns about how many bytes those take.
func (b *Base) Add(query cell.Query, answer cell.Answer) (grown int) {
	b.cells.reserve(len(query.Names))
	for i, name := range query.Names {
		if c := b.cells.find(name); c != nil {
			c.Value = answer.Values[i]
		} else {
			b.cells.add(cell.Cell{Name: name, Value: answer.Values[i]})
		}
		grown += len(name) + len(answer.Values[i]) + cellOverhead
	}
	for i, span := range query.Spans {
		if b.pages == nil {
			b.pages = map[string][]fetchedPage{}
		}
		b.pages[string(span.To)] = append(b.pages[string(span.To)], fetchedPage{span, answer.Pages[i]})
		for _, c := range answer.Pages[i].Cells {
			grown += len(c.Name) + len(c.Value) + cellOverhead
		}
	}
	return grown
}

// Cell returns a cell's value, and whether it was fetched.
func (b *Base) Cell(name []byte) (value []byte, ok bool) {
	if b.live != nil {
		return b.live.Get(name), true
	}
	if c := b.cells.find(name); c != nil {
		return c.Value, true
	}
	return nil, false
}

// Answer answers a query that Draft.Record has made from this base.
func (b *Base) Answer(query cell.Query) cell.Answer {
	answer := cell.Answer{Values: make([][]byte, len(query.Names)), Pages: make([]cell.Page, len(query.Spans))}
	for i, name := range query.Names {
		answer.Values[i], _ = b.Cell(name)
	}
	for i, span := range query.Spans {
		answer.Pages[i], _, _ = b.page(span)
	}
	return answer
}

// page answers a span from a fetched one that reaches into it, and returns that
// one. If it cannot, it returns the span to fetch. To read on past a page, that is the
// same page but longer: where one page ends can differ at each fetch, and the
// next would never be at hand.
func (b *Base) page(asked cell.Span) (page cell.Page, source cell.Span, ok bool) {
	if b.live != nil {
		page.Cells, page.Next = b.live.Range(asked.From, asked.To, asked.Limit)
		return page, asked, true
	}
	source = asked
	for _, f := range b.pages[string(asked.To)] {
		switch past := bytes.Compare(asked.From, f.Next); {
		case bytes.Compare(asked.From, f.span.From) < 0 || f.Next != nil && past > 0:
		case f.Next == nil || past < 0 && f.span.Limit >= asked.Limit:
			first, _ := slices.BinarySearchFunc(f.Cells, asked.From, func(c cell.Cell, name []byte) int { return bytes.Compare(c.Name, name) })
			return cell.Page{Cells: f.Cells[first:], Next: f.Next}, f.span, true
		default:
			source = cell.Span{From: f.span.From, To: asked.To, Limit: min(f.span.Limit+max(f.span.Limit, asked.Limit), maxLimit)}
		}
	}
	return cell.Page{}, source, false
}

// Wants is cells to fetch, each once. The zero Wants is empty, and a nil one stays so.
type Wants struct {
	names  shelf // with no values
	text   scratch
	spans  []cell.Span
	byEnds map[[2]string]int // indexes spans
}

// Query returns all that has been wanted.
func (w *Wants) Query() cell.Query {
	query := cell.Query{Names: make([][]byte, len(w.names.cells)), Spans: slices.Clone(w.spans)}
	for i, c := range w.names.cells {
		query.Names[i] = c.Name
	}
	return query
}

// Reserve makes room for some more names.
func (w *Wants) Reserve(more int) { w.names.reserve(more) }

// Name wants a cell.
func (w *Wants) Name(name []byte) {
	if w != nil && w.names.find(name) == nil {
		w.names.add(cell.Cell{Name: w.text.keep(name)})
	}
}

func (w *Wants) span(s cell.Span) {
	if w == nil {
		return
	}
	ends := [2]string{string(s.From), string(s.To)}
	if i, ok := w.byEnds[ends]; ok {
		w.spans[i].Limit = max(w.spans[i].Limit, s.Limit)
		return
	}
	if w.byEnds == nil {
		w.byEnds = map[[2]string]int{}
	}
	w.byEnds[ends] = len(w.spans)
	w.spans = append(w.spans, cell.Span{From: []byte(ends[0]), To: []byte(ends[1]), Limit: s.Limit})
}
