package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/reckon/reckon/internal/format"
)

var errDamaged = fmt.Errorf("the record %w", format.ErrDamaged)

// A decoder takes apart bytes from another process.
type decoder struct{ format.Reader }

func decode(encoded []byte) *decoder { return &decoder{format.Reader{Rest: encoded}} }

func (d *decoder) err() error {
	if d.Failed() {
		return errDamaged
	}
	return nil
}

// end is err, but also fails if anything is left over.
func (d *decoder) end() error {
	if !d.Ended() {
		return errDamaged
	}
	return nil
}

// upTo reads a byte that stands for one of a few things.
func upTo[N ~uint8](d *decoder, last N) N {
	n := N(d.Byte())
	if n > last {
		d.Fail()
		return 0
	}
	return n
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func appendString(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func appendList[T any](dst []byte, items []T, each func([]byte, T) []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(items)))
	for _, item := range items {
		dst = each(dst, item)
	}
	return dst
}

// list grows with what is really there, whatever length is claimed.
func list[T any](d *decoder, each func() T) (items []T) {
	for n := d.Uvarint(); n > 0 && !d.Failed(); n-- {
		items = append(items, each())
	}
	return items
}
