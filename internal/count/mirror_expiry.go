package count

import (
	"encoding/binary"
	"math"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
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
