package draft

import (
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// Strip makes a write change only the count, and none of the visitors, history
// and ranks that hang from it. It then gives the same result from far fewer
// cells, unless a repeat window applies. The write's rule moves to space.
func Strip(write *op.Op, space *config.Rule) {
	if write.Code == op.View {
		write.Visitor = nil
	}
	if write.Rule.KeepsDays() {
		*space = *write.Rule
		space.History, space.Rankings, write.Rule = false, nil, space
	}
}

// Strippable reports whether Strip would change an op.
func Strippable(o *op.Op) bool {
	return o.Code.IsWrite() && (o.Rule.KeepsDays() || o.Code == op.View && len(o.Visitor) > 0)
}

// SeesStripped reports whether an op is a read that could tell if a write had been stripped.
func SeesStripped(o *op.Op) bool {
	switch o.Code {
	case op.Get, op.Count, op.Size, op.List, op.Page, op.Inspect, op.Mergeable, op.Union, op.Registers:
		return false
	}
	return !o.Code.IsWrite()
}
