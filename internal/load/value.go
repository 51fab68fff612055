package load

import (
	"encoding/binary"
	"encoding/hex"
)

const (
	uuidBytes = 36
	groups    = 997
)

// A value is the text for one of a template's gaps, set against the end of its array.
type value struct {
	text  [uuidBytes]byte
	start int
}

func (v *value) bytes() []byte { return v.text[v.start:] }

func (v *value) setDecimal(n uint64) {
	start := len(v.text) - 1
	for ; n >= 10; n /= 10 {
		v.text[start] = byte('0' + n%10)
		start--
	}
	v.text[start], v.start = byte('0'+n), start
}

func (v *value) setHex(n uint64) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], n)
	v.start = len(v.text) - hex.EncodedLen(len(raw))
	hex.Encode(v.text[v.start:], raw[:])
}

// setUUID writes 128 bits that look random and differ for each n.
func (v *value) setUUID(n uint64) {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], scramble(n))
	binary.BigEndian.PutUint64(raw[8:], scramble(^n))
	text, rest := v.text[:0], raw[:]
	for i, group := range [...]int{4, 2, 2, 2, 6} {
		if i > 0 {
			text = append(text, '-')
		}
		text, rest = hex.AppendEncode(text, rest[:group]), rest[group:]
	}
	v.start = 0
}

// setSlug writes sixteen letters that differ for each n, in words of varied length.
func (v *value) setSlug(n uint64) {
	const letters = "etaoinshrdlcumwf"
	v.start = len(v.text)
	for bits, left := scramble(n), 16; left > 0; bits, left = bits>>4, left-1 {
		v.start--
		v.text[v.start] = letters[bits&15]
		if bits&15 < 4 && left > 1 {
			v.start--
			v.text[v.start] = '-'
		}
	}
}

// scramble is one step of SplitMix64, which maps no two numbers to the same.
func scramble(n uint64) uint64 {
	n += 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
