package count

import (
	"math"
	"slices"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

const (
	// lastMillis and lastDate are the end of the year 9999.
	lastMillis = 253_402_300_799_999
	lastDate   = 3_652_059
	// maxReplyBytes is room for a refusal that quotes the longest key and field.
	maxReplyBytes = 8 << 10
)

// FactOf returns the fact that a Load or a LoadMemory carries. It refuses any
// that, once stored, the step could not read as one of its own.
func FactOf(o *op.Op) (Fact, *op.Error) {
	r := format.Reader{Rest: o.Visitor}
	f := readFact(&r, o.Field)
	switch {
	case !r.Ended() || o.Kind > op.Sketch:
		return f, op.Errorf(op.Invalid, "the row is damaged")
	case !f.suits(o):
		return f, op.Errorf(op.Invalid, "a key of the kind %s cannot hold what the row has", o.Kind)
	case f.When < 0 && f.Sort != ViewFact || f.When > lastMillis || f.isDated() && f.When > lastDate:
		return f, op.Errorf(op.Invalid, "the row's time is out of range")
	case !f.isWellFormed(o):
		return f, op.Errorf(op.Invalid, "the row's %s is damaged", f.content())
	}
	return f, nil
}

func (f *Fact) isDated() bool {
	return f.Sort == DayFact || f.Sort == VisitorSketchFact || f.Sort == VisitFact || f.Sort == VisitorFact
}

func (f *Fact) suits(o *op.Op) bool {
	isNumber := o.Kind == op.Hash || o.Kind == op.Counter && len(f.Name) == 0
	switch f.Sort {
	case RequestFact:
		return o.Kind == op.Any
	case RefusedHoldFact, HoldFact:
		return o.Kind == op.Any && !o.Code.HasKey()
	case MemberFact:
		return o.Kind == op.MemberSet && o.Code.HasKey()
	case SketchFact:
		return o.Kind == op.Sketch && o.Code.HasKey()
	case DayFact, HourFact:
		return (isNumber || o.Kind == op.MemberSet && len(f.Name) == 0) && o.Code.HasKey()
	case NumberFact, VisitorSketchFact, VisitFact, VisitorFact, ViewFact:
		return isNumber && o.Code.HasKey()
	}
	return false
}

func (f *Fact) content() string {
	switch f.Sort {
	case SketchFact, VisitorSketchFact:
		return "sketch"
	case RequestFact, RefusedHoldFact:
		return "id or reply"
	case HoldFact:
		return "hold"
	case NumberFact, MemberFact, DayFact, HourFact:
		return "number or date"
	default:
		return "visitor"
	}
}

func (f *Fact) isWellFormed(o *op.Op) bool {
	isID := len(f.Name) > 0 && len(f.Name) <= op.MaxIDBytes
	switch f.Sort {
	case SketchFact, VisitorSketchFact:
		return sketch.Sketch(f.Bytes).Valid()
	case VisitFact, ViewFact:
		return len(f.Bytes) == len(visitorID{})
	case VisitorFact:
		return len(f.Bytes) == hashBytes+len(visitorID{})
	case RequestFact:
		return isID && isReply(f.Bytes) && (!o.Code.HasKey() || len(f.Bytes) <= maxReplyBytes)
	case RefusedHoldFact:
		return isID && isReply(f.Bytes) && f.Bytes[fingerprintBytes] == memoryOfRefusal
	case HoldFact:
		h, ok := DecodeHold(f.Bytes)
		return isID && ok && h.isWellFormed()
	default:
		return len(f.Bytes) == 0 && (f.Imported || f.Baseline == 0) && (f.Sort != DayFact || f.When > 0)
	}
}

// isReply follows what remember and rememberRefusal write.
func isReply(memory []byte) bool {
	r := format.Reader{Rest: memory}
	r.Uint64()
	switch r.Byte() {
	case memoryOfResults:
		for len(r.Rest) > 0 {
			_, _, _ = r.Byte(), r.Varint(), r.Varint()
		}
		return r.Ended()
	case memoryOfRefusal:
		if r.Uvarint(); r.Byte()&1 != 0 {
			_, _, _, _ = r.Varint(), r.Varint(), r.Varint(), r.Varint()
			return r.Ended()
		}
		holds, reason, _ := op.Kind(r.Byte()), op.Reason(r.Text()), r.Text()
		return r.Ended() && holds <= op.Sketch && slices.Contains(rememberedReasons, reason)
	}
	return false
}

var rememberedReasons = []op.Reason{
	op.Invalid, op.TooLarge, op.WrongKind, op.Overflow, op.OutOfBounds, op.TooManyKeys, op.HasHolds, op.KeyExpires, op.IDReused,
}

func (h *DumpedHold) isWellFormed() bool {
	if len(h.Changes) == 0 {
		return h.State == op.Cancelled
	}
	return h.State >= op.Held && h.State <= op.Expired && h.ExpiresAt > 0 && h.ExpiresAt <= lastMillis &&
		!slices.ContainsFunc(h.Changes, func(c DumpedChange) bool {
			reserve := c.reserve()
			return reserve.Check() != nil || c.Delta == math.MinInt64 || c.Kind != op.Hash && (c.Kind != op.Counter || len(c.Field) > 0)
		})
}

func (c *DumpedChange) reserve() op.Op {
	return op.Op{Code: op.Reserve, Kind: c.Kind, Key: c.Key, Field: c.Field, Amount: c.Delta}
}
