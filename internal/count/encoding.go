package count

import "encoding/binary"

// A reader takes apart a value that the step wrote.
type reader []byte

func (r *reader) byte() byte {
	b := (*r)[0]
	*r = (*r)[1:]
	return b
}

func (r *reader) uint64() uint64 {
	n := binary.LittleEndian.Uint64(*r)
	*r = (*r)[8:]
	return n
}

func (r *reader) uvarint() uint64 {
	n, width := binary.Uvarint(*r)
	*r = (*r)[width:]
	return n
}

func (r *reader) varint() int64 {
	n, width := binary.Varint(*r)
	*r = (*r)[width:]
	return n
}

func (r *reader) text() []byte {
	length := r.uvarint()
	text := (*r)[:length:length]
	*r = (*r)[length:]
	return text
}

// bits packs switches into a byte, the first in the low bit.
func bits(switches ...bool) (packed byte) {
	for i, on := range switches {
		if on {
			packed |= 1 << i
		}
	}
	return packed
}

// unpack is the reverse of bits.
func unpack(packed byte, switches ...*bool) {
	for i, on := range switches {
		*on = packed>>i&1 != 0
	}
}
