// Package cell defines the unit of state. A cell is a name and a value, both
// bytes; the apply step gives them meaning, and everything below it only
// keeps them.
package cell

import (
	"encoding/binary"
	"iter"
)

// A Cell is a named value. An empty value means that there is no such cell.
type Cell struct {
	Name, Value []byte
}

// A Family is the first byte of a cell's name. Capital letters are the listed
// families: a range read sees their cells from the moment that they are
// written. It sees those of the others, which cost less to create, only once
// a checkpoint has stored them.
type Family byte

// First and End enclose the names of all cells. A store keeps its own records outside them.
const (
	First Family = 'A'
	End   Family = 'z' + 1
)

// Listed reports whether range reads see the family's new cells at once.
func (f Family) Listed() bool { return f <= 'Z' }

// After returns the first name that sorts after name.
func After(name []byte) []byte {
	return append(name[:len(name):len(name)], 0)
}

// PrefixEnd returns the first name that sorts after all names with the prefix,
// which must start with a family.
func PrefixEnd(prefix []byte) []byte {
	last := len(prefix) - 1
	for prefix[last] == 0xff {
		last--
	}
	return append(prefix[:last:last], prefix[last]+1)
}

// A List is cells packed end to end, so that millions cost the garbage collector nothing.
type List []byte

// Append adds a copy of a cell.
func (l List) Append(name, value []byte) List { return AppendText(AppendText(l, name), value) }

// AppendText appends text after its length, as a uvarint.
func AppendText(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// Len counts the cells.
func (l List) Len() (count int) {
	for range l.All() {
		count++
	}
	return count
}

// All yields the cells in the order of their appending.
func (l List) All() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for offset := 0; offset < len(l); {
			var c Cell
			if c, offset = l.at(offset); !yield(c) {
				return
			}
		}
	}
}

func (l List) at(offset int) (c Cell, next int) {
	c.Name, offset = l.text(offset)
	c.Value, next = l.text(offset)
	return c, next
}

func (l List) text(offset int) (text []byte, next int) {
	length, width := binary.Uvarint(l[offset:])
	next = offset + width + int(length)
	return l[offset+width : next : next], next
}
