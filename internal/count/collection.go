package count

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// maxInlineBytes is how large a collection may be and still live in its header.
// Each change journals the whole header, so it is small.
const maxInlineBytes = 128

// An inlineEntry is an entry of a header, and where in it that stands.
type inlineEntry struct {
	name       []byte
	value      int64
	start, end int
}

func (h *header) inlineEntries() iter.Seq[inlineEntry] {
	return func(yield func(inlineEntry) bool) {
		for rest := reader(h.inline); len(rest) > 0; {
			e := inlineEntry{start: len(h.inline) - len(rest), name: rest.text()}
			e.value = rest.varint()
			if e.end = len(h.inline) - len(rest); !yield(e) {
				return
			}
		}
	}
}

// findInline returns the named entry or, failing that, the empty place at the end.
func (h *header) findInline(name []byte) (e inlineEntry, found bool) {
	for e := range h.inlineEntries() {
		if bytes.Equal(e.name, name) {
			return e, true
		}
	}
	return inlineEntry{start: len(h.inline), end: len(h.inline)}, false
}

func (s *Step) entryName(k *key, name []byte) []byte {
	s.name = append(s.childPrefix(familyEntry, k.incarnation), name...)
	return s.name
}

func (s *Step) entry(k *key, name []byte) (value int64, found bool) {
	if !k.spilled {
		e, found := k.findInline(name)
		return e.value, found
	}
	stored := s.cells.Get(s.entryName(k, name))
	value, _ = binary.Varint(stored)
	return value, len(stored) > 0
}

// putEntry sets an entry of a collection that exists, and saves the key.
func (s *Step) putEntry(k *key, name []byte, value int64, existed bool) {
	if !existed {
		k.number++
	}
	if k.spilled {
		s.putEntryCell(k, name, value)
		if !existed {
			s.save(k)
		}
		return
	}
	old, _ := k.findInline(name)
	s.entries = appendText(append(s.entries[:0], k.inline[:old.start]...), name)
	s.entries = append(binary.AppendVarint(s.entries, value), k.inline[old.end:]...)
	if k.inline = s.entries; len(k.inline) > maxInlineBytes {
		s.incarnate(k)
		for e := range k.inlineEntries() {
			s.putEntryCell(k, e.name, e.value)
		}
		k.inline, k.spilled = nil, true
	}
	s.save(k)
}

func (s *Step) putEntryCell(k *key, name []byte, value int64) {
	s.value = binary.AppendVarint(s.value[:0], value)
	s.cells.Put(s.entryName(k, name), s.value)
}

// deleteEntry removes an entry that exists. As in Redis, the last takes the key with it.
func (s *Step) deleteEntry(k *key, name []byte) {
	if k.number == 1 {
		s.remove(k)
		return
	}
	k.number--
	if k.spilled {
		s.cells.Put(s.entryName(k, name), nil)
	} else {
		old, _ := k.findInline(name)
		s.entries = append(append(s.entries[:0], k.inline[:old.start]...), k.inline[old.end:]...)
		k.inline = s.entries
	}
	s.save(k)
}

// list returns all of a collection.
func (s *Step) list(k *key) *op.Listing {
	if !k.exists() {
		return nil
	}
	listing := &op.Listing{Entries: make([]op.Entry, 0, k.number)}
	if !k.spilled {
		owned := header{inline: bytes.Clone(k.inline)}
		for e := range owned.inlineEntries() {
			listing.Entries = append(listing.Entries, op.Entry{Name: e.name, Value: e.value})
		}
		return listing
	}
	prefix := s.childPrefix(familyEntry, k.incarnation)
	cells, _ := s.cells.Range(prefix, cell.PrefixEnd(prefix), math.MaxInt)
	for _, c := range cells {
		value, _ := binary.Varint(c.Value)
		listing.Entries = append(listing.Entries, op.Entry{Name: bytes.Clone(c.Name[len(prefix):]), Value: value})
	}
	return listing
}
