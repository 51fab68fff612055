package count

import (
	"bytes"
	"encoding/binary"

	"github.com/reckon/reckon/internal/op"
)

// NoteName returns the name of a note's cell, for those who read cells themselves.
func NoteName(id []byte) []byte {
	return append([]byte{byte(familyLapsing), byte(lapsingNote)}, id...)
}

// NoteIn returns the note that a cell holds, whether or not it has lapsed.
func NoteIn(value []byte) []byte {
	r := reader(value)
	r.varint()
	return r
}

// note deletes one that is given no time at all.
func (s *Step) note(o *op.Op) {
	if o.Expiry == 0 {
		s.cells.Put(NoteName(o.ID), nil)
		return
	}
	deadline, _ := sum(s.now, o.Expiry)
	s.value = append(binary.AppendVarint(s.value[:0], deadline), o.Visitor...)
	s.cells.Put(NoteName(o.ID), s.value)
}

func (s *Step) readNote(o *op.Op) {
	note, _ := s.unlapsed(s.cells.Get(NoteName(o.ID)))
	o.Listing = &op.Listing{Bytes: bytes.Clone(note)}
}
