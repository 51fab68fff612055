package count

import (
	"bytes"
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
)

// A chore is work that comes due at a time. Chores only tidy up: every op
// gives the same answer whether or not they have been done.
type chore byte

const (
	// choreExpire removes the key that is its subject, if it has expired.
	choreExpire chore = 'x'
	// choreOrphans deletes the cells whose names start with its subject. Its
	// value is the name to go on from.
	choreOrphans chore = 'o'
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

func (s *Step) fileOrphans(incarnation uint64) {
	prefix := bytes.Clone(s.childPrefix(familyEntry, incarnation))
	s.cells.Put(s.choreName(s.now+1, choreOrphans, prefix), prefix)
}

func (s *Step) sweep(o *op.Op) {
	from := o.Field
	if len(from) == 0 {
		from = []byte{byte(familyChore)}
	}
	to := bytes.Clone(s.choreName(s.now+1, 0, nil))
	chores, next := s.cells.Range(from, to, sweepCells)
	budget := sweepCells
	for _, c := range chores {
		if budget <= 0 {
			next = c.Name
			break
		}
		s.cells.Put(c.Name, nil)
		switch kind, subject := chore(c.Name[9]), c.Name[10:]; kind {
		case choreExpire:
			s.sweepKey(subject)
			budget--
		case choreOrphans:
			budget -= max(sweepCells/16, s.sweepOrphans(subject, c.Value)) // each is a read of the store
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

func (s *Step) sweepOrphans(prefix, from []byte) (deleted int) {
	orphans, next := s.cells.Range(from, cell.PrefixEnd(prefix), sweepCells)
	for _, c := range orphans {
		s.cells.Put(c.Name, nil)
	}
	if next != nil {
		s.cells.Put(s.choreName(s.now+1, choreOrphans, prefix), next)
	}
	return len(orphans)
}

// prune deletes lapsed cells. They have no chores, which would double their
// cost; a slow walk over all of them finds those that are due.
func (s *Step) prune(o *op.Op) {
	from := o.Field
	if len(from) == 0 {
		from = []byte{byte(familyLapsing)}
	}
	cells, next := s.cells.Range(from, []byte{byte(familyLapsing) + 1}, sweepCells)
	for _, c := range cells {
		if _, live := s.unlapsed(c.Value); !live {
			s.cells.Put(c.Name, nil)
			o.Changed = true
		}
	}
	o.Found, o.Listing = next != nil, &op.Listing{Next: bytes.Clone(next)}
}

// unlapsed returns what follows the deadline of a lapsing cell, if that is still ahead.
func (s *Step) unlapsed(value reader) (rest reader, live bool) {
	if len(value) == 0 || value.varint() <= s.now {
		return nil, false
	}
	return value, true
}
