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
	datesBit = 1 << 10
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
	if decide, _ = d.op(o); !o.Code.IsWrite() || !o.Code.HasKey() {
		d.Fail()
	}
	return decide, d.Rest, d.err()
}

// op also returns the bytes from the op's numbers on.
func (d *decoder) op(o *op.Op) (tag bool, numbers []byte) {
	*o = op.Op{Code: op.Code(d.Byte()), Kind: upTo(d, op.Sketch)}
	parts := uint16(d.Byte()) | uint16(d.Byte())<<8
	o.Flags, tag = op.Flags(d.Uvarint()), parts&tagBit != 0
	for _, text := range textsOf(o) {
		if parts&1 != 0 {
			*text = d.Text()
		}
		parts >>= 1
	}
	numbers = d.Rest
	for _, number := range numbersOf(o) {
		if parts&1 != 0 {
			*number = d.Varint()
		}
		parts >>= 1
	}
	if parts&1 != 0 {
		o.From, o.To = config.Date(d.Varint()), config.Date(d.Varint())
	}
	return tag, numbers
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
	var last op.Op
	d := decode(entries)
	decide, amount := d.op(&last)
	// Every time zone's hours begin on a whole minute.
	minute := time.Minute.Milliseconds()
	if decide || !summable(&last) || last.Kind != write.Kind || !bytes.Equal(last.Field, write.Field) ||
		last.At/minute != write.At/minute || (last.Amount < 0) != (write.Amount < 0) {
		return false
	}
	_, width := binary.Varint(amount)
	if sum := last.Amount + write.Amount; !putPadded(amount[:width], sum) {
		putPadded(amount[:width], 0)
		write.Amount = sum
		return false
	}
	return true
}

func summable(o *op.Op) bool {
	return o.Code == op.Add && len(o.ID) == 0 && o.Flags&^(op.Joined|localFlags) == 0 &&
		o.Amount != 0 && -maxSummed < o.Amount && o.Amount < maxSummed
}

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
