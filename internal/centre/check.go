package centre

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
	"github.com/reckon/reckon/internal/wire"
)

// A front builds only ops that make sense, and the apply step relies on it.
// Here the caller has built them.

// A shape is the kinds and the flags that go with a code.
type shape struct {
	kinds []op.Kind
	flags op.Flags
}

const (
	bounds     = op.HasMin | op.HasMax
	expiries   = op.ExpiresIn | op.ExpiresAt | op.Persist | op.IfNoExpiry | op.IfExpiry | op.IfLater | op.IfSooner
	conditions = op.IfAbsent | op.IfPresent | op.IfEqual | op.IfNotEqual
)

var (
	anything    = []op.Kind{op.Any}
	numbers     = []op.Kind{op.Counter, op.Hash}
	anyNumbers  = []op.Kind{op.Any, op.Counter, op.Hash}
	collections = []op.Kind{op.Hash, op.MemberSet}
	entries     = []op.Kind{op.Any, op.Counter, op.Hash, op.MemberSet}
	sketches    = []op.Kind{op.Sketch}
)

// shapes has every code that wire.Carries.
var shapes = [256]shape{
	op.Add:       {numbers, bounds},
	op.AddWithin: {[]op.Kind{op.Counter}, bounds | op.Saturate | expiries},
	op.Set:       {anyNumbers, bounds | conditions | expiries | op.KeepExpiry},
	op.Delete:    {entries, 0},
	op.Expire:    {anything, expiries},
	op.Insert:    {[]op.Kind{op.MemberSet, op.Sketch}, op.Digested},
	op.View:      {numbers, op.Digested},
	op.Merge:     {sketches, 0},
	op.Reserve:   {numbers, bounds},
	op.Atomic:    {anything, 0},
	op.Hold:      {anything, 0},
	op.Confirm:   {anything, 0},
	op.Cancel:    {anything, 0},
	op.Get:       {entries, 0},
	op.Count:     {anything, op.WithMember},
	op.Size:      {collections, 0},
	op.List:      {collections, 0},
	op.Page:      {collections, 0},
	op.Inspect:   {anything, op.ExpiresAt | op.ExpiresIn},
	op.Mergeable: {anything, 0},
	op.Gather:    {sketches, 0},
	op.Union:     {sketches, 0},
	op.Registers: {sketches, 0},
	op.Visitors:  {numbers, 0},
	op.History:   {anyNumbers, 0},
	op.Scan:      {anything, 0},
	op.KeyCount:  {anything, 0},
	op.Top:       {anyNumbers, 0},
	op.GetHold:   {anything, 0},
	op.OpenHolds: {anything, 0},
}

// checkShape refuses an op that no front could have built, or that has one of some flags.
func checkShape(o *op.Op, banned op.Flags) *op.Error {
	s := &shapes[o.Code]
	switch {
	case !slices.Contains(s.kinds, o.Kind):
		return op.Errorf(op.Invalid, "a relay cannot send an op with the code %d for the kind %s", o.Code, o.Kind)
	case o.Flags&^(s.flags|op.Joined|op.Slotted) != 0 || o.Flags.Has(banned):
		return op.Errorf(op.Invalid, "an op with the code %d cannot have the flags %#x here", o.Code, uint32(o.Flags))
	case o.Flags.Has(op.Slotted) && (!takesSlot(o) || len(o.ID) < slotBytes): // an edge passes on those of its callers
		return op.Errorf(op.Invalid, "an op's slot is malformed")
	case len(o.Field) > 0 && o.Kind == op.Counter || len(o.Key) > 0 && o.Code.IsWrite() && !o.Code.HasKey():
		return op.Errorf(op.Invalid, "an op with the code %d has a key or a field that it cannot use", o.Code)
	case len(o.ID) > 0 && (o.Code == op.Reserve || !o.Code.IsWrite() && o.Code != op.GetHold):
		return op.Errorf(op.Invalid, "an op with the code %d takes no id", o.Code)
	case o.At < 0 || o.From < 0 || o.To < 0:
		return op.Errorf(op.Invalid, "an op has a time before 1970, or a date before the year 1")
	case o.Flags.Has(op.Digested) && !count.IsDigest(o):
		return op.Errorf(op.Invalid, "an op's digest is malformed")
	case o.Kind == op.Sketch && len(o.Visitor) > 0 && !sketch.Sketch(o.Visitor).Valid():
		return op.Errorf(op.Invalid, "an op's sketch is malformed")
	}
	return nil
}

func checkBatch(grant *access.Grant, record []byte) *op.Error {
	if len(record) > maxRecordBytes {
		return op.Errorf(op.TooLarge, "the batch is %d bytes long, and the limit is %d", len(record), maxRecordBytes)
	}
	batch, err := wire.DecodeBatch(record)
	if err != nil {
		return malformed(err)
	}
	if batch.Sequence < 1 || batch.Writer == (wire.WriterID{}) {
		return op.Errorf(op.Invalid, "the batch has no writer or no sequence number")
	}
	var o op.Op
	for entries := batch.Entries; len(entries) > 0; {
		if _, entries, err = wire.NextEntry(entries, &o); err != nil {
			return malformed(err)
		}
		if refusal := cmp.Or(checkShape(&o, op.Joined|bounds), o.Check(), grant.Check(&o)); refusal != nil {
			return refusal
		}
	}
	return nil
}

func checkProbe(o *op.Op) *op.Error {
	if !o.Code.HasKey() || len(o.ID) > 0 || o.Code == op.Gather {
		return op.Errorf(op.Invalid, "a read takes only ops on one key, with no id")
	}
	return cmp.Or(checkShape(o, op.Joined), o.Check())
}

// checkRun leaves the limits to the node, which refuses only the unit that is over one.
func checkRun(ops []op.Op) *op.Error {
	for i := range ops {
		o, later := &ops[i], ops[i+1:]
		if refusal := checkShape(o, op.Digested); refusal != nil {
			return refusal
		}
		switch {
		case o.Heads() < 0 || o.Heads() > len(later):
			return op.Errorf(op.Invalid, "op %d heads %d ops, and %d follow it", i, o.Heads(), len(later))
		case slices.ContainsFunc(later[:o.Heads()], func(part op.Op) bool { return !isPartOf(o, &part) }):
			return op.Errorf(op.Invalid, "op %d heads an op that cannot be part of it", i)
		case o.Code == op.Gather && (len(later) == 0 || !continuesGather(&later[0])):
			return op.Errorf(op.Invalid, "op %d gathers a sketch for no union or merge", i)
		}
	}
	return nil
}

func isPartOf(head, o *op.Op) bool {
	return o.Flags.Has(op.Joined) && o.Code.IsWrite() && o.Code.HasKey() && (o.Code == op.Reserve) == (head.Code == op.Hold)
}

func continuesGather(o *op.Op) bool {
	return o.Flags.Has(op.Joined) && (o.Code == op.Gather || o.Code == op.Union || o.Code == op.Merge)
}
