package count

import (
	"fmt"
	"math"

	"github.com/reckon/reckon/internal/op"
)

// read returns the number that an op is aimed at: the key's own, or an entry's.
func (s *Step) read(k *key, o *op.Op) (value int64, found bool) {
	if o.Kind.IsCollection() {
		return s.entry(k, o.Field)
	}
	return k.number, k.exists()
}

// write stores o.Value where the op is aimed, given o.Found from read.
func (s *Step) write(k *key, o *op.Op) *op.Error {
	if err := s.ensure(k, max(o.Kind, op.Counter)); err != nil {
		return err
	}
	o.Changed = true
	if o.Kind.IsCollection() {
		s.putEntry(k, o.Field, o.Value, o.Found)
		return nil
	}
	k.number = o.Value
	if o.Flags.Has(op.ExpiresIn | op.ExpiresAt | op.Persist) {
		s.changeExpiry(k, o)
	}
	s.saveUnlessExpired(k)
	return nil
}

func (s *Step) add(k *key, o *op.Op) *op.Error {
	o.Prior, o.Found = s.read(k, o)
	var fits bool
	if o.Value, fits = sum(o.Prior, o.Amount); !fits {
		return op.Errorf(op.Overflow, "adding %d to %s, which is %d, would overflow", o.Amount, target(o), o.Prior)
	}
	if err := boundsOf(o).checkMove(o); err != nil {
		return err
	}
	return s.write(k, o)
}

func (s *Step) addWithin(k *key, o *op.Op) *op.Error {
	o.Prior, o.Found = s.read(k, o)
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
	if err := ruleBounds(o).checkMove(o); err != nil {
		return err
	}
	return s.write(k, o)
}

func (s *Step) set(k *key, o *op.Op) *op.Error {
	replacing := o.Kind == op.Any && k.exists() && k.kind != op.Counter
	switch {
	case !replacing:
		o.Prior, o.Found = s.read(k, o)
	case o.Flags.Has(op.IfEqual | op.IfNotEqual):
		return op.Errorf(op.WrongKind, "%q holds a %s, not a counter", o.Key, k.kind)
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
	if err := boundsOf(o).checkValue(o); err != nil {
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
	return s.write(k, o)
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
