package sketch

import (
	"encoding/binary"
	"slices"
)

// A Union gathers sketches, to count or keep all their members. Its zero value is empty.
type Union struct {
	members []member // in order; all there is until outgrown
	// outgrown says that there are too many members, and words holds the registers.
	outgrown bool
	words    *[registers / wordRegisters]uint64
	// neverExact says that one of the sketches had that form.
	neverExact bool
}

// A word holds 8 registers as the dense form packs them, in its low 48 bits.
const (
	wordRegisters = 8
	wordBytes     = wordRegisters * rankBits / 8
	wordMask      = 1<<(8*wordBytes) - 1
	// topBits is the top bit of each register in a word.
	topBits = wordMask / rankMask << (rankBits - 1)
)

// Reset empties the union and keeps its memory.
func (u *Union) Reset() { u.members, u.outgrown, u.neverExact = u.members[:0], false, false }

// Add adds all the members of a sketch.
func (u *Union) Add(s Sketch) {
	switch {
	case len(s) == 0:
	case s[0] == exact:
		for m := range s.members() {
			u.add(m)
		}
	case s[0] == sparse || s[0] == neverExact:
		u.outgrow()
		u.neverExact = u.neverExact || s[0] == neverExact
		var ranks [registers]uint8
		for body := s[1:]; len(body) > 0 && body[0] != 0; body = body[2:] {
			slot := binary.LittleEndian.Uint16(body)
			ranks[slot>>2] += uint8(slot & 3)
			u.raise(int(slot>>2), int(ranks[slot>>2]))
		}
	default:
		u.outgrow()
		u.addDense((*[denseBytes]byte)(s[1:]))
	}
}

func (u *Union) add(m member) {
	if u.outgrown {
		u.raise(m.register(), m.rank())
	} else if i, found := slices.BinarySearch(u.members, m); !found {
		if u.members = slices.Insert(u.members, i, m); len(u.members) > ExactLimit {
			u.outgrow()
		}
	}
}

func (u *Union) outgrow() {
	if u.outgrown {
		return
	}
	if u.outgrown = true; u.words == nil {
		u.words = new([registers / wordRegisters]uint64)
	}
	clear(u.words[:])
	for _, m := range u.members {
		u.add(m)
	}
}

func (u *Union) rank(register int) int {
	return int(u.words[register/wordRegisters] >> (register % wordRegisters * rankBits) & rankMask)
}

func (u *Union) raise(register, rank int) {
	if by := rank - u.rank(register); by > 0 {
		u.words[register/wordRegisters] += uint64(by) << (register % wordRegisters * rankBits)
	}
}

// addDense takes the larger of each pair of registers, eight at a time.
func (u *Union) addDense(body *[denseBytes]byte) {
	// Taking four words a turn spares most bounds checks. Three are read from two
	// bytes early, or the last would run past the end.
	for i := range len(u.words) / 4 {
		words, packed := (*[4]uint64)(u.words[4*i:]), (*[4 * wordBytes]byte)(body[4*wordBytes*i:])
		words[0] = larger(words[0], binary.LittleEndian.Uint64(packed[:])&wordMask)
		words[1] = larger(words[1], binary.LittleEndian.Uint64(packed[wordBytes-2:])>>16)
		words[2] = larger(words[2], binary.LittleEndian.Uint64(packed[2*wordBytes-2:])>>16)
		words[3] = larger(words[3], binary.LittleEndian.Uint64(packed[3*wordBytes-2:])>>16)
	}
}

func larger(a, b uint64) uint64 {
	// Lending each register of a its top bit keeps a borrow from leaving it. The
	// bit is left over where a's low five bits are at least b's.
	if (a|b)&topBits == 0 { // all but one member in two billion has a rank of five bits
		excess := (a | topBits) - b
		atLeast := excess & topBits
		return b + excess&(atLeast-atLeast>>(rankBits-1))
	}
	lowAtLeast := (a | topBits) - (b &^ topBits)
	atLeast := (a&^b | ^(a^b)&lowAtLeast) & topBits
	return b ^ (a^b)&(atLeast<<1-atLeast>>(rankBits-1))
}

// Sketch returns the union in the smallest form that holds it.
func (u *Union) Sketch() Sketch {
	if !u.outgrown {
		s := Sketch{exact}
		for _, m := range u.members {
			s = binary.LittleEndian.AppendUint32(s, uint32(m))
		}
		return s
	}
	s := Sketch{sparse}
	if u.neverExact {
		s[0] = neverExact
	}
	for i, word := range u.words {
		for register := i * wordRegisters; word != 0 && len(s) <= 1+maxSparseBytes; word >>= rankBits {
			s = appendSlots(s, register, int(word&rankMask))
			register++
		}
	}
	if len(s) <= 1+maxSparseBytes {
		return s
	}
	s = append(make(Sketch, 0, 1+denseBytes+2), dense)
	for _, word := range u.words {
		s = binary.LittleEndian.AppendUint64(s, word)[:len(s)+wordBytes]
	}
	return s
}
