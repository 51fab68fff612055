package count

import "github.com/reckon/reckon/internal/op"

func (s *Step) expire(k *key, o *op.Op) *op.Error {
	if k.holds > 0 && !o.Flags.Has(op.Persist) {
		return s.refuseIfHeld(k, spot{})
	}
	if o.Found = k.exists(); o.Found && s.changeExpiry(k, o) {
		o.Changed = true
		s.saveUnlessExpired(k)
	}
	return nil
}

// changeExpiry follows an op's expiry flags, and reports whether their conditions held.
func (s *Step) changeExpiry(k *key, o *op.Op) bool {
	expires := k.expiresAt != 0
	if o.Flags.Has(op.Persist) {
		s.setExpiry(k, 0)
		return expires
	}
	at := o.Expiry
	if o.Flags.Has(op.ExpiresIn) {
		at, _ = sum(s.now, o.Expiry)
	}
	if o.Flags.Has(op.IfNoExpiry) && expires || o.Flags.Has(op.IfExpiry) && !expires ||
		o.Flags.Has(op.IfLater) && (!expires || at <= k.expiresAt) ||
		o.Flags.Has(op.IfSooner) && expires && at >= k.expiresAt {
		return false
	}
	s.setExpiry(k, max(at, 1)) // 0 would mean never
	return true
}

// setExpiry sets or, with 0, clears a key's expiry, and keeps its chore filed no later.
func (s *Step) setExpiry(k *key, at int64) {
	k.expiresAt = at
	if k.sweepAt != 0 && (at == 0 || at < k.sweepAt) {
		s.cells.Put(s.choreName(k.sweepAt, choreExpire, k.text()), nil)
		k.sweepAt = 0
	}
	if k.sweepAt == 0 && at > s.now {
		k.sweepAt = at
		s.noteExpiring(k)
		s.cells.Put(s.choreName(at, choreExpire, k.text()), present)
	}
}

func (s *Step) saveUnlessExpired(k *key) {
	if k.expired(s.now) {
		s.remove(k)
	} else {
		s.save(k)
	}
}

func (s *Step) inspect(k *key, o *op.Op) {
	o.Found, o.Holds = k.exists(), k.kind
	switch {
	case k.expiresAt == 0:
		o.Value = op.NoExpiry
	case o.Flags.Has(op.ExpiresAt):
		o.Value = k.expiresAt
	default:
		o.Value = k.expiresAt - s.now
	}
}
