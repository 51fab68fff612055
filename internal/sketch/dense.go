package sketch

import "encoding/binary"

// A word holds 8 registers as the dense form packs them, in its low 48 bits.
const (
	wordRegisters = 8
	wordBytes     = wordRegisters * rankBits / 8
	wordMask      = 1<<(8*wordBytes) - 1
	// topBits is the top bit of each register in a word.
	topBits = wordMask / rankMask << (rankBits - 1)
)

// words is all the registers.
type words [registers / wordRegisters]uint64

// raiseAll takes the larger of each pair of registers, eight at a time.
func raiseAll(all *words, body *[denseBytes]byte) {
	// Taking four words a turn spares most bounds checks. Three are read from two
	// bytes early, or the last would run past the end.
	for i := range len(all) / 4 {
		four, packed := (*[4]uint64)(all[4*i:]), (*[4 * wordBytes]byte)(body[4*wordBytes*i:])
		four[0] = larger(four[0], binary.LittleEndian.Uint64(packed[:])&wordMask)
		four[1] = larger(four[1], binary.LittleEndian.Uint64(packed[wordBytes-2:])>>16)
		four[2] = larger(four[2], binary.LittleEndian.Uint64(packed[2*wordBytes-2:])>>16)
		four[3] = larger(four[3], binary.LittleEndian.Uint64(packed[3*wordBytes-2:])>>16)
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
