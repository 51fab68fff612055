package count

import (
	"encoding/binary"
	"iter"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

// A Fact is one small thing that is true of a key, or one hold, in terms that
// mean the same on any server: unlike a cell, it names no incarnation.
type Fact struct {
	Sort FactSort
	// Name is a field, a member, or the id of a request or a hold.
	Name []byte
	// When is a config.Date, or Unix milliseconds, as the sort says.
	When  int64
	Value int64
	// Baseline is the part of a number's Value that was imported, if Imported.
	Baseline int64
	Imported bool
	Bytes    []byte
}

// A FactSort says what a Fact's parts mean. The numbers travel in a cluster's log.
type FactSort byte

const (
	// NumberFact is the Value of a counter or a field.
	NumberFact FactSort = iota + 1
	// MemberFact is a member of a set.
	MemberFact
	// SketchFact is what a sketch key holds, in Bytes.
	SketchFact
	// DayFact is the Value that was added on the date When.
	DayFact
	// HourFact is the Value that was added in the hour from When.
	HourFact
	// VisitorSketchFact is the visitors of the date When, or with 0 of all time, in Bytes.
	VisitorSketchFact
	// VisitFact is an exact visitor's hash in Bytes, with a date or 0.
	VisitFact
	// VisitorFact is a VisitFact that also has the hash for a sketch, and so suits any rule.
	VisitorFact
	// ViewFact is a view at When, by the visitor in Bytes, which stops repeats until Value.
	ViewFact
	// RequestFact is the reply to a request with an id, in Bytes, which is kept until Value.
	RequestFact
	// RefusedHoldFact is the same for a hold that was refused.
	RefusedHoldFact
	// HoldFact is a DumpedHold in Bytes, which is kept until Value.
	HoldFact
)

// VisitBy returns the fact that a visitor came on a date, or with 0 at some time.
func VisitBy(visitor []byte, date int64) Fact {
	return Fact{Sort: VisitorFact, When: date, Bytes: digestOf(visitor)}
}

func digestOf(visitor []byte) []byte {
	view := op.Op{Code: op.View, Visitor: visitor}
	Digest(&view)
	return view.Visitor
}

// Append appends all of a fact but its Name, which an op carries as its Field.
func (f *Fact) Append(dst []byte) []byte {
	dst = append(dst, byte(f.Sort), format.Bits(f.Imported))
	for _, n := range [...]int64{f.When, f.Value, f.Baseline} {
		dst = binary.AppendVarint(dst, n)
	}
	return cell.AppendText(dst, f.Bytes)
}

func readFact(r *format.Reader, name []byte) Fact {
	return Fact{Name: name, Sort: FactSort(r.Byte()), Imported: r.Byte() != 0, When: r.Varint(), Value: r.Varint(), Baseline: r.Varint(), Bytes: r.Text()}
}

// A Piece is some of one key's facts, as Dump gives them. It is empty if there is no such key.
type Piece []byte

// tooLargeToList is the piece that DumpKeys gives for a key that takes a Dump of its own.
var tooLargeToList = Piece{byte(op.Any)}

// NeedsDump reports whether the piece only stands in for one.
func (p Piece) NeedsDump() bool { return len(p) == 1 }

// A Head is what a piece says of its whole key. Times are Unix milliseconds.
type Head struct {
	Kind op.Kind
	// ExpiresAt is 0 for never.
	ExpiresAt int64
	// HeldAt is when the piece was taken, if the key then had open holds; otherwise 0.
	HeldAt int64
}

func (h Head) append(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendVarint(append(dst, byte(h.Kind)), h.ExpiresAt), h.HeldAt)
}

func readHead(r *format.Reader) Head { return Head{op.Kind(r.Byte()), r.Varint(), r.Varint()} }

// Head returns the piece's head.
func (p Piece) Head() Head { return readHead(&format.Reader{Rest: p}) }

// Facts yields the piece's facts, which point into it.
func (p Piece) Facts() iter.Seq[Fact] {
	return func(yield func(Fact) bool) {
		r := format.Reader{Rest: p}
		for readHead(&r); len(r.Rest) > 0; {
			if !yield(readFact(&r, r.Text())) {
				return
			}
		}
	}
}

// A DumpedHold is a hold with all that a repeat of its request is answered from.
type DumpedHold struct {
	Fingerprint uint64
	State       op.HoldState
	// ExpiresAt is 0, and there are no changes, if a cancel came first.
	ExpiresAt int64
	Changes   []DumpedChange
}

// A DumpedChange is one change of a hold.
type DumpedChange struct {
	op.Change
	// Value is what the hold's reply gave.
	Value int64
	// Open says that the dumped number was still waiting for the hold to end.
	Open bool
}

// Encode returns the Bytes of a HoldFact.
func (h *DumpedHold) Encode() []byte {
	return h.append(nil, func(c *DumpedChange) uint64 { return uint64(format.Bits(c.Open)) })
}

// append writes a hold as its cell has it, after the deadline.
func (h *DumpedHold) append(dst []byte, incarnationOf func(*DumpedChange) uint64) []byte {
	dst = append(binary.LittleEndian.AppendUint64(dst, h.Fingerprint), byte(h.State))
	if len(h.Changes) > 0 {
		dst = binary.AppendVarint(dst, h.ExpiresAt)
	}
	for i := range h.Changes {
		c := &h.Changes[i]
		dst = binary.AppendVarint(owner{c.Key, spot{c.Kind, c.Field}}.append(dst), c.Delta)
		dst = binary.AppendVarint(binary.AppendUvarint(dst, incarnationOf(c)), c.Value)
	}
	return dst
}

// DecodeHold reads the Bytes of a HoldFact, and keeps pointing into them.
func DecodeHold(text []byte) (h DumpedHold, ok bool) {
	r := format.Reader{Rest: text}
	if h.Fingerprint, h.State = r.Uint64(), op.HoldState(r.Byte()); len(r.Rest) > 0 {
		h.ExpiresAt = r.Varint()
	}
	for len(r.Rest) > 0 && len(h.Changes) < op.MaxRequestOps {
		c := DumpedChange{Change: op.Change{Key: r.Text(), Kind: op.Kind(r.Byte()), Field: r.Text(), Delta: r.Varint()}}
		incarnation := r.Uvarint()
		c.Open, c.Value = h.State == op.Held && incarnation != 0 && incarnation != noIncarnation, r.Varint()
		h.Changes = append(h.Changes, c)
	}
	return h, r.Ended()
}
