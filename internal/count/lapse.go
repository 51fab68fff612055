package count

import (
	"bytes"

	"github.com/reckon/reckon/internal/op"
)

// prune deletes lapsed cells. They have no chores, which would double their
// cost; a slow walk over all of them finds those that are due.
func (s *Step) prune(o *op.Op) {
	cells, next := s.cells.Range(resumeIn(familyLapsing, o), []byte{byte(familyLapsing) + 1}, sweepCells)
	for _, c := range cells {
		if _, live := s.unlapsed(c.Value); !live {
			s.cells.Put(c.Name, nil)
			o.Changed = true
		}
	}
	o.Found, o.Listing = next != nil, &op.Listing{Next: bytes.Clone(next)}
}

// unlapsed returns what follows the deadline of a lapsing cell, if that is still ahead.
func (s *Step) unlapsed(value reader) (rest reader, live bool) {
	if len(value) == 0 || value.varint() <= s.now {
		return nil, false
	}
	return value, true
}
