package cell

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
