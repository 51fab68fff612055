package count

import (
	"encoding/binary"
	"math"

	"github.com/reckon/reckon/internal/cell"
)

// numberIn reads a cell that holds one number, which is 0 when it is absent.
func numberIn(value []byte) int64 {
	n, _ := binary.Varint(value)
	return n
}

// putNumber writes a cell that holds one number.
func (s *Step) putNumber(name []byte, n int64) {
	s.value = s.value[:0]
	if n != 0 {
		s.value = binary.AppendVarint(s.value, n)
	}
	s.cells.Put(name, s.value)
}

// addTo adds to a cell that holds one number, stopping at the ends of int64.
func (s *Step) addTo(name []byte, delta int64) (before, after int64) {
	before = numberIn(s.cells.Get(name))
	after, _ = sum(before, delta)
	s.putNumber(name, after)
	return before, after
}

func (s *Step) metaName(name string) []byte {
	s.name = append(s.name[:0], name...)
	return s.name
}

func (s *Step) number(name string) int64 { return numberIn(s.cells.Get(s.metaName(name))) }

// bump adds to a meta cell, and returns the sum.
func (s *Step) bump(name string, delta int64) int64 {
	_, after := s.addTo(s.metaName(name), delta)
	return after
}

// each calls visit for the cells of a range, in order, until it returns false.
// It asks for expected cells at first, and for more each time that is too few.
func (s *Step) each(from, to []byte, expected int, visit func(cell.Cell) bool) {
	for from != nil {
		var cells []cell.Cell
		cells, from = s.cells.Range(from, to, expected)
		for _, c := range cells {
			if !visit(c) {
				return
			}
		}
		if s.cells.Missing() {
			return
		}
		expected = 4 * min(expected, math.MaxInt/4)
	}
}
