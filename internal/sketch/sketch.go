// Package sketch counts distinct things approximately, in at most 12 KB.
//
// It is a HyperLogLog with the hash and the 16,384 registers of Redis, so both
// give the same count for the same members, with a standard error of 0.81%.
// Up to ExactLimit members it keeps more of each hash and simply counts them.
package sketch

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"sort"
)

// ExactLimit is the most members that are counted rather than estimated. Two
// of them are taken for one in about 1 of 25,000 full sketches.
const ExactLimit = 128

const (
	registerBits = 14
	registers    = 1 << registerBits
	maxRank      = 64 - registerBits + 1
	rankBits     = 6
	rankMask     = 1<<rankBits - 1
	denseBytes   = registers * rankBits / 8

	maxSparseBytes = 3 << 10
)

// A Sketch is a byte that gives its form, and then the form's body. The bodies
// of the small forms end in zeros, into which members are appended, so that
// nearly every change is to a few bytes. An empty Sketch has no members.
type Sketch []byte

const (
	// exact is 4 bytes a member: the low 26 bits of its hash, above its rank.
	exact = iota + 1
	// sparse is slots of 2 bytes: a register above a part of its rank, from 1
	// to 3. A register's rank is the sum of its slots, and 7 in 8 need only one.
	sparse
	// dense is all the registers, 6 bits each, packed from the low bit.
	dense
	// neverExact is sparse for a sketch that came from Redis, and so may have few members.
	neverExact
)

// A member is a hash as the exact form keeps it. It is never 0.
type member uint32

func memberOf(hash uint64) member {
	rank := bits.TrailingZeros64(hash>>registerBits|1<<(maxRank-1)) + 1
	return member(hash)<<rankBits | member(rank)
}

func (m member) register() int { return int(m>>rankBits) % registers }

func (m member) rank() int { return int(m & rankMask) }

// An Edit changes a sketch: it replaces the bytes at Offset, or with Offset 0
// the whole sketch. It changes nothing if Bytes is empty.
type Edit struct {
	Offset int
	Bytes  []byte
}

// Add returns the edit that adds a member, by its Hash. It builds it in space if it fits.
func (s Sketch) Add(hash uint64, space []byte) Edit {
	m := memberOf(hash)
	switch {
	case len(s) == 0:
		return Edit{0, binary.LittleEndian.AppendUint32(append(space[:0], exact), uint32(m))}
	case s[0] == dense:
		return s.addDense(m, space[:0])
	case s[0] == sparse || s[0] == neverExact:
		return s.addSparse(m, space[:0])
	}
	end := 1
	for held := range s.members() {
		if held == m {
			return Edit{}
		}
		end += 4
	}
	if end > 4*ExactLimit {
		return s.reformed(m)
	}
	return s.appended(end, binary.LittleEndian.AppendUint32(space[:0], uint32(m)), 4*ExactLimit)
}

func (s Sketch) members() iter.Seq[member] {
	return func(yield func(member) bool) {
		for body := s[1:]; len(body) >= 4; body = body[4:] {
			if m := member(binary.LittleEndian.Uint32(body)); m == 0 || !yield(m) {
				return
			}
		}
	}
}

func (s Sketch) addSparse(m member, space []byte) Edit {
	// A slot's second byte is the top of its register, which a vectorised search finds quickly.
	body, rank := s[1:], 0
	for i := 0; ; i++ {
		found := bytes.IndexByte(body[i:], byte(m.register()>>6))
		if found < 0 {
			break
		}
		if i += found; i%2 == 1 {
			if slot := int(binary.LittleEndian.Uint16(body[i-1:])); slot>>2 == m.register() {
				rank += slot & 3
			}
		}
	}
	if m.rank() <= rank {
		return Edit{}
	}
	used := sort.Search(len(body)/2, func(slot int) bool { return body[2*slot] == 0 })
	added := appendSlots(space, m.register(), m.rank()-rank)
	if 2*used+len(added) > maxSparseBytes {
		return s.reformed(m)
	}
	return s.appended(1+2*used, added, maxSparseBytes)
}

func appendSlots(dst []byte, register, rank int) []byte {
	for ; rank > 0; rank -= 3 {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(register<<2|min(rank, 3)))
	}
	return dst
}

// appended puts added at the end of what is in use, making room for an eighth more if there is none.
func (s Sketch) appended(end int, added []byte, maxBody int) Edit {
	if end+len(added) <= len(s) {
		return Edit{end, added}
	}
	body := end - 1 + len(added)
	size := 1 + min(body+body/32*4, maxBody)
	grown := added // the caller's space, if it is large enough
	grown = append(grown, make([]byte, size-len(added))...)
	copy(grown[end:], added)
	copy(grown, s[:end])
	return Edit{0, grown}
}

// reformed moves a sketch that is full to the next form.
func (s Sketch) reformed(m member) Edit {
	var union Union
	union.Add(s)
	union.add(m)
	return Edit{0, union.Sketch()}
}

func (s Sketch) addDense(m member, space []byte) Edit {
	offset, shift := window(m.register())
	pair := binary.LittleEndian.Uint16(s[1+offset:])
	if m.rank() <= int(pair>>shift&rankMask) {
		return Edit{}
	}
	return Edit{1 + offset, binary.LittleEndian.AppendUint16(space, pair&^(rankMask<<shift)|uint16(m.rank())<<shift)}
}

// window returns the two bytes of a dense body that hold a register, and its place in them.
func window(register int) (offset, shift int) {
	offset = min(register*rankBits/8, denseBytes-2)
	return offset, register*rankBits - 8*offset
}
