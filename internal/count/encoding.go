package count

import "encoding/binary"

// A reader takes apart a value that the step wrote. It checks nothing, which
// makes it small enough to inline; bytes from outside take a format.Reader.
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

// uvarint gives 0 if nothing is left.
func (r *reader) uvarint() (n uint64) {
	for i, b := range *r {
		if n |= uint64(b&0x7f) << (7 * i & 63); b < 0x80 {
			*r = (*r)[i+1:]
			break
		}
	}
	return n
}

func (r *reader) varint() int64 {
	zigzag := r.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *reader) text() []byte {
	length := r.uvarint()
	text := (*r)[:length:length]
	*r = (*r)[length:]
	return text
}

// bits is the reverse of format.Bits.
func (r *reader) bits(switches ...*bool) {
	packed := r.byte()
	for i, on := range switches {
		*on = packed>>i&1 != 0
	}
}

// A keeper copies many short texts for a result, in few allocations.
type keeper []byte

func (k *keeper) keep(text []byte) []byte {
	if len(text) >= cap(*k)-len(*k) {
		*k = make(keeper, 0, len(text)+min(max(2*cap(*k), 256), 64<<10))
	}
	*k = append(*k, text...)
	return (*k)[len(*k)-len(text) : len(*k) : len(*k)]
}
