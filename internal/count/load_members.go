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
