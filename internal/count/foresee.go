package count

import "github.com/reckon/reckon/internal/op"

// MayReadChildren reports whether Foresee could have anything to say of an op.
func MayReadChildren(o *op.Op) bool {
	if len(o.ID) > 0 {
		return true
	}
	if o.Code == op.View {
		return len(o.Visitor) > 0 && !o.Rule.ExactVisitors
	}
	return o.Kind == op.Sketch || o.Kind == op.MemberSet && len(o.Field) > 0
}

// Foresee names the cells that an op is likely to read besides its key's header,
// given that header's value, so that those of many ops can be fetched together.
// It is only a hint: no result depends on it.
func (s *Step) Foresee(o *op.Op, headerValue []byte, expect func(name []byte)) {
	if hasRequestID(o) || o.Code == op.Hold {
		expect(s.memoryName(o))
	}
	var h header
	switch h.decode(headerValue); {
	case h.kind == op.Sketch:
		expect(s.childName(h.incarnation, childSketch, nil))
	case h.spilled:
		expect(s.childName(h.incarnation, childEntry, o.Field))
	case h.isSubject && o.Code == op.View:
		expect(s.datedName(h.incarnation, childDaySketch, uint32(s.hour.date)))
		expect(s.datedName(h.incarnation, childDaySketch, uint32(allTime)))
	}
}
