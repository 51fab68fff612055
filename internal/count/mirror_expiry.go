package count

import (
	"encoding/binary"
	"math"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// When a mirrored key expires, its row is the last copy of the count. A mark,
// which outlives the key, keeps the mirror off the row until someone settles it.

// expiredName builds the name of that mark, in s.name. Its value ends with the kind that the key had.
func (s *Step) expiredName(source *config.Source, key []byte) []byte {
	s.name = append(cell.AppendText(s.lapsingName(lapsingExpired), key), source.Name...)
	return s.name
}

func (s *Step) noteExpired(k *key) {
	for _, source := range k.rule.Sources {
		if source.Covers(k.text()) {
			s.value = append(binary.AppendVarint(s.value[:0], math.MaxInt64), byte(k.kind))
			s.cells.Put(s.expiredName(source, k.text()), s.value)
		}
	}
}

// expiredAs returns the kind that a key had when it expired, or op.Any if it has not since it was last settled.
func (s *Step) expiredAs(source *config.Source, k *key) op.Kind {
	if !k.exists() {
		var unswept header
		if unswept.decode(s.cells.Get(k.name)); unswept.exists() {
			return unswept.kind
		}
	}
	if mark, live := s.unlapsed(s.cells.Get(s.expiredName(source, k.text()))); live {
		return op.Kind(mark.byte())
	}
	return op.Any
}

func (s *Step) forgetExpiry(source *config.Source, key []byte) {
	if name := s.expiredName(source, key); len(s.cells.Get(name)) > 0 {
		s.cells.Put(name, nil)
	}
}
