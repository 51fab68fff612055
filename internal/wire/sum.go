package wire

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/reckon/reckon/internal/op"
)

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
