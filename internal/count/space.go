package count

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// A cluster divides its keys among spaces, each of them a whole world of cells to a Step.

// spaceBits is how many incarnations a space has to itself, as a power of two.
const spaceBits = 42

// Seed returns the cell with which the nth space starts. It keeps that space's
// incarnations apart from all others', so that a key can move with its cells.
func Seed(nth int) cell.Cell {
	return cell.Cell{Name: []byte(incarnationName), Value: binary.AppendVarint(nil, int64(nth)<<spaceBits|1)}
}

// CounterIn returns the number in a cell, if that is the header of a counter.
func CounterIn(c cell.Cell) (value int64, ok bool) {
	if cell.Family(c.Name[0]) != familyHeader {
		return 0, false
	}
	var h header
	h.decode(c.Value)
	return h.number, h.kind == op.Counter
}
