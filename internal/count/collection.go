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
// Each change journals the whole header, so it is small. A set may be larger,
// since a member is written once, where a field is written again and again.
func maxInlineBytes(kind op.Kind) int {
	if kind == op.MemberSet {
		return 256
	}
	return 128
}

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
	for rest := reader(h.inline); len(rest) > 0; rest.uvarint() {
		start := len(h.inline) - len(rest)
		if bytes.Equal(rest.text(), name) {
			value := rest.varint()
			return inlineEntry{name, value, start, len(h.inline) - len(rest)}, true
		}
	}
	return h.inlineEnd(), false
}

func (h *header) inlineEnd() inlineEntry {
	return inlineEntry{start: len(h.inline), end: len(h.inline)}
}

func (s *Step) entryName(k *key, name []byte) []byte {
	return s.childName(k.incarnation, childEntry, name)
}

func (s *Step) entry(k *key, name []byte) (value int64, found bool) {
	if !k.spilled {
		e, found := k.findInline(name)
		return e.value, found
	}
	stored := s.cells.Get(s.entryName(k, name))
	return numberIn(stored), len(stored) > 0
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
	old := k.inlineEnd()
	if existed {
		old, _ = k.findInline(name)
	}
	s.entries = cell.AppendText(append(s.entries[:0], k.inline[:old.start]...), name)
	s.entries = append(binary.AppendVarint(s.entries, value), k.inline[old.end:]...)
	if k.inline = s.entries; len(k.inline) > maxInlineBytes(k.kind) {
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

// deleteEntry removes an entry that exists and is not the last, and saves the key.
func (s *Step) deleteEntry(k *key, name []byte) {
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

func (s *Step) insertMember(k *key, o *op.Op) *op.Error {
	if _, o.Found = s.entry(k, o.Field); !o.Found {
		existed := k.exists()
		if err := s.ensure(k, op.MemberSet); err != nil {
			return err
		}
		s.noteChange(k, spotOf(o), change{k.number, k.number + 1, existed, s.timeOf(o)})
		s.putEntry(k, o.Field, 0, false)
	}
	o.Changed, o.Value = !o.Found, k.number
	return nil
}

// maxListed bounds the entries that one unit may list, and so the memory of
// its reply and how long it keeps other ops waiting.
const maxListed = 1 << 20

func (s *Step) countListed(o *op.Op, entries int64) *op.Error {
	if s.listed += entries; s.listed > maxListed {
		return op.Errorf(op.TooLarge, "with %d entries for %q, the request would list more than the limit of %d", entries, o.Key, maxListed)
	}
	return nil
}

func (s *Step) list(k *key, o *op.Op) *op.Error {
	if err := s.countListed(o, k.number); err != nil {
		return err
	}
	o.Listing = s.entriesFrom(k, nil, math.MaxInt)
	return nil
}

func (s *Step) page(k *key, o *op.Op) { o.Listing = s.entriesFrom(k, o.Field, pageSize(o)) }

// entriesFrom lists about limit entries of a collection. An inline one comes whole.
func (s *Step) entriesFrom(k *key, from []byte, limit int) *op.Listing {
	listing := &op.Listing{}
	if !k.spilled {
		owned := header{inline: bytes.Clone(k.inline)}
		listing.Entries = make([]op.Entry, 0, k.number)
		for e := range owned.inlineEntries() {
			listing.Entries = append(listing.Entries, op.Entry{Name: e.name, Value: e.value})
		}
		return listing
	}
	start := s.entryName(k, from)
	prefix := start[:len(start)-len(from)]
	cells, next := s.cells.Range(start, cell.PrefixEnd(prefix), limit)
	listing.Entries = make([]op.Entry, len(cells))
	var names keeper
	for i, c := range cells {
		listing.Entries[i] = op.Entry{Name: names.keep(c.Name[len(prefix):]), Value: numberIn(c.Value)}
	}
	if next != nil {
		listing.Next = bytes.Clone(next[len(prefix):])
	}
	return listing
}
