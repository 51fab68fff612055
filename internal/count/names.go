package count

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
)

// The families of cells, with what follows in the name. docs/storage.md gives the values.
const (
	familyChild    cell.Family = 'C' // incarnation, childSort, then as that says
	familyChore    cell.Family = 'D' // due time, chore, its subject
	familyOpenHold cell.Family = 'H' // expiry, id
	familyHeader   cell.Family = 'K' // key
	familyMeta     cell.Family = 'M' // a word
	familyOutbox   cell.Family = 'O' // a mirror's name, 0, lane, the rest of the key
	familyRank     cell.Family = 'R' // board, value, the rest of the key
	// familyLapsing is for what is kept for a time and then of no meaning. Each
	// value starts with its deadline.
	familyLapsing cell.Family = 'l' // lapsingSort, then as that says
)

// A childSort is a sort of cell that is filed under an incarnation.
type childSort byte

// Under a key's incarnation.
const (
	childBaseline childSort = 'b' // field, if any
	childEntry    childSort = 'e' // field or member
	childLoadedBy childSort = 'a'
	childSubject  childSort = 'f' // field
	childReserved childSort = 'r' // field, if any
	childSketch   childSort = 's'
)

// Under a subject's.
const (
	childDay       childSort = 'd' // date
	childHour      childSort = 'h' // Unix minute
	childDaySketch childSort = 'v' // date, or allTime
	childVisitor   childSort = 'x' // visitor's hash
	childGaps      childSort = 'g' // date, or allTime

	// These are the part of a day's or an hour's total that came from an export.
	childLoadedDay  childSort = 'D' // date
	childLoadedHour childSort = 'H' // Unix minute

	// childLoadedUnion says that an import has added to the visitors or, under a sketch's key, to that.
	childLoadedUnion childSort = 'U'
)

type lapsingSort byte

const (
	lapsingRequest lapsingSort = 'i' // key length, key, id
	lapsingHold    lapsingSort = 'h' // id
	lapsingNote    lapsingSort = 'n' // id
	lapsingSlot    lapsingSort = 's' // slot
	lapsingView    lapsingSort = 'v' // subject, visitor's hash, window number

	lapsingExpired   lapsingSort = 'e' // key length, key, a mirror's name
	lapsingRestored  lapsingSort = 'r' // key length, key, a mirror's name
	lapsingWithdrawn lapsingSort = 'w' // key length, key, member's hash
)

const (
	keyCountName    = string(familyMeta) + "keys"
	incarnationName = string(familyMeta) + "incarnation"
	adoptedName     = string(familyMeta) + "rules"
	// adoptionsName counts the changes of the rules.
	adoptionsName = string(familyMeta) + "adoptions"
	// holdsDueName is an expiry, and perhaps an id, before which no open hold is filed.
	holdsDueName = string(familyMeta) + "holds"
	// expiringPrefix is followed by a ranked prefix under which some key has ever had an expiry.
	expiringPrefix = string(familyMeta) + "expiring:"
	// ruleKeysPrefix is followed by a rule's prefix.
	ruleKeysPrefix = string(familyMeta) + "keys:"
)

// AppendHeaderName appends the name of the cell that every op on a key reads first.
func AppendHeaderName(dst, key []byte) []byte {
	return append(append(dst, byte(familyHeader)), key...)
}

// appendChildPrefix starts the names under an incarnation. A uvarint is never
// the start of another, so each incarnation is one range.
func appendChildPrefix(dst []byte, incarnation uint64) []byte {
	return binary.AppendUvarint(append(dst, byte(familyChild)), incarnation)
}

// childName builds the name of a cell under an incarnation, in s.name.
func (s *Step) childName(incarnation uint64, sort childSort, rest []byte) []byte {
	s.name = append(appendChildPrefix(s.name[:0], incarnation), byte(sort))
	s.name = append(s.name, rest...)
	return s.name
}

// datedName is childName for a cell that is named by a date or a minute.
func (s *Step) datedName(incarnation uint64, sort childSort, when uint32) []byte {
	s.name = binary.BigEndian.AppendUint32(s.childName(incarnation, sort, nil), when)
	return s.name
}

// dateIn returns the date or the minute that ends a name.
func dateIn(name []byte) uint32 { return binary.BigEndian.Uint32(name[len(name)-4:]) }

// lapsingName starts the name of a lapsing cell, in s.name.
func (s *Step) lapsingName(sort lapsingSort) []byte {
	s.name = append(s.name[:0], byte(familyLapsing), byte(sort))
	return s.name
}
