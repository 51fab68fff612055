package ledger

import (
	"bytes"
	"slices"

	"github.com/reckon/reckon/internal/cell"
)

// These bound what each write pays to keep the windows true.
const (
	maxWindows     = 8
	maxWindowCells = 1 << 10
)

// A window is the first cells of a range, which every write keeps up to date.
// A top list whose leaders keep changing is so read without going to the store,
// where it would also have to pass over all the ranks that they have left.
type window struct {
	from, to []byte
	cell.Page
	// room is the most cells that it keeps.
	room int
}

type windows []*window

// page answers a range read, if a window can.
func (all windows) page(from, to []byte, limit int) (page cell.Page, ok bool) {
	for _, w := range all {
		switch {
		case !bytes.Equal(w.from, from) || !bytes.Equal(w.to, to):
		case len(w.Cells) > limit:
			return cell.Page{Cells: w.Cells[:limit:limit], Next: w.Cells[limit].Name}, true
		default:
			return w.Page, len(w.Cells) == limit || w.Next == nil
		}
	}
	return cell.Page{}, false
}

// learn takes the answer to a range read, which may go on from the end of a window.
func (all *windows) learn(from, to []byte, limit int, page cell.Page) {
	w := &window{from: bytes.Clone(from), to: bytes.Clone(to), room: min(limit+limit/4, maxWindowCells)}
	switch i := slices.IndexFunc(*all, func(old *window) bool { return bytes.Equal(old.to, to) }); {
	case i >= 0 && bytes.Equal((*all)[i].Next, from):
		w = (*all)[i]
	case i >= 0 && bytes.Equal((*all)[i].from, from):
		(*all)[i] = w
	case i >= 0:
		return
	default:
		*all = append((*all)[max(len(*all)+1-maxWindows, 0):], w)
	}
	for _, c := range page.Cells[:min(len(page.Cells), w.room+1)] {
		w.Cells = append(w.Cells, owned(c.Name, c.Value))
	}
	w.Next = bytes.Clone(page.Next)
	w.trim()
}

func (w *window) holds(name []byte) bool {
	return name[0] == w.from[0] && within(name, w.from, cell.Sooner(w.Next, w.to))
}

// put follows a write to a name that the window holds.
func (w *window) put(name, value []byte) {
	i, found := slices.BinarySearchFunc(w.Cells, name, func(c cell.Cell, name []byte) int { return bytes.Compare(c.Name, name) })
	if found {
		w.Cells = slices.Delete(w.Cells, i, i+1)
	}
	if len(value) > 0 {
		w.Cells = slices.Insert(w.Cells, i, owned(name, value))
		w.trim()
	}
}

func (w *window) trim() {
	if len(w.Cells) > w.room {
		w.Cells, w.Next = w.Cells[:w.room], w.Cells[w.room].Name
	}
}

func owned(name, value []byte) cell.Cell {
	both := slices.Concat(name, value)
	return cell.Cell{Name: both[:len(name):len(name)], Value: both[len(name):]}
}
