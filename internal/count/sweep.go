package count

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A chore is work that comes due at a time. Chores only tidy up: every op
// gives the same answer whether or not they have been done.
type chore byte

const (
	// choreExpire removes the key that is its subject, if it has expired.
	choreExpire chore = 'x'
	// choreOrphans deletes the cells of an incarnation that has ended. Its value
	// is their owner, and then the name to go on from.
	choreOrphans chore = 'o'
	// choreAge deletes the old days of an incarnation, once a day. Its value is their owner.
	choreAge chore = 'a'
)

// sweepCells bounds how long one round of tidying keeps other ops waiting.
const sweepCells = 512

// present is the value of a cell whose name says it all.
var present = []byte{0}

// choreName builds a chore's name in s.name. A chore is only ever filed after
// s.now, so a sweep never has to look behind the point that it has reached.
func (s *Step) choreName(due int64, c chore, subject []byte) []byte {
	s.name = binary.BigEndian.AppendUint64(append(s.name[:0], byte(familyChore)), uint64(due))
	s.name = append(append(s.name, byte(c)), subject...)
	return s.name
}

func readChore(c cell.Cell) (kind chore, subject, value reader) {
	return chore(c.Name[9]), c.Name[10:], c.Value
}

// fileChore files a chore that is about an incarnation.
func (s *Step) fileChore(due int64, c chore, incarnation uint64, of owner, rest []byte) {
	var subject [binary.MaxVarintLen64]byte
	s.value = append(of.append(s.value[:0]), rest...)
	s.cells.Put(s.choreName(due, c, binary.AppendUvarint(subject[:0], incarnation)), s.value)
}

func (s *Step) fileOrphans(incarnation uint64, of owner) {
	s.fileChore(s.now+1, choreOrphans, incarnation, of, nil)
}

// resumeIn returns where a job that walks a family goes on from.
func resumeIn(family cell.Family, o *op.Op) []byte {
	if len(o.Field) == 0 {
		return []byte{byte(family)}
	}
	return o.Field
}

func (s *Step) due(o *op.Op) {
	s.each(resumeIn(familyChore, o), []byte{byte(familyChore) + 1}, 8, func(c cell.Cell) bool {
		o.Value, o.Found = int64(binary.BigEndian.Uint64(c.Name[1:])), true
		return false
	})
}

// sweepBudget doubles for each second that a sweep is behind, up to 16 times its
// usual size. It gets one turn among many clients', who could otherwise outrun it for good.
func (s *Step) sweepBudget(cursor []byte) int {
	if len(cursor) < 9 {
		return sweepCells
	}
	behind := s.now/1000 - int64(binary.BigEndian.Uint64(cursor[1:]))/1000
	return sweepCells << min(max(behind-1, 0), 4)
}

func (s *Step) sweep(o *op.Op) {
	if s.CatchUp(s.now) && s.Overdue(s.now) {
		o.Changed, o.Found, o.Listing = true, true, &op.Listing{Next: bytes.Clone(o.Field)}
		return
	}
	// The read runs on to a whole second. One that ended at the present would be
	// out of date whenever the store answered, and be asked for again without end.
	to := bytes.Clone(s.choreName(s.now+1, 0, nil))
	budget := s.sweepBudget(o.Field)
	chores, next := s.cells.Range(resumeIn(familyChore, o), bytes.Clone(s.choreName((s.now/1000+1)*1000, 0, nil)), budget)
	chores = slices.DeleteFunc(slices.Clone(chores), func(c cell.Cell) bool { return bytes.Compare(c.Name, to) >= 0 })
	if bytes.Compare(next, to) >= 0 {
		next = nil
	}
	for _, c := range chores {
		if budget <= 0 {
			next = c.Name
			break
		}
		s.cells.Put(c.Name, nil)
		kind, subject, value := readChore(c)
		if kind == choreExpire {
			s.sweepKey(subject)
			budget--
			continue
		}
		incarnation, of := subject.uvarint(), value.owner()
		budget -= sweepCells / 16 // each is a read of the store
		if kind == choreOrphans {
			budget -= s.sweepOrphans(incarnation, of, value)
		} else {
			budget -= s.age(incarnation, of)
		}
	}
	o.Changed, o.Found = len(chores) > 0, next != nil
	if next == nil {
		next = to
	}
	o.Listing = &op.Listing{Next: bytes.Clone(next)}
}

func (s *Step) sweepKey(text []byte) {
	if k := s.open(text, s.config.Rule(text), true); k.exists() {
		k.sweepAt = 0
		s.setExpiry(k, k.expiresAt)
		s.save(k)
	}
}

func (s *Step) sweepOrphans(incarnation uint64, of owner, from []byte) (deleted int) {
	prefix := appendChildPrefix(nil, incarnation)
	if len(from) == 0 {
		from = prefix
	}
	deleted, next := s.dropChildren(incarnation, of, from, cell.PrefixEnd(prefix))
	if next != nil {
		s.fileChore(s.now+1, choreOrphans, incarnation, of, next)
	}
	return deleted
}

// dropChildren deletes some of a range of an incarnation's cells, with what hangs from them.
func (s *Step) dropChildren(incarnation uint64, of owner, from, to []byte) (deleted int, next []byte) {
	children, next := s.cells.Range(from, to, sweepCells)
	rule, sortAt := s.config.Rule(of.key), len(appendChildPrefix(nil, incarnation))
	for _, c := range children {
		s.cells.Put(c.Name, nil)
		field := owner{of.key, spot{op.Hash, c.Name[sortAt+1:]}}
		switch childSort(c.Name[sortAt]) {
		case childEntry:
			if of.kind == op.Hash {
				s.unrankIfStale(rule, field, allTime, numberIn(c.Value))
			}
		case childSubject:
			s.fileOrphans(uint64(numberIn(c.Value)), field)
		case childDay:
			s.unrankIfStale(rule, of, config.Date(dateIn(c.Name)), numberIn(c.Value))
		}
	}
	return len(children), next
}
