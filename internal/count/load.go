package count

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// Loading a fact twice changes nothing. Members and visitors are unions, and a
// total remembers how much of it was loaded, so that a later load replaces that part.

// runImport runs a Baseline or a Load, for real or as a try.
func (s *Step) runImport(k *key, o *op.Op) *op.Error {
	if !o.Code.IsWrite() {
		defer s.cells.Discard()
	}
	if o.Kind > op.Sketch {
		return op.Errorf(op.Invalid, "there is no kind %d", o.Kind)
	}
	if o.Code == op.Load || o.Code == op.TryLoad {
		return s.load(k, o)
	}
	if o.Found = s.spares(k, o); o.Found {
		return nil
	}
	if o.Flags.Has(op.IfAbsent) && !k.exists() {
		defer s.noteLoader(k, o)
	}
	if err := k.expect(o.Kind); err != nil {
		return err
	}
	return s.setBaseline(k, o)
}

func (s *Step) load(k *key, o *op.Op) *op.Error {
	f, err := FactOf(o)
	switch {
	case err != nil:
		return err
	case f.Sort == RequestFact:
		s.loadReply(o, &f)
		return nil
	case s.comesTooLate(o):
		return nil
	case s.spares(k, o):
		o.Found = true
		return nil
	case o.Flags.Has(op.IfAbsent) && !k.exists():
		defer s.noteLoader(k, o)
	}
	if err := k.expect(o.Kind); err != nil {
		return err
	}
	switch f.Sort {
	case NumberFact:
		return s.loadNumber(k, o, &f)
	case MemberFact:
		return s.loadMember(k, o)
	case SketchFact:
		return s.loadSketch(k, o, &f)
	default:
		return s.loadIntoSubject(k, o, &f)
	}
}

// spares reports whether a load with IfAbsent is to leave a key alone.
func (s *Step) spares(k *key, o *op.Op) bool {
	return o.Flags.Has(op.IfAbsent) && k.exists() &&
		(k.incarnation == 0 || numberIn(s.cells.Get(s.childName(k.incarnation, childLoadedBy, nil))) != o.Expected)
}

// noteLoader lets the rest of an export's facts into a key that it has just made.
func (s *Step) noteLoader(k *key, o *op.Op) {
	if k.exists() {
		s.putNumber(s.childName(s.incarnate(k), childLoadedBy, nil), o.Expected)
		s.save(k)
	}
}

func (s *Step) loadNumber(k *key, o *op.Op, f *Fact) *op.Error {
	was := s.origin(k, spotOf(o))
	wanted := was
	wanted.loaded, wanted.loadedFrom, wanted.loadedTo = true, f.Baseline, f.Value
	if f.Imported {
		wanted.imported, wanted.baseline = true, f.Baseline
	}
	err := s.rebase(k, o, was, wanted, was.loaded || was.imported && f.Imported)
	o.Found = !o.Changed && wanted != was
	return err
}

func (s *Step) loadSketch(k *key, o *op.Op, f *Fact) *op.Error {
	merged, grew := s.unite(s.sketchOf(k), f.Bytes)
	if !grew && k.exists() {
		s.noteLoadedUnion(k.incarnation)
		return nil
	}
	if err := s.bringIn(k, o); err != nil {
		return err
	}
	s.cells.Put(s.childName(s.incarnate(k), childSketch, nil), merged)
	s.noteLoadedUnion(k.incarnation)
	s.save(k)
	o.Changed = true
	return nil
}

func (s *Step) noteLoadedUnion(incarnation uint64) {
	if !s.isLoadedUnion(incarnation) {
		s.cells.Put(s.childName(incarnation, childLoadedUnion, nil), present)
	}
}

func (s *Step) isLoadedUnion(incarnation uint64) bool {
	return incarnation != 0 && len(s.cells.Get(s.childName(incarnation, childLoadedUnion, nil))) > 0
}

func (s *Step) unite(stored, added sketch.Sketch) (merged sketch.Sketch, grew bool) {
	defer s.endGathering()
	s.gathered.Add(stored)
	before := s.gathered.Sketch()
	s.gathered.Add(added)
	merged = s.gathered.Sketch()
	return merged, !bytes.Equal(merged, before)
}

// loadIntoSubject loads history or visitors. Their counter starts at 0 if it has yet to come.
func (s *Step) loadIntoSubject(k *key, o *op.Op, f *Fact) *op.Error {
	if err := s.checkKept(k, f); err != nil {
		return err
	}
	at := spotOf(o)
	if o.Kind == op.MemberSet && !k.exists() {
		return nil
	}
	if _, found := s.read(k, at); !found && o.Kind != op.MemberSet {
		if err := s.bringIn(k, o); err != nil {
			return err
		}
		s.store(k, at, change{})
		o.Changed = true
	}
	subject := s.ensureSubject(k, at)
	var changed bool
	switch f.Sort {
	case DayFact, HourFact:
		changed = s.keeps(k.rule, f) && s.loadTotal(k, at, subject, f)
	case ViewFact:
		changed = s.loadView(k.rule, subject, f)
	default:
		changed = s.loadVisitors(k.rule, subject, f)
		s.noteLoadedUnion(subject)
	}
	o.Changed = o.Changed || changed
	return nil
}

// checkKept refuses what no read could show under the key's rule, rather than lose it in silence.
func (s *Step) checkKept(k *key, f *Fact) *op.Error {
	var lacks string
	switch {
	case f.isDated() && config.Date(f.When) > s.lastDate():
		return op.Errorf(op.Invalid, "the date %s is in the future", config.Date(f.When))
	case !f.isDated() && f.When > s.now+maxAhead.Milliseconds():
		return op.Errorf(op.Invalid, "the time is more than %.0f hours in the future", maxAhead.Hours())
	case f.Sort == DayFact && !k.rule.KeepsDays():
		lacks = "daily totals, so its rule needs history = true or top = true"
	case f.Sort == HourFact && !k.rule.History:
		lacks = "a history, so its rule needs history = true"
	case f.Sort == VisitorSketchFact && k.rule.ExactVisitors:
		lacks = `its visitors as a sketch, so its rule needs visitors = "sketch"`
	case f.Sort == VisitFact && !k.rule.ExactVisitors:
		lacks = `exact visitors, so its rule needs visitors = "set"`
	default:
		return nil
	}
	return op.Errorf(op.NotKept, "%q comes with %s", k.text(), lacks)
}

func (s *Step) loadTotal(k *key, at spot, subject uint64, f *Fact) (changed bool) {
	sort, loadedSort, when := childDay, childLoadedDay, uint32(f.When)
	if f.Sort == HourFact {
		sort, loadedSort, when = childHour, childLoadedHour, minuteOf(time.UnixMilli(f.When))
	}
	loaded := numberIn(s.cells.Get(s.datedName(subject, loadedSort, when)))
	before := numberIn(s.cells.Get(s.datedName(subject, sort, when)))
	after, fits := balance([4]int64{before, f.Value}, [3]int64{loaded})
	if loaded == f.Value || !fits {
		return false
	}
	s.putNumber(s.datedName(subject, loadedSort, when), f.Value)
	s.putNumber(s.datedName(subject, sort, when), after)
	if f.Sort == DayFact {
		s.moveRank(k.rule, owner{k.text(), at}, config.Date(when), change{before: before, after: after, existed: before != 0})
	}
	return true
}

func (s *Step) loadView(rule *config.Rule, subject uint64, f *Fact) (changed bool) {
	window := rule.RepeatWindow.Milliseconds()
	if window == 0 || f.Value <= s.now {
		return false
	}
	name := s.viewName(subject, (*visitorID)(f.Bytes), f.When/window)
	if _, live := s.unlapsed(s.cells.Get(name)); live {
		return false
	}
	s.value = binary.AppendVarint(binary.AppendVarint(s.value[:0], f.Value), f.When)
	s.cells.Put(name, s.value)
	return true
}

// loadVisitors adds a day's visitors to those of all time too, and only there if the day is no longer kept.
func (s *Step) loadVisitors(rule *config.Rule, subject uint64, f *Fact) (changed bool) {
	date := config.Date(f.When)
	if rule.ExactVisitors {
		visitor := (*visitorID)(f.Bytes[len(f.Bytes)-len(visitorID{}):])
		before := s.cells.Get(s.childName(subject, childVisitor, visitor[:]))
		s.noteExactVisit(subject, visitor, date, max(oldestKept(s.today(), rule.KeepVisitors), allTime+1))
		return !bytes.Equal(before, s.cells.Get(s.childName(subject, childVisitor, visitor[:])))
	}
	add := func(date config.Date) bool {
		name := s.datedName(subject, childDaySketch, uint32(date))
		if f.Sort == VisitorFact {
			return s.addToSketch(name, binary.LittleEndian.Uint64(f.Bytes))
		}
		merged, grew := s.unite(s.cells.Get(name), f.Bytes)
		if grew {
			s.cells.Put(name, merged)
		}
		return grew
	}
	changed = date != allTime && s.keeps(rule, f) && add(date)
	return add(allTime) || changed
}
