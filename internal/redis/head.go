package redis

import (
	"cmp"
	"encoding/binary"

	"github.com/reckon/reckon/internal/format"
)

// A Head describes a partition's live hash: it holds every cell changed after
// Checkpoint, as of Position. Both are offsets in the log.
type Head struct {
	// Generation is drawn anew for each Replace. Cache keys count only under their own.
	Generation uint64
	// Rules is the version of the rules under which the cells were counted.
	Rules, Position, Checkpoint int64
}

const (
	headSize = 32
	// signBit is flipped so that the bytes of signed numbers sort as the numbers do.
	signBit = 1 << 63
)

// encode lays the head out as lua/live.lua expects. Scripts compare it as
// bytes, because Lua's numbers cannot hold an int64.
func (h Head) encode() string {
	b := make([]byte, 0, headSize+format.SealBytes)
	b = binary.BigEndian.AppendUint64(b, h.Generation)
	for _, n := range [...]int64{h.Checkpoint, h.Rules, h.Position} {
		b = binary.BigEndian.AppendUint64(b, uint64(n)^signBit)
	}
	return string(format.LiveHash.Seal(nil, b))
}

func decodeHead(sealed []byte) (Head, error) {
	b, err := format.LiveHash.Unseal(nil, sealed)
	if err != nil || len(b) != headSize {
		return Head{}, cmp.Or(err, format.LiveHash.Damaged())
	}
	signed := func(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:]) ^ signBit) }
	return Head{Generation: binary.BigEndian.Uint64(b), Checkpoint: signed(8), Rules: signed(16), Position: signed(24)}, nil
}
