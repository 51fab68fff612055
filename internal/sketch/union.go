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
	words    *words
	// neverExact says that one of the sketches had that form.
	neverExact bool
}

// Reset empties the union and keeps its memory.
func (u *Union) Reset() { u.members, u.outgrown, u.neverExact = u.members[:0], false, false }

// Empty reports whether no member has been added.
func (u *Union) Empty() bool { return !u.outgrown && len(u.members) == 0 }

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
		raiseAll(u.words, (*[denseBytes]byte)(s[1:]))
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
		u.words = new(words)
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
