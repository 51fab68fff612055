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
		d.rest, d.err = nil, errDamaged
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

func number[N int64 | uint64](d *decoder, read func([]byte) (N, int)) N {
	n, width := read(d.rest)
	if width <= 0 {
		d.rest, d.err = nil, errDamaged
		return 0
	}
	d.rest = d.rest[width:]
	return n
}
