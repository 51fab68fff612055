package count

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// withdrawnMemory is how long a member that was removed from an imported set is kept out of further imports.
const withdrawnMemory = 30 * config.Day

// withdrawnName builds, in s.name, a name that outlives the key, since a set ends with its last member.
func (s *Step) withdrawnName(k *key, member []byte) []byte {
	s.name = binary.BigEndian.AppendUint64(cell.AppendText(s.lapsingName(lapsingWithdrawn), k.text()), xxhash.Sum64(member))
	return s.name
}

func (s *Step) noteWithdrawn(k *key, member []byte) {
	if s.origin(k, spot{kind: op.MemberSet}).imported {
		s.value = binary.AppendVarint(s.value[:0], s.now+withdrawnMemory.Milliseconds())
		s.cells.Put(s.withdrawnName(k, member), s.value)
	}
}

// loadMember gives Found if it leaves out a member that has been removed. A set's baseline is how many members imports have added.
func (s *Step) loadMember(k *key, o *op.Op) *op.Error {
	at := spotOf(o)
	from := s.origin(k, at)
	if _, found := s.entry(k, o.Field); found {
		if !from.imported {
			s.putOrigin(k, at, origin{imported: true})
			s.save(k)
		}
		return nil
	}
	if _, withdrawn := s.unlapsed(s.cells.Get(s.withdrawnName(k, o.Field))); withdrawn && !o.Flags.Has(op.Lower) {
		o.Found = true
		return nil
	}
	existed := k.exists()
	if err := s.bringIn(k, o); err != nil {
		return err
	}
	s.noteChange(k, at, change{before: k.number, after: k.number + 1, existed: existed})
	s.putOrigin(k, at, origin{imported: true, baseline: from.baseline + 1})
	s.putEntry(k, o.Field, 0, false)
	o.Changed = true
	return nil
}
