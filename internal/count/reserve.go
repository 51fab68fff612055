package count

import (
	"math"

	"github.com/reckon/reckon/internal/op"
)

// A hold may later add to a counter in two ways: by confirming an increment,
// or by giving back a decrement. Either needs room below the counter's maximum,
// so both reserve it at the start, and the end of a hold has nothing to check.

func (s *Step) reservedName(k *key, at spot) []byte {
	return s.childName(k.incarnation, childReserved, at.name)
}

// reserved returns the most that open holds may add to a counter.
func (s *Step) reserved(k *key, at spot) int64 {
	if k.holds == 0 {
		return 0
	}
	return numberIn(s.cells.Get(s.reservedName(k, at)))
}

// refuseIfHeld refuses to overwrite, delete or expire what a hold is counting on.
func (s *Step) refuseIfHeld(k *key, at spot) *op.Error {
	switch {
	case k.holds == 0:
	case !at.isField():
		return op.Errorf(op.HasHolds, "%q has open holds; confirm or cancel them first, or add to it instead", k.text())
	case s.reserved(k, at) != 0:
		return op.Errorf(op.HasHolds, "field %q of %q has open holds; confirm or cancel them first, or add to it instead", at.name, k.text())
	}
	return nil
}

// reserve applies one change of a hold, and returns the incarnation of its key.
func (s *Step) reserve(o *op.Op, expiresAt int64) (incarnation uint64, err *op.Error) {
	if s.refusal != nil {
		return 0, s.refusal
	}
	k, at := s.open(o.Key, o.Rule, true), spotOf(o)
	if k.holds > 0 {
		s.dependOnHolds()
	}
	if err := k.expect(o.Kind); err != nil {
		return 0, err
	}
	if k.expiresAt != 0 && k.expiresAt <= expiresAt {
		return 0, op.Errorf(op.KeyExpires, "%q expires in %d ms, before the hold would; shorten the hold or extend the key", o.Key, k.expiresAt-s.now)
	}
	if err := s.planAdd(k, o, o.Amount); err != nil {
		return 0, err
	}
	reserved, fits := sum(s.reserved(k, at), magnitude(o.Amount))
	if !fits || o.Amount == math.MinInt64 {
		return 0, op.Errorf(op.Overflow, "the sum of the holds on %s would overflow", target(o))
	}
	if err := s.ensure(k, o.Kind); err != nil {
		return 0, err
	}
	incarnation = s.incarnate(k)
	k.holds++
	o.Value, o.Changed = min(o.Value, o.Prior), true
	s.storeHeld(k, at, change{o.Prior, o.Value, o.Found, s.now}, reserved)
	return incarnation, nil
}

// release ends one change of a hold.
func (s *Step) release(c op.Change, incarnation uint64, confirmed bool, endedAt int64) {
	k, at := s.open(c.Key, s.config.Rule(c.Key), true), spot{c.Kind, c.Field}
	// The key can have expired only if the node was stopped past both expiries.
	if k.incarnation != incarnation {
		return
	}
	before, found := s.read(k, at)
	after, reserved := before, s.reserved(k, at)-magnitude(c.Delta)
	if confirmed == (c.Delta > 0) {
		after += magnitude(c.Delta)
	}
	k.holds--
	s.storeHeld(k, at, change{before, after, found, endedAt}, reserved)
}

func (s *Step) storeHeld(k *key, at spot, c change, reserved int64) {
	s.putNumber(s.reservedName(k, at), reserved)
	if s.store(k, at, c); k.spilled {
		s.save(k)
	}
}

func magnitude(n int64) int64 { return max(n, -n) }
