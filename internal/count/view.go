package count

import (
	"encoding/binary"

	"github.com/reckon/reckon/internal/op"
)

func (s *Step) view(k *key, o *op.Op) *op.Error {
	if len(o.Visitor) == 0 {
		return s.add(k, o, 1)
	}
	at, when, window := spotOf(o), s.timeOf(o), k.rule.RepeatWindow.Milliseconds()
	var visitor visitorID
	if window > 0 || k.rule.ExactVisitors {
		visitor = visitorOf(o)
	}

	var err *op.Error
	repeat := window > 0 && s.viewedWithin(s.subject(k, at), &visitor, when, window)
	if repeat {
		err = s.planAdd(k, o, 0)
	} else {
		err = s.add(k, o, 1)
	}
	if err != nil {
		return err
	}
	subject := s.ensureSubject(k, at)
	if window > 0 && !repeat {
		s.value = binary.AppendVarint(binary.AppendVarint(s.value[:0], max(when, s.now)+window), when)
		s.cells.Put(s.viewName(subject, &visitor, when/window), s.value)
	}

	// A repeat is still a visit: it may be the visitor's first of a new day.
	date, oldest := s.hourOf(when).date, oldestKept(s.today(), k.rule.KeepVisitors)
	if k.rule.ExactVisitors {
		s.noteExactVisit(subject, &visitor, date, oldest)
		return nil
	}
	// All time holds whatever a day does, so it can change only if the day has.
	hash := sketchHash(o, o.Visitor)
	if date < oldest || s.addToSketch(s.datedName(subject, childDaySketch, uint32(date)), hash) {
		s.addToSketch(s.datedName(subject, childDaySketch, uint32(allTime)), hash)
	}
	return nil
}

// viewName builds, in s.name, the name of the cell for a visitor's counted view
// in one of the windows into which time is cut. There can be only one in each.
func (s *Step) viewName(subject uint64, visitor *visitorID, window int64) []byte {
	s.name = binary.AppendVarint(append(binary.AppendUvarint(s.lapsingName(lapsingView), subject), visitor[:]...), window)
	return s.name
}

// viewedWithin reports whether a view was counted less than a window before or
// after when. Looking both ways lets backfilled views arrive in any order.
func (s *Step) viewedWithin(subject uint64, visitor *visitorID, when, window int64) bool {
	if subject == 0 {
		return false
	}
	for _, step := range [...]int64{0, -1, +1} {
		if counted, live := s.unlapsed(s.cells.Get(s.viewName(subject, visitor, when/window+step))); live {
			if apart := counted.varint() - when; -window < apart && apart < window {
				return true
			}
		}
	}
	return false
}
