package wire

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// An entry is a code, a kind, a word with a bit for each part that follows, the
// flags, and those parts. Most ops have only a key and an amount.
const (
	keyBit    = 1 << 0
	fieldBit  = 1 << 1
	amountBit = 1 << 4
	atBit     = 1 << 5
	datesBit  = 1 << 10
	// tagBit is for whatever holds the entry to give a meaning.
	tagBit = 1 << 15
)

// localFlags mean something only to the relay that an op is given to.
const localFlags = op.Lenient | op.Accepted | op.Blind | op.Aged

func textsOf(o *op.Op) [4]*[]byte { return [...]*[]byte{&o.Key, &o.Field, &o.ID, &o.Visitor} }

func numbersOf(o *op.Op) [6]*int64 {
	return [...]*int64{&o.Amount, &o.At, &o.Expiry, &o.Expected, &o.Min, &o.Max}
}

// AppendEntry appends a write. With decide, its result is to be among the batch's decisions.
func AppendEntry(dst []byte, o *op.Op, decide bool) []byte {
	return appendOp(dst, o, op.Joined|localFlags, decide)
}

func appendOp(dst []byte, o *op.Op, without op.Flags, tag bool) []byte {
	dst = append(dst, byte(o.Code), byte(o.Kind), 0, 0)
	partsAt, parts, next := len(dst)-2, uint16(format.Bits(tag))*tagBit, uint16(1)
	dst = binary.AppendUvarint(dst, uint64(o.Flags&^without))
	for _, text := range textsOf(o) {
		if len(*text) > 0 {
			dst, parts = cell.AppendText(dst, *text), parts|next
		}
		next <<= 1
	}
	for _, number := range numbersOf(o) {
		if *number != 0 {
			dst, parts = binary.AppendVarint(dst, *number), parts|next
		}
		next <<= 1
	}
	if o.From != 0 || o.To != 0 {
		dst, parts = binary.AppendVarint(binary.AppendVarint(dst, int64(o.From)), int64(o.To)), parts|datesBit
	}
	binary.LittleEndian.PutUint16(dst[partsAt:], parts)
	return dst
}

// NextEntry reads the first of some entries into o, which keeps pointing into them.
func NextEntry(entries []byte, o *op.Op) (decide bool, rest []byte, err error) {
	d := decode(entries)
	if decide = d.op(o); !o.Code.IsWrite() || !o.Code.HasKey() {
		d.Fail()
	}
	return decide, d.Rest, d.err()
}

func (d *decoder) parts() uint16 { return uint16(d.Byte()) | uint16(d.Byte())<<8 }

func (d *decoder) op(o *op.Op) (tag bool) {
	*o = op.Op{}
	o.Code, o.Kind = op.Code(d.Byte()), upTo(d, op.Sketch)
	parts := d.parts()
	o.Flags, tag = op.Flags(d.Uvarint()), parts&tagBit != 0
	if parts&^tagBit == keyBit|amountBit {
		o.Key, o.Amount = d.Text(), d.Varint()
		return tag
	}
	for _, text := range textsOf(o) {
		if parts&1 != 0 {
			*text = d.Text()
		}
		parts >>= 1
	}
	for _, number := range numbersOf(o) {
		if parts&1 != 0 {
			*number = d.Varint()
		}
		parts >>= 1
	}
	if parts&1 != 0 {
		o.From, o.To = config.Date(d.Varint()), config.Date(d.Varint())
	}
	return tag
}
