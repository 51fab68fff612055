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

// checkMove refuses to go from o.Prior to o.Value past a bound. A counter that
// is outside its bounds already, as after a change of rules, may move toward them.
func (b bounds) checkMove(o *op.Op) *op.Error {
	if o.Value < b.min && o.Value < o.Prior || o.Value > b.max && o.Value > o.Prior {
		return b.checkValue(o)
	}
	return nil
}

// checkValue refuses an o.Value outside the bounds.
func (b bounds) checkValue(o *op.Op) *op.Error {
	switch {
	case o.Value < b.min:
		return op.Errorf(op.OutOfBounds, "%s is %d, and %d would be below its min of %d", target(o), o.Prior, o.Value, b.min)
	case o.Value > b.max:
		return op.Errorf(op.OutOfBounds, "%s is %d, and %d would be above its max of %d", target(o), o.Prior, o.Value, b.max)
	}
	return nil
}
