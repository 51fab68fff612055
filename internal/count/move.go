package count

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// A Mover says which of one space's cells belong with keys that are to leave it.
// The space must have been swept, and its cells come in the order of MovingFamilies.
type Mover[Space comparable] struct {
	from   Space
	homeOf func(key []byte) Space
	// leaving holds the incarnations of those keys, and their fields' subjects.
	leaving map[uint64]Space
	// Keys is by how many keys each space has grown.
	Keys map[Space]int64
}

// MovingFamilies returns the families that have cells of one key or another.
// Ranks and outboxes are left out, since they are made anew after a change of rules.
func MovingFamilies() []cell.Family {
	return []cell.Family{familyHeader, familyChore, familyChild, familyLapsing}
}

// NewMover returns a mover for the cells of one space, given where each key now belongs.
func NewMover[Space comparable](from Space, homeOf func(key []byte) Space) *Mover[Space] {
	return &Mover[Space]{from: from, homeOf: homeOf, leaving: map[uint64]Space{}, Keys: map[Space]int64{}}
}

// Home returns the space in which a cell belongs.
func (m *Mover[Space]) Home(c cell.Cell) (Space, error) {
	switch rest := reader(c.Name[1:]); cell.Family(c.Name[0]) {
	case familyHeader:
		return m.homeOfHeader(rest, c.Value)
	case familyChore:
		kind, subject, value := readChore(c)
		if kind == choreExpire {
			return m.homeOf(subject), nil
		}
		// Every subject has a choreAge, so this finds those of fields.
		return m.note(subject.uvarint(), m.homeOf(value.owner().key)), nil
	case familyChild:
		return m.homeOfIncarnation(rest.uvarint()), nil
	default:
		switch lapsingSort(rest.byte()) {
		case lapsingView:
			return m.homeOfIncarnation(rest.uvarint()), nil
		case lapsingRequest, lapsingExpired, lapsingRestored, lapsingWithdrawn:
			if key := rest.text(); len(key) > 0 {
				return m.homeOf(key), nil
			}
		}
		return m.from, nil
	}
}

func (m *Mover[Space]) homeOfHeader(key, value []byte) (Space, error) {
	var h header
	h.decode(value)
	home := m.note(h.incarnation, m.homeOf(key))
	if home == m.from {
		return home, nil
	}
	if h.holds > 0 {
		return home, op.Errorf(op.HasHolds, "%q has open holds, so it must stay strong until they have ended", key)
	}
	m.Keys[m.from]--
	m.Keys[home]++
	return home, nil
}

func (m *Mover[Space]) note(incarnation uint64, home Space) Space {
	if incarnation != 0 && home != m.from {
		m.leaving[incarnation] = home
	}
	return home
}

func (m *Mover[Space]) homeOfIncarnation(incarnation uint64) Space {
	if home, ok := m.leaving[incarnation]; ok {
		return home
	}
	return m.from
}

// KeyCountName returns the name of the cell that holds a space's number of keys.
func KeyCountName() []byte { return []byte(keyCountName) }

// KeyCountIn reads that cell.
func KeyCountIn(value []byte) int64 { return numberIn(value) }

// AfterMove returns the cells to write in a space that keys have left or entered, given how many it now has.
func AfterMove(keys int64) cell.List {
	return cell.List(nil).Append(KeyCountName(), binary.AppendVarint(nil, keys)).Append([]byte(adoptedName), present)
}
