package count

import "github.com/reckon/reckon/internal/op"

// bounds are the least and the most that a counter may be.
type bounds struct{ min, max int64 }

func ruleBounds(o *op.Op) bounds { return bounds{o.Rule.Min, o.Rule.Max} }

func boundsOf(o *op.Op) bounds { return ruleBounds(o).tightened(o) }

// tightened narrows b by the op's own bounds, which can never widen it.
func (b bounds) tightened(o *op.Op) bounds {
	if o.Flags.Has(op.HasMin) {
		b.min = max(b.min, o.Min)
	}
	if o.Flags.Has(op.HasMax) {
		b.max = min(b.max, o.Max)
	}
	return b
}

// checkMove refuses to go from o.Prior to o.Value past a bound, or up into
// the room that holds have reserved. A counter that is outside its bounds
// already, as after a change of rules, may move toward them.
func (b bounds) checkMove(o *op.Op, reserved int64) *op.Error {
	if o.Value <= o.Prior {
		if o.Value < b.min && o.Value < o.Prior {
			return breach(o, op.Breach{Bound: b.min})
		}
		return nil
	}
	highest, fits := sum(o.Value, reserved)
	switch {
	case highest > b.max:
		return breach(o, op.Breach{IsMax: true, Bound: b.max, Reserved: reserved})
	case !fits:
		return op.Errorf(op.Overflow, "%s is %d, and %d with the %d that holds have reserved would overflow", target(o), o.Prior, o.Value, reserved)
	}
	return nil
}

// checkValue refuses an o.Value outside the bounds.
func (b bounds) checkValue(o *op.Op) *op.Error {
	switch {
	case o.Value < b.min:
		return breach(o, op.Breach{Bound: b.min})
	case o.Value > b.max:
		return breach(o, op.Breach{IsMax: true, Bound: b.max})
	}
	return nil
}

// breach reports that an op would cross a bound on its way from o.Prior to o.Value.
func breach(o *op.Op, b op.Breach) *op.Error {
	b.Value, b.Wanted = o.Prior, o.Value
	return breachBy(o, b)
}

func breachBy(o *op.Op, b op.Breach) *op.Error {
	b.Key, b.Field, b.IsField = string(o.Key), string(o.Field), o.Kind == op.Hash
	return b.Refusal()
}
