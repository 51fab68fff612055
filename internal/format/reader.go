package format

import "encoding/binary"

// A Reader takes apart bytes that came from outside, and keeps pointing into
// them. Past a fault it gives zeros, so a caller checks once, at the end.
type Reader struct {
	// Rest is what has yet to be read.
	Rest   []byte
	failed bool
}

// Fail is for a fault that the caller has found.
func (r *Reader) Fail() { r.Rest, r.failed = nil, true }

// Failed reports whether there has been a fault.
func (r *Reader) Failed() bool { return r.failed }

// Ended reports whether all has been read, without a fault.
func (r *Reader) Ended() bool { return !r.failed && len(r.Rest) == 0 }

// Bytes reads so many bytes.
func (r *Reader) Bytes(length uint64) []byte {
	if length > uint64(len(r.Rest)) {
		r.Fail()
		return nil
	}
	taken := r.Rest[:length:length]
	r.Rest = r.Rest[length:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint64 reads 8 bytes, the lowest first.
func (r *Reader) Uint64() uint64 {
	if b := r.Bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads what binary.AppendUvarint wrote.
func (r *Reader) Uvarint() uint64 {
	n, width := binary.Uvarint(r.Rest)
	if width <= 0 {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[width:]
	return n
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Text reads bytes that follow their length.
func (r *Reader) Text() []byte { return r.Bytes(r.Uvarint()) }

// Bits is the reverse of the function Bits.
func (r *Reader) Bits(switches ...*bool) {
	packed := r.Byte()
	for i, on := range switches {
		*on = packed>>i&1 != 0
	}
}

// Bits packs switches into a byte, the first in the low bit.
func Bits(switches ...bool) (packed byte) {
	for i, on := range switches {
		if on {
			packed |= 1 << i
		}
	}
	return packed
}
