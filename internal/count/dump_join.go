package count

import (
	"bytes"
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
)

// A Joiner makes one world of cells out of a cluster's spaces. No key and no
// incarnation is in two of them, so only their bookkeeping has to be merged.
type Joiner struct{ keys, incarnation int64 }

// Keeps reports whether a cell goes in as it is. Of what each space has for itself, the main one's does.
func (j *Joiner) Keeps(c cell.Cell, inMain bool) bool {
	switch string(c.Name) {
	case keyCountName:
		j.keys += numberIn(c.Value)
		return false
	case incarnationName:
		j.incarnation = max(j.incarnation, numberIn(c.Value))
		return false
	case adoptedName:
		return false
	}
	return inMain || cell.Family(c.Name[0]) != familyMeta && !bytes.HasPrefix(c.Name, NoteName(nil))
}

// Rest returns the merged cells, once Keeps has seen all.
func (j *Joiner) Rest() cell.List {
	return AfterMove(j.keys).Append([]byte(incarnationName), binary.AppendVarint(nil, j.incarnation))
}
