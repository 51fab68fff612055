package sketch

import "encoding/binary"

// Tidy returns the one form that all sketches with the same members share.
func (s Sketch) Tidy() Sketch {
	var union Union
	union.Add(s)
	return union.Sketch()
}

// Valid reports whether bytes from outside are a sketch, with no room to spare, that is safe to use.
func (s Sketch) Valid() bool {
	if len(s) == 0 {
		return false
	}
	switch body := s[1:]; s[0] {
	case exact:
		members := 0
		for m := range s.members() {
			if members++; m.rank() == 0 || m.rank() > maxRank {
				return false
			}
		}
		return len(body) == 4*members && members <= ExactLimit
	case sparse, neverExact:
		return len(body) <= maxSparseBytes && len(body)%2 == 0 && validSlots(body)
	case dense:
		return len(body) == denseBytes && validRegisters(body)
	}
	return false
}

func validSlots(body []byte) bool {
	var ranks [registers]uint8
	for ; len(body) > 0; body = body[2:] {
		slot := binary.LittleEndian.Uint16(body)
		if ranks[slot>>2] += uint8(slot & 3); slot&3 == 0 || ranks[slot>>2] > maxRank {
			return false
		}
	}
	return true
}

func validRegisters(body []byte) bool {
	for register := range registers {
		if offset, shift := window(register); binary.LittleEndian.Uint16(body[offset:])>>shift&rankMask > maxRank {
			return false
		}
	}
	return true
}
