package count

import (
	"bytes"
	"math"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// The outbox lists the keys whose totals a mirror has yet to take. A key enters
// in the same unit as the write to it, and leaves only on being shown the total
// that it has then, so no crash and no race can hide a change.

// A lane is one of a mirror's two lists.
type lane byte

const (
	// laneAll has every waiting key. Its value is 1 more than how far the count has moved.
	laneAll lane = 'a'
	// laneUrgent has those that have moved as far as the threshold.
	laneUrgent lane = 'u'
)

// pageSketchBytes bounds how long the sketches in a page of totals keep other ops waiting.
const pageSketchBytes = 512 << 10

// outboxName builds the name of a key's place in a lane, in s.name.
func (s *Step) outboxName(source *config.Source, l lane, key []byte) []byte {
	s.name = append(append(append(s.name[:0], byte(familyOutbox)), source.Name...), 0, byte(l))
	s.name = append(s.name, key[len(source.Prefix):]...)
	return s.name
}

// post puts a key that is about to be written in the outbox of each mirror that covers it.
func (s *Step) post(k *key) {
	for _, source := range k.rule.Sources {
		if source.Covers(k.text()) {
			s.postTo(source, k.text())
			s.noteBackedUp(source, k)
		}
	}
}

func (s *Step) postTo(source *config.Source, key []byte) {
	if name := s.outboxName(source, laneAll, key); len(s.cells.Get(name)) == 0 {
		s.putNumber(name, 1)
	}
}

// noteDistance counts a write that has just run against the thresholds of its key's mirrors.
func (s *Step) noteDistance(o *op.Op) {
	if !o.Changed || !o.Code.HasKey() {
		return
	}
	var moved int64
	switch {
	case o.Code == op.Insert || o.Code == op.Delete && o.Kind == op.MemberSet:
		moved = 1 // counting a sketch anew would cost more than the write
	case o.Code == op.Delete:
		moved = distance(o.Prior, 0)
	case o.Code == op.Add || o.Code == op.AddWithin || o.Code == op.Set || o.Code == op.View:
		moved = distance(o.Prior, o.Value)
	}
	for _, source := range o.Rule.Sources {
		otherField := o.Kind == op.Hash && string(o.Field) != source.Field
		if source.Threshold == 0 || moved == 0 || otherField || !source.Covers(o.Key) {
			continue
		}
		if before := numberIn(s.cells.Get(s.outboxName(source, laneAll, o.Key))) - 1; before < source.Threshold {
			after, _ := sum(before, moved)
			s.setDistance(source, o.Key, after)
		}
	}
}

func (s *Step) setDistance(source *config.Source, key []byte, moved int64) {
	stored, _ := sum(moved, 1)
	s.putNumber(s.outboxName(source, laneAll, key), stored)
	if source.Threshold > 0 && moved >= source.Threshold {
		s.cells.Put(s.outboxName(source, laneUrgent, key), present)
	}
}

func distance(a, b int64) int64 {
	return int64(min(uint64(max(a, b))-uint64(min(a, b)), math.MaxInt64))
}

func (s *Step) source(name []byte) (*config.Source, *op.Error) {
	for _, source := range s.config.Sources() {
		if source.Name == string(name) {
			return source, nil
		}
	}
	return nil, op.Errorf(op.Invalid, "there is no mirror %q", name)
}

// runMirror runs one of a mirror's own writes, none of which counts as a change to its key.
func (s *Step) runMirror(o *op.Op) *op.Error {
	source, err := s.source(o.Visitor)
	if err != nil {
		return err
	}
	if !source.Covers(o.Key) {
		return op.Errorf(op.Invalid, "%q is not a key of the mirror %q", o.Key, source.Name)
	}
	s.dependOnHolds()
	switch o.Code {
	case op.Repost:
		if s.postTo(source, o.Key); o.Flags.Has(op.Lower) {
			s.open(o.Key, o.Rule, true) // which notes an expiry that is due
			s.forgetExpiry(source, o.Key)
		}
	case op.Delivered:
		s.delivered(source, o)
	default:
		return s.cover(source, o)
	}
	return nil
}

func (s *Step) delivered(source *config.Source, o *op.Op) {
	if source.Threshold > 0 && len(s.cells.Get(s.outboxName(source, laneUrgent, o.Key))) > 0 {
		s.cells.Put(s.name, nil)
	}
	if total, _ := s.total(source, s.open(o.Key, o.Rule, false)); total.Value != o.Amount || total.Imported != o.Expected {
		s.setDistance(source, o.Key, distance(total.Value, o.Amount))
		return
	}
	s.cells.Put(s.outboxName(source, laneAll, o.Key), nil)
	o.Changed = true
}

// cover moves the baseline by as much as makes all that was imported equal to the op's Amount.
func (s *Step) cover(source *config.Source, o *op.Op) *op.Error {
	at := spotIn(source)
	k := s.open(o.Key, o.Rule, true)
	if err := k.expect(at.kind); err != nil {
		return err
	}
	if was := s.expiredAs(source, k); was != op.Any && was != at.kind {
		return op.Errorf(op.WrongKind, "%q held a %s, not a %s", o.Key, was, at.kind)
	}
	from := s.origin(k, at)
	baseline, fits := balance([4]int64{o.Amount, from.loadedFrom}, [3]int64{from.loadedTo})
	if !fits {
		return op.Errorf(op.Overflow, "the baseline of %q would overflow", o.Key)
	}
	err := s.setBaseline(k, &op.Op{
		Code: op.Baseline, Kind: at.kind, Flags: op.Lower, Key: o.Key, Field: at.name, Amount: baseline, Rule: o.Rule,
	})
	if err == nil {
		s.forgetExpiry(source, o.Key)
	}
	return err
}

func spotIn(source *config.Source) spot {
	if source.Field == "" {
		return spot{kind: op.Counter}
	}
	return spot{op.Hash, []byte(source.Field)}
}

// total returns what a mirror is to show for a key, and the size of the sketch that it had to count.
func (s *Step) total(source *config.Source, k *key) (total op.Total, sketchBytes int) {
	at := spotIn(source)
	var members []byte
	var union uint64 // the incarnation of a sketch or of visitors
	switch {
	case !k.exists():
	case at.isField() != (k.kind == op.Hash) || source.Visitors && k.kind != at.kind:
		total.Misfit = true
	case source.Visitors:
		if union = s.subject(k, at); union != 0 && k.rule.ExactVisitors {
			total.Value = firstVisits(s.cells.Get(s.datedName(union, childGaps, uint32(allTime))), 0)
		} else if union != 0 {
			members = s.cells.Get(s.datedName(union, childDaySketch, uint32(allTime)))
		}
	case k.kind == op.Sketch:
		members, union = s.sketchOf(k), k.incarnation
	case k.kind == op.MemberSet:
		total.Value, total.Imported = k.number, s.origin(k, at).baseline
	default:
		from := s.origin(k, at)
		total.Value, _ = s.read(k, at)
		total.Imported, _ = balance([4]int64{from.baseline, from.loadedTo}, [3]int64{from.loadedFrom})
	}
	if len(members) > 0 {
		total.Value, _ = sketch.Sketch(members).Count()
	}
	if s.isLoadedUnion(union) {
		total.Imported = total.Value // what was imported cannot be told from the rest
	}
	return total, len(members)
}

func (s *Step) outbox(o *op.Op) *op.Error {
	source, err := s.source(o.Visitor)
	if err != nil {
		return err
	}
	s.dependOnHolds()
	l := laneAll
	if o.Code == op.UrgentOutbox {
		l = laneUrgent
	}
	start := bytes.Clone(s.outboxName(source, l, []byte(source.Prefix)))
	keyOf := func(name []byte) []byte { return append([]byte(source.Prefix), name[len(start):]...) }
	from := start
	if source.Covers(o.Field) {
		from = bytes.Clone(s.outboxName(source, l, o.Field))
	}

	waiting, next := s.cells.Range(from, cell.PrefixEnd(start), pageSize(o))
	o.Value, o.Listing = s.number(adoptionsName), &op.Listing{Totals: make([]op.Total, 0, len(waiting))}
	budget := pageSketchBytes
	for _, c := range waiting {
		if budget <= 0 {
			next = c.Name
			break
		}
		text := keyOf(c.Name)
		k := s.open(text, s.config.Rule(text), false)
		total, cost := s.total(source, k)
		total.Key, total.Expired, budget = text, s.expiredAs(source, k) != op.Any, budget-cost
		total.SinceRestore = s.sinceRestore(source, total)
		o.Listing.Totals = append(o.Listing.Totals, total)
	}
	if next != nil {
		o.Listing.Next = keyOf(next)
	}
	return nil
}
