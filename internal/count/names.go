package count

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
)

// The families of cells, with what follows in the name. docs/storage.md gives the values.
const (
	familyChore  cell.Family = 'D' // due time, chore, its subject
	familyEntry  cell.Family = 'E' // incarnation, field
	familyHeader cell.Family = 'K' // key
	familyMeta   cell.Family = 'M' // a word
	// familyLapsing is for what is kept for a time and then of no meaning. Each
	// value starts with its deadline.
	familyLapsing cell.Family = 'l' // sort, then as the sort says
)

// The sorts of lapsing cell.
const (
	lapsingRequest = 'i' // key length, key, id
)

const (
	keyCountName    = string(familyMeta) + "keys"
	incarnationName = string(familyMeta) + "incarnation"
	adoptedName     = string(familyMeta) + "rules"
	// ruleKeysPrefix is followed by a rule's prefix.
	ruleKeysPrefix = string(familyMeta) + "keys:"
)

// AppendHeaderName appends the name of the cell that every op on a key reads first.
func AppendHeaderName(dst, key []byte) []byte {
	return append(append(dst, byte(familyHeader)), key...)
}

// childPrefix starts the name of a cell filed under an incarnation, in s.name.
// A uvarint is never the start of another, so each incarnation is one range.
func (s *Step) childPrefix(family cell.Family, incarnation uint64) []byte {
	s.name = binary.AppendUvarint(append(s.name[:0], byte(family)), incarnation)
	return s.name
}

// number reads a cell that holds one number, which is 0 when it is absent.
func (s *Step) number(name string) int64 {
	s.name = append(s.name[:0], name...)
	n, _ := binary.Varint(s.cells.Get(s.name))
	return n
}

// bump adds to a cell that holds one number, and returns the sum.
func (s *Step) bump(name string, delta int64) int64 {
	n := s.number(name) + delta
	s.value = s.value[:0]
	if n != 0 {
		s.value = binary.AppendVarint(s.value, n)
	}
	s.cells.Put(s.name, s.value)
	return n
}

// A reader takes apart a value that the step wrote.
type reader []byte

func (r *reader) byte() byte {
	b := (*r)[0]
	*r = (*r)[1:]
	return b
}

func (r *reader) uvarint() uint64 {
	n, width := binary.Uvarint(*r)
	*r = (*r)[width:]
	return n
}

func (r *reader) varint() int64 {
	n, width := binary.Varint(*r)
	*r = (*r)[width:]
	return n
}

func (r *reader) text() []byte {
	length := r.uvarint()
	text := (*r)[:length:length]
	*r = (*r)[length:]
	return text
}

func appendText(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
