package count

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/op"
)

// A header is the cell that says what a key holds. A counter or a small
// collection is all in it, so that most ops touch one cell.
type header struct {
	kind op.Kind
	// expiresAt is when the key ends, or 0. The chore that removes it is filed
	// at sweepAt, which is never later: extending a key's life leaves the chore
	// where it is, and the chore moves itself when it comes due.
	expiresAt, sweepAt int64
	// incarnation files the key's other cells. It is 0 until there are some,
	// and is never used again, so they all end when the header does.
	incarnation uint64
	// holds is the number of changes that open holds have reserved on the key.
	holds uint64
	// isSubject says that the incarnation has visitors or history: see subject.go.
	isSubject bool
	// number is a counter's value, or a collection's size.
	number int64
	// inline is a collection's entries, unless they have spilled into cells of their own.
	inline  []byte
	spilled bool
}

// The first byte of a header is its kind and these.
const (
	kindMask       = 1<<3 - 1
	hasExpiry      = 1 << 3
	hasIncarnation = 1 << 4
	isSpilled      = 1 << 5
	hasHolds       = 1 << 6
	isSubject      = 1 << 7
)

func (h *header) exists() bool { return h.kind != op.Any }

func (h *header) expired(now int64) bool { return h.expiresAt != 0 && h.expiresAt <= now }

func (h *header) decode(value reader) {
	*h = header{}
	if len(value) == 0 {
		return
	}
	flags := value.byte()
	h.kind, h.spilled, h.isSubject = op.Kind(flags&kindMask), flags&isSpilled != 0, flags&isSubject != 0
	if flags&hasExpiry != 0 {
		h.sweepAt = value.varint()
		h.expiresAt = h.sweepAt + value.varint()
	}
	if flags&hasIncarnation != 0 {
		h.incarnation = value.uvarint()
	}
	if flags&hasHolds != 0 {
		h.holds = value.uvarint()
	}
	h.number = value.varint()
	h.inline = value
}

func (h *header) append(dst []byte) []byte {
	flags := len(dst)
	dst = append(dst, byte(h.kind))
	if h.expiresAt != 0 {
		dst[flags] |= hasExpiry
		dst = binary.AppendVarint(binary.AppendVarint(dst, h.sweepAt), h.expiresAt-h.sweepAt)
	}
	if h.incarnation != 0 {
		dst[flags] |= hasIncarnation
		dst = binary.AppendUvarint(dst, h.incarnation)
	}
	if h.holds != 0 {
		dst[flags] |= hasHolds
		dst = binary.AppendUvarint(dst, h.holds)
	}
	if h.isSubject {
		dst[flags] |= isSubject
	}
	if h.spilled {
		dst[flags] |= isSpilled
	}
	return append(binary.AppendVarint(dst, h.number), h.inline...)
}
