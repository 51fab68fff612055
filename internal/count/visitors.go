package count

import (
	"encoding/binary"
	"slices"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

func (s *Step) visitors(k *key, o *op.Op) *op.Error {
	from, to := allTime, allTime
	if o.From != 0 {
		var err *op.Error
		if from, to, err = s.dates(o, "visitors", k.rule.KeepVisitors); err != nil {
			return err
		}
		to = min(to, s.lastDate())
	}
	switch subject := s.subject(k, spotOf(o)); {
	case subject == 0:
	case k.rule.ExactVisitors:
		for date := from; date <= to; date++ {
			o.Value += firstVisits(s.cells.Get(s.datedName(subject, childGaps, uint32(date))), date-from)
		}
	case from == to:
		o.Value, o.Estimated = s.countSketch(s.datedName(subject, childDaySketch, uint32(from)))
	case to < s.today():
		o.Value, o.Estimated = s.countPastDays(subject, from, to)
	default:
		s.gatherPastDays(subject, from, s.today()-1)
		s.gatherDays(subject, max(from, s.today()), to)
		o.Value, o.Estimated = s.gathered.Count()
	}
	s.endGathering()
	return nil
}

// Past days change only by a backfill, so what follows from their sketches is
// worth a memo, unless they are so small that reading them again is as quick.
const memoFromBytes = 8 << 10

// gatherDays gathers the sketches of some days, and returns their size.
func (s *Step) gatherDays(subject uint64, from, to config.Date) (size int) {
	for date := from; date <= to; date++ {
		day := s.cells.Get(s.datedName(subject, childDaySketch, uint32(date)))
		s.gathered.Add(day)
		size += len(day)
	}
	return size
}

func (s *Step) recallDays(sort memoSort, subject uint64, from, to config.Date) (memo []byte, ok bool) {
	s.name = binary.AppendUvarint(append(s.name[:0], byte(sort)), subject)
	s.name = binary.AppendVarint(binary.AppendVarint(s.name, int64(from)), int64(to))
	return s.memos().Recall(s.name)
}

// gatherPastDays begins a gathering.
func (s *Step) gatherPastDays(subject uint64, from, to config.Date) {
	if union, ok := s.recallDays(memoUnion, subject, from, to); ok {
		s.gathered.Add(union)
	} else if s.gatherDays(subject, from, to) >= memoFromBytes && from < to {
		s.memos().Remember(s.gathered.Sketch(), forever)
	}
}

func (s *Step) countPastDays(subject uint64, from, to config.Date) (visitors int64, estimated bool) {
	if estimate, ok := s.recallDays(memoEstimate, subject, from, to); ok {
		return numberIn(estimate), true
	}
	size := s.gatherDays(subject, from, to)
	if visitors, estimated = s.gathered.Count(); estimated && size >= memoFromBytes {
		s.memos().Remember(binary.AppendVarint(nil, visitors), forever)
	}
	return visitors, estimated
}

// Exact visitors are counted over a range without looking at any of them. Each
// day's cell says how many of its visitors had last come 1 day before, 2 days
// before and so on. A visitor is counted on their first day in the range: that
// is the one whose gap reaches back beyond the range's start.

// noGap is the gap of a visitor's first day.
const noGap config.Date = 0

// firstVisits sums those of a day's gaps that are longer than within.
func firstVisits(gaps reader, within config.Date) (visitors int64) {
	for len(gaps) > 0 {
		if gap, count := config.Date(gaps.uvarint()), gaps.varint(); gap == noGap || gap > within {
			visitors += count
		}
	}
	return visitors
}

// countGap adds delta to the visitors of a day who have a gap.
func (s *Step) countGap(subject uint64, date, gap config.Date, delta int64) {
	name := s.datedName(subject, childGaps, uint32(date))
	s.value = s.value[:0]
	for gaps := reader(s.cells.Get(name)); len(gaps) > 0; {
		if held, count := config.Date(gaps.uvarint()), gaps.varint(); held == gap {
			delta += count
		} else {
			s.value = binary.AppendVarint(binary.AppendUvarint(s.value, uint64(held)), count)
		}
	}
	if delta > 0 {
		s.value = binary.AppendVarint(binary.AppendUvarint(s.value, uint64(gap)), delta)
	}
	s.cells.Put(name, s.value)
}

// noteExactVisit records a visit on a date, of which nothing before oldest is kept.
// A visitor's cell is a zero byte and then their dates, each as the gap since the last.
func (s *Step) noteExactVisit(subject uint64, visitor *visitorID, date, oldest config.Date) {
	stored := reader(s.cells.Get(s.childName(subject, childVisitor, visitor[:])))
	isNew := len(stored) == 0
	if isNew {
		s.countGap(subject, allTime, noGap, +1)
	} else {
		stored.byte()
	}
	dates := make([]config.Date, 0, 128)
	for last := config.Date(0); len(stored) > 0; dates = append(dates, last) {
		last += config.Date(stored.uvarint())
	}

	at, known := slices.BinarySearch(dates, date)
	if !known && date >= oldest {
		gapTo := func(later config.Date) config.Date {
			if at == 0 {
				return noGap
			}
			return later - dates[at-1]
		}
		s.countGap(subject, date, gapTo(date), +1)
		if at < len(dates) { // a backfill, which shortens the gap of the next visit
			s.countGap(subject, dates[at], gapTo(dates[at]), -1)
			s.countGap(subject, dates[at], dates[at]-date, +1)
		}
		dates = slices.Insert(dates, at, date)
	} else if !isNew {
		return
	}

	// One date that is no longer kept stays, since the next one's gap runs from it.
	kept, _ := slices.BinarySearch(dates, oldest)
	s.value = append(s.value[:0], 0)
	last := config.Date(0)
	for _, d := range dates[max(kept-1, 0):] {
		s.value, last = binary.AppendUvarint(s.value, uint64(d-last)), d
	}
	s.cells.Put(s.childName(subject, childVisitor, visitor[:]), s.value)
}
