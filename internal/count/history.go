package count

import (
	"bytes"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// maxDaysAhead is how far past today a history may be filled with zeros.
const maxDaysAhead = 366

// daysLookedUp is the most days that are read one by one, which spares a range read its trip to the store.
const daysLookedUp = 62

// addToHistory adds to the totals of the day and the hour of a time, if they are still kept.
func (s *Step) addToHistory(k *key, at spot, when, delta int64) {
	today, h := s.today(), s.hourOf(when)
	if h.date < oldestKept(today, k.rule.KeepHistory) {
		return
	}
	subject := s.ensureSubject(k, at)
	before, after := s.addTo(s.datedName(subject, childDay, uint32(h.date)), delta)
	s.moveRank(k.rule, owner{k.text(), at}, h.date, change{before: before, after: after, existed: before != 0})
	if k.rule.History && h.date >= oldestKept(today, k.rule.KeepHours()) {
		s.addTo(s.datedName(subject, childHour, minuteOf(time.UnixMilli(h.start))), delta)
	}
}

func (s *Step) dayTotal(subject uint64, date config.Date) int64 {
	if subject == 0 {
		return 0
	}
	return numberIn(s.cells.Get(s.datedName(subject, childDay, uint32(date))))
}

// eachDated visits the cells of a sort from one date or minute up to but not including another.
func (s *Step) eachDated(subject uint64, sort childSort, from, to uint32, visit func(cell.Cell)) {
	if subject == 0 {
		return
	}
	first := bytes.Clone(s.datedName(subject, sort, from))
	s.each(first, bytes.Clone(s.datedName(subject, sort, to)), maxScan, func(c cell.Cell) bool {
		visit(c)
		return true
	})
}

func (s *Step) history(k *key, o *op.Op) *op.Error {
	if !k.rule.History {
		return notKept(fmt.Sprintf("no history is kept for %q", o.Key), likelyPrefix(k), k.rule, "history")
	}
	if o.Kind == op.Any && k.kind != op.MemberSet {
		if err := k.expect(op.Counter); err != nil {
			return err
		}
	}
	what, keptDays := "history", k.rule.KeepHistory
	if o.Amount == op.StepHour {
		what, keptDays = "hourly history", k.rule.KeepHours()
	}
	from, to, err := s.dates(o, what, keptDays)
	if err != nil {
		return err
	}
	if to > s.today()+maxDaysAhead {
		return op.Errorf(op.TooLarge, "%s is more than the limit of %d days ahead", to, maxDaysAhead)
	}

	subject := s.subject(k, spotOf(o))
	if o.Amount == op.StepHour {
		o.Listing = &op.Listing{Points: s.hourPoints(subject, from, to)}
	} else {
		o.Listing = &op.Listing{Points: s.dayPoints(subject, from, to)}
	}
	return s.countListed(o, int64(len(o.Listing.Points)))
}

func (s *Step) dayPoints(subject uint64, from, to config.Date) []op.Point {
	points := make([]op.Point, to-from+1)
	for i := range points {
		points[i].Start = s.config.Calendar.Start(from + config.Date(i))
	}
	if len(points) <= daysLookedUp {
		for i := range points {
			points[i].Value = s.dayTotal(subject, from+config.Date(i))
		}
		return points
	}
	s.eachDated(subject, childDay, uint32(from), uint32(to+1), func(c cell.Cell) {
		points[config.Date(dateIn(c.Name))-from].Value = numberIn(c.Value)
	})
	return points
}

func (s *Step) hourPoints(subject uint64, from, to config.Date) []op.Point {
	calendar := s.config.Calendar
	start, end := calendar.Start(from), calendar.Start(to+1)
	var totals []cell.Cell
	s.eachDated(subject, childHour, minuteOf(start), minuteOf(end), func(c cell.Cell) { totals = append(totals, c) })
	if s.cells.Missing() || !start.Before(end) { // or the zone skipped this date
		return nil
	}
	points := make([]op.Point, 0, 24*(to-from+1)+1)
	for h := calendar.Hour(start); h.Date <= to; h = calendar.Hour(h.End) {
		// An hour counted under another time zone may start between two points.
		p := op.Point{Start: h.Start}
		for ; len(totals) > 0 && dateIn(totals[0].Name) < minuteOf(h.End); totals = totals[1:] {
			p.Value, _ = sum(p.Value, numberIn(totals[0].Value))
		}
		points = append(points, p)
	}
	return points
}

// likelyPrefix guesses the prefix that a user would write a rule for.
func likelyPrefix(k *key) []byte {
	if k.rule.Prefix != "" {
		return []byte(k.rule.Prefix)
	}
	return k.text()[:bytes.IndexAny(k.text(), ":/")+1]
}
