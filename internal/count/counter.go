package count

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// read returns the number at a spot.
func (s *Step) read(k *key, at spot) (value int64, found bool) {
	if at.kind.IsCollection() {
		return s.entry(k, at.name)
	}
	return k.number, k.exists()
}

// A change is a number's move from one value to another.
type change struct {
	before, after int64
	existed       bool
	// at is when it happened, for history. It is 0 for a correction, which history leaves out.
	at int64
}

// noteChange keeps the ranks and the history in step with a change. The caller must save the key.
func (s *Step) noteChange(k *key, at spot, c change) {
	if !k.rule.KeepsDays() {
		return
	}
	s.moveRank(k.rule, owner{k.text(), at}, allTime, c)
	if c.at != 0 && c.after != c.before {
		s.addToHistory(k, at, c.at, c.after-c.before)
	}
}

// store changes a counter or a field of a key that exists, and saves the key.
func (s *Step) store(k *key, at spot, c change) {
	s.noteChange(k, at, c)
	if at.isField() {
		s.putEntry(k, at.name, c.after, c.existed)
	} else {
		k.number = c.after
		s.saveUnlessExpired(k)
	}
}

// write takes the op's counter from o.Prior to o.Value, given o.Found from read.
func (s *Step) write(k *key, o *op.Op, happenedAt int64) *op.Error {
	existed := o.Found && k.exists() // not if a Set has just removed a key of another kind
	if err := s.ensure(k, max(o.Kind, op.Counter)); err != nil {
		return err
	}
	if o.Flags.Has(op.ExpiresIn | op.ExpiresAt | op.Persist) {
		s.changeExpiry(k, o)
	}
	o.Changed = true
	s.store(k, spotOf(o), change{o.Prior, o.Value, existed, happenedAt})
	return nil
}

func (s *Step) add(k *key, o *op.Op, delta int64) *op.Error {
	if err := s.planAdd(k, o, delta); err != nil {
		return err
	}
	return s.write(k, o, s.timeOf(o))
}

// planAdd sets the op's result to that of adding delta, unless that is refused.
func (s *Step) planAdd(k *key, o *op.Op, delta int64) *op.Error {
	o.Prior, o.Found = s.read(k, spotOf(o))
	var fits bool
	if o.Value, fits = sum(o.Prior, delta); !fits {
		return op.Errorf(op.Overflow, "adding %d to %s, which is %d, would overflow", delta, target(o), o.Prior)
	}
	return boundsOf(o).checkMove(o, s.reserved(k, spotOf(o)))
}

// maxAhead allows for a client's clock or time zone being wrong, but not its year.
const maxAhead = 24 * time.Hour

// timeOf returns when what an op counts happened.
func (s *Step) timeOf(o *op.Op) int64 {
	if o.At != 0 {
		return o.At
	}
	return s.now
}

func (s *Step) addWithin(k *key, o *op.Op) *op.Error {
	o.Prior, o.Found = s.read(k, spotOf(o))
	own := bounds{math.MinInt64, math.MaxInt64}.tightened(o)
	wanted, fits := sum(o.Prior, o.Amount)
	o.Value = min(max(wanted, own.min), own.max)
	if (!fits || o.Value != wanted) && !o.Flags.Has(op.Saturate) {
		o.Value = o.Prior
		return nil
	}
	if applied := o.Value - o.Prior; (applied < 0) != (o.Value < o.Prior) {
		return op.Errorf(op.Overflow, "moving %s from %d to %d is a step that would overflow", target(o), o.Prior, o.Value)
	}
	if err := ruleBounds(o).checkMove(o, s.reserved(k, spotOf(o))); err != nil {
		return err
	}
	if k.holds > 0 && o.Flags.Has(op.ExpiresIn|op.ExpiresAt) {
		return s.refuseIfHeld(k, spot{})
	}
	return s.write(k, o, s.now)
}

func (s *Step) set(k *key, o *op.Op) *op.Error {
	replacing := o.Kind == op.Any && k.exists() && k.kind != op.Counter
	switch {
	case !replacing:
		o.Prior, o.Found = s.read(k, spotOf(o))
	case o.Flags.Has(op.IfEqual | op.IfNotEqual):
		return k.wrongKind(op.Counter)
	default:
		o.Found = true
	}
	equal := o.Found && o.Prior == o.Expected
	if o.Flags.Has(op.IfAbsent) && o.Found || o.Flags.Has(op.IfPresent) && !o.Found ||
		o.Flags.Has(op.IfEqual) && !equal || o.Flags.Has(op.IfNotEqual) && equal {
		o.Value = o.Prior
		return nil
	}
	o.Value = o.Amount
	if err := cmp.Or(s.refuseIfHeld(k, spotOf(o)), boundsOf(o).checkValue(o)); err != nil {
		return err
	}

	expiresAt := k.expiresAt
	if replacing {
		s.remove(k)
	}
	switch {
	case o.Kind.IsCollection():
	case o.Flags.Has(op.KeepExpiry):
		s.setExpiry(k, expiresAt)
	case !o.Flags.Has(op.ExpiresIn | op.ExpiresAt):
		s.setExpiry(k, 0)
	}
	return s.write(k, o, 0)
}

// sum returns a + b, or the end of int64 that it would pass.
func sum(a, b int64) (total int64, fits bool) {
	switch total = a + b; {
	case b > 0 && total < a:
		return math.MaxInt64, false
	case b < 0 && total > a:
		return math.MinInt64, false
	}
	return total, true
}

// target names the counter that an op is aimed at, for an error.
func target(o *op.Op) string {
	if o.Kind == op.Hash {
		return fmt.Sprintf("field %q of %q", o.Field, o.Key)
	}
	return fmt.Sprintf("%q", o.Key)
}
