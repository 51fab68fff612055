package wire

import (
	"bytes"
	"encoding/binary"
	"time"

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

// maxSummed keeps a sum of adds far from the ends of int64.
const maxSummed = 1 << 48

// Sum folds a write into the first of some entries, which is the last one on
// its key, if both are plain adds that nothing can tell from their sum. An entry
// cannot grow, so one that is too narrow hands its amount over to the write
// instead, and is left adding 0. Sum reports whether the write is spent.
func Sum(entries []byte, write *op.Op) (spent bool) {
	if !summable(write) {
		return false
	}
	// Every add to a busy key comes here, so this reads only what a plain one has.
	d := decode(entries)
	code, kind, parts := op.Code(d.Byte()), op.Kind(d.Byte()), d.parts()
	if code != op.Add || kind != write.Kind || parts&^(fieldBit|atBit) != keyBit|amountBit || d.Uvarint() != 0 {
		return false
	}
	var field []byte
	if d.Text(); parts&fieldBit != 0 {
		field = d.Text()
	}
	amount, at := d.Rest, int64(0)
	last := d.Varint()
	if parts&atBit != 0 {
		at = d.Varint()
	}
	// Every time zone's hours begin on a whole minute.
	const minute = int64(time.Minute / time.Millisecond)
	if !smallSum(last) || !bytes.Equal(field, write.Field) || at/minute != write.At/minute || (last < 0) != (write.Amount < 0) {
		return false
	}
	_, width := binary.Varint(amount)
	if sum := last + write.Amount; !putPadded(amount[:width], sum) {
		putPadded(amount[:width], 0)
		write.Amount = sum
		return false
	}
	return true
}

func summable(o *op.Op) bool {
	return o.Code == op.Add && len(o.ID) == 0 && o.Flags&^(op.Joined|localFlags) == 0 && smallSum(o.Amount)
}

func smallSum(amount int64) bool { return amount != 0 && -maxSummed < amount && amount < maxSummed }

// putPadded fills dst with a varint, and reports whether that could be done.
func putPadded(dst []byte, n int64) bool {
	zigzag := uint64(n<<1) ^ uint64(n>>63)
	if zigzag>>(7*len(dst)) != 0 {
		return false
	}
	for i := range dst {
		dst[i], zigzag = byte(zigzag)|0x80, zigzag>>7
	}
	dst[len(dst)-1] &^= 0x80
	return true
}
