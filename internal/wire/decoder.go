package wire

import (
	"encoding/binary"
	"errors"
)

var errDamaged = errors.New("the record is damaged, or was not written by reckon")

// A decoder takes apart bytes from another process. After its first error it gives zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) bytes(length uint64) []byte {
	if length > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	taken := d.rest[:length:length]
	d.rest = d.rest[length:]
	return taken
}

func (d *decoder) byte() byte {
	if b := d.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) uvarint() uint64 { return number(d, binary.Uvarint) }

func (d *decoder) varint() int64 { return number(d, binary.Varint) }

func (d *decoder) text() []byte { return d.bytes(d.uvarint()) }

// count reads the length of a list, each of whose items takes at least a byte.
func (d *decoder) count() int {
	n := d.uvarint()
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

// upTo reads a byte that stands for one of a few things.
func upTo[N ~uint8](d *decoder, last N) N {
	n := N(d.byte())
	if n > last {
		d.fail()
		return 0
	}
	return n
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

func (d *decoder) bits(switches ...*bool) {
	packed := d.byte()
	for i, on := range switches {
		*on = packed>>i&1 != 0
	}
}

func (d *decoder) fail() { d.rest, d.err = nil, errDamaged }

// end returns the first error, or one if anything is left over.
func (d *decoder) end() error {
	if len(d.rest) > 0 {
		d.fail()
	}
	return d.err
}

func number[N int64 | uint64](d *decoder, read func([]byte) (N, int)) N {
	n, width := read(d.rest)
	if width <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[width:]
	return n
}
