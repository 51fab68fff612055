package count

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// A visitorID stands for a visitor wherever one must be told from all others.
// Unlike the sketch's hash, no one can make two that collide.
type visitorID [12]byte

const hashBytes = 8

// Digest replaces an op's visitor, or its member of a sketch, by the hashes
// that the step would take of it, so that the op can be logged without it.
func Digest(o *op.Op) {
	switch {
	case o.Code == op.View && len(o.Visitor) > 0:
		id := visitorOf(o)
		digest := binary.LittleEndian.AppendUint64(make([]byte, 0, hashBytes+len(id)), sketch.Hash(o.Visitor))
		digest = append(digest, id[:]...)
		o.Visitor, o.Flags = digest, o.Flags|op.Digested
	case o.Code == op.Insert && o.Kind == op.Sketch:
		o.Field, o.Flags = binary.LittleEndian.AppendUint64(nil, sketch.Hash(o.Field)), o.Flags|op.Digested
	}
}

func sketchHash(o *op.Op, member []byte) uint64 {
	if o.Flags.Has(op.Digested) {
		return binary.LittleEndian.Uint64(member)
	}
	return sketch.Hash(member)
}

func visitorOf(o *op.Op) visitorID {
	if o.Flags.Has(op.Digested) {
		return visitorID(o.Visitor[hashBytes:])
	}
	sum := sha256.Sum256(o.Visitor)
	return visitorID(sum[:len(visitorID{})])
}

// IsDigest reports whether an op is one that Digest could have made.
func IsDigest(o *op.Op) bool {
	return o.Code == op.View && len(o.Visitor) == hashBytes+len(visitorID{}) ||
		o.Code == op.Insert && o.Kind == op.Sketch && len(o.Field) == hashBytes
}
