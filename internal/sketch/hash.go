package sketch

import "encoding/binary"

// Hash is MurmurHash64A (Austin Appleby, public domain) with the seed that Redis uses.
func Hash(text []byte) uint64 {
	const (
		seed       = 0xadc83b19
		multiplier = 0xc6a4a7935bd1e995
		shift      = 47
	)
	hash := seed ^ uint64(len(text))*multiplier
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text) * multiplier
		hash = (hash ^ (word^word>>shift)*multiplier) * multiplier
	}
	if len(text) > 0 {
		for i, b := range text {
			hash ^= uint64(b) << (8 * i)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>shift) * multiplier
	return hash ^ hash>>shift
}
