package draft

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/reckon/reckon/internal/cell"
)

// searchedCells is the most cells that are found by looking at each.
const searchedCells = 8

// seed keeps users from choosing keys that collide.
var seed = maphash.MakeSeed()

// A shelf is cells that can be found by name. Unlike a map it copies no name,
// and costs next to nothing while it has one or two, as most do. The zero shelf is empty.
type shelf struct {
	cells []cell.Cell
	// slots are open-addressed, and at most half full. Each is a cell's index plus 1, or 0.
	slots []uint32
}

// find returns nil if no cell has the name. Otherwise its result is good until the next add.
func (s *shelf) find(name []byte) *cell.Cell {
	if s.slots == nil {
		for i := range s.cells {
			if bytes.Equal(s.cells[i].Name, name) {
				return &s.cells[i]
			}
		}
		return nil
	}
	for at := s.home(name); s.slots[at] != 0; at = s.next(at) {
		if c := &s.cells[s.slots[at]-1]; bytes.Equal(c.Name, name) {
			return c
		}
	}
	return nil
}

// add takes a cell whose name is not on the shelf, and keeps its bytes.
func (s *shelf) add(c cell.Cell) {
	if len(s.cells) >= searchedCells {
		s.reserve(1)
	}
	if s.cells = append(s.cells, c); s.slots != nil {
		s.index(len(s.cells) - 1)
	}
}

// reserve makes room for some more cells.
func (s *shelf) reserve(more int) {
	s.cells = slices.Grow(s.cells, more)
	if count := len(s.cells) + more; count > searchedCells && 2*count > len(s.slots) {
		s.slots = make([]uint32, 2<<bits.Len(uint(count)))
		for i := range s.cells {
			s.index(i)
		}
	}
}

func (s *shelf) index(i int) {
	at := s.home(s.cells[i].Name)
	for s.slots[at] != 0 {
		at = s.next(at)
	}
	s.slots[at] = uint32(i + 1)
}

func (s *shelf) home(name []byte) int { return int(maphash.Bytes(seed, name) & uint64(len(s.slots)-1)) }

func (s *shelf) next(at int) int { return (at + 1) & (len(s.slots) - 1) }

// A scratch holds copies of many texts in few allocations.
type scratch []byte

// keep returns a copy that is good until the scratch is cut back.
func (s *scratch) keep(text []byte) []byte {
	if len(text) > cap(*s)-len(*s) {
		*s = make(scratch, 0, max(2*cap(*s), len(text), 256))
	}
	*s = append(*s, text...)
	return slices.Clip((*s)[len(*s)-len(text):])
}
