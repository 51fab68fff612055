package count

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

const (
	// A piece ends at about pieceBytes, and asks for pieceCells at a time.
	pieceBytes = 32 << 10
	pieceCells = 256
)

// A dumper makes one piece. The same data gives the same facts in the same
// order, however it is laid out in cells, and only what reads would still show.
type dumper struct {
	*Step
	k     *key
	piece []byte
	// next is set when the piece is full. It is an entry's name and then, if that
	// entry's own fact has been given, the name of a cell of its subject.
	next []byte
}

func (s *Step) dump(k *key, o *op.Op) *op.Error {
	cursor := format.Reader{Rest: o.Field}
	var entry []byte
	if len(o.Field) > 0 {
		if entry = cursor.Text(); cursor.Failed() {
			return op.Errorf(op.Invalid, "the cursor was not made by a dump")
		}
	}
	d := dumper{Step: s, k: k}
	if k.exists() {
		d.dumpKey(entry, cursor.Rest)
	}
	o.Listing = &op.Listing{Bytes: d.piece, Next: d.next}
	return nil
}

func (s *Step) dumpKeys(o *op.Op) {
	s.dependOnHolds()
	headers, next := s.headerPage(o)
	o.Listing = &op.Listing{Cells: make([]cell.Cell, 0, len(headers))}
	// All keys and pieces share one buffer, of which those given out are never written again.
	d := dumper{Step: s, k: &s.key}
	space := make([]byte, 0, 48*len(headers))
	for _, c := range headers {
		if d.k.decode(c.Value); d.k.expired(s.now) {
			continue
		}
		if d.piece = d.piece[:0]; d.isSmall() {
			d.dumpKey(nil, nil)
		} else {
			d.piece = append(d.piece, tooLargeToList...)
		}
		start := len(space)
		space = append(append(space, c.Name[1:]...), d.piece...)
		middle := len(space) - len(d.piece)
		o.Listing.Cells = append(o.Listing.Cells, cell.Cell{Name: space[start:middle:middle], Value: slices.Clip(space[middle:])})
	}
	if next != nil {
		o.Listing.Next = bytes.Clone(next[1:])
	}
}

// isSmall reports whether the key's facts need neither a range read nor its rule.
func (d *dumper) isSmall() bool {
	if d.k.kind == op.Hash {
		for e := range d.k.inlineEntries() {
			if d.subject(d.k, spot{op.Hash, e.name}) != 0 {
				return false
			}
		}
	}
	return !d.k.spilled && !d.k.isSubject && d.k.kind != op.Sketch
}

func (d *dumper) dumpKey(entry, resume []byte) {
	head := Head{Kind: d.k.kind, ExpiresAt: d.k.expiresAt}
	if d.k.holds > 0 {
		head.HeldAt = d.now
	}
	d.piece = head.append(d.piece)
	switch d.k.kind {
	case op.Sketch:
		d.add(&Fact{Sort: SketchFact, Bytes: d.sketchOf(d.k).Tidy()})
	case op.Counter:
		d.dumpNumber(spot{}, d.k.number, resume)
	case op.Hash:
		d.eachEntry(entry, func(name []byte, value int64) {
			if !bytes.Equal(name, entry) {
				resume = nil
			}
			d.dumpNumber(spot{op.Hash, name}, value, resume)
		})
	default:
		if len(resume) == 0 {
			d.eachEntry(entry, func(name []byte, _ int64) { d.add(&Fact{Sort: MemberFact, Name: name}) })
		}
		d.dumpSubject(spot{}, resume)
	}
}

func (d *dumper) add(f *Fact) { d.piece = f.Append(cell.AppendText(d.piece, f.Name)) }

// hasRoom ends the piece, before a place, if it is full.
func (d *dumper) hasRoom(entry, name []byte) bool {
	if d.next == nil && len(d.piece) > pieceBytes {
		d.next = append(cell.AppendText(nil, entry), name...)
	}
	return d.next == nil
}

// eachEntry visits a collection's entries in byte order, until the piece is full.
func (d *dumper) eachEntry(from []byte, visit func(name []byte, value int64)) {
	if !d.k.spilled {
		for _, e := range slices.SortedFunc(d.k.inlineEntries(), func(a, b inlineEntry) int { return bytes.Compare(a.name, b.name) }) {
			if bytes.Compare(e.name, from) >= 0 && d.hasRoom(e.name, nil) {
				visit(e.name, e.value)
			}
		}
		return
	}
	start := bytes.Clone(d.entryName(d.k, from))
	prefix := start[:len(start)-len(from)]
	d.each(start, cell.PrefixEnd(prefix), pieceCells, func(c cell.Cell) bool {
		if name := c.Name[len(prefix):]; d.hasRoom(name, nil) {
			visit(name, numberIn(c.Value))
		}
		return d.next == nil
	})
}

func (d *dumper) dumpNumber(at spot, value int64, resume []byte) {
	if len(resume) == 0 {
		from := d.origin(d.k, at)
		d.add(&Fact{Sort: NumberFact, Name: at.name, Value: value, Baseline: from.baseline, Imported: from.imported})
	}
	d.dumpSubject(at, resume)
}

// dumpSubject reads ranges in the order of their names, so that one name says where to resume.
func (d *dumper) dumpSubject(at spot, resume []byte) {
	subject := d.subject(d.k, at)
	if subject == 0 {
		return
	}
	walk := func(from, to []byte, visit func(cell.Cell)) {
		if bytes.Compare(resume, from) > 0 {
			from = resume
		}
		if d.next != nil || bytes.Compare(from, to) >= 0 {
			return
		}
		d.each(from, to, pieceCells, func(c cell.Cell) bool {
			if d.hasRoom(at.name, c.Name) {
				visit(c)
			}
			return d.next == nil
		})
	}
	start := func(sort childSort) []byte { return bytes.Clone(d.childName(subject, sort, nil)) }
	sortAt := len(appendChildPrefix(nil, subject))
	child := func(c cell.Cell) { d.dumpChild(at, childSort(c.Name[sortAt]), c) }
	if d.k.kind == op.MemberSet { // whose members lie between its days and its hours
		walk(start(childDay), start(childDay+1), child)
		walk(start(childHour), start(childHour+1), child)
		return
	}
	walk(start(childDay), start(childVisitor+1), child)
	if d.k.rule.RepeatWindow > 0 {
		views := binary.AppendUvarint([]byte{byte(familyLapsing), byte(lapsingView)}, subject)
		walk(views, cell.PrefixEnd(views), func(c cell.Cell) {
			if rest, live := d.unlapsed(c.Value); live {
				visitor := c.Name[len(views):][:len(visitorID{})]
				d.add(&Fact{Sort: ViewFact, Name: at.name, When: rest.varint(), Value: numberIn(c.Value), Bytes: visitor})
			}
		})
	}
}

func (d *dumper) dumpChild(at spot, sort childSort, c cell.Cell) {
	f, rule := Fact{Name: at.name}, d.k.rule
	switch {
	case sort == childDay && rule.KeepsDays():
		f.Sort, f.When, f.Value = DayFact, int64(dateIn(c.Name)), numberIn(c.Value)
	case sort == childHour && rule.History:
		f.Sort, f.When, f.Value = HourFact, int64(dateIn(c.Name))*time.Minute.Milliseconds(), numberIn(c.Value)
	case sort == childDaySketch && !rule.ExactVisitors:
		f.Sort, f.When, f.Bytes = VisitorSketchFact, int64(dateIn(c.Name)), sketch.Sketch(c.Value).Tidy()
	case sort == childVisitor && rule.ExactVisitors:
		f.Sort, f.Bytes = VisitFact, c.Name[len(c.Name)-len(visitorID{}):]
		d.dumpVisits(f, c.Value[1:])
		return
	default:
		return
	}
	if d.keeps(rule, &f) {
		d.add(&f)
	}
}

// dumpVisits gives a fact for each of a visitor's dates that is kept, or one with none.
func (d *dumper) dumpVisits(f Fact, gaps reader) {
	before := len(d.piece)
	for len(gaps) > 0 {
		if f.When += int64(gaps.uvarint()); d.keeps(d.k.rule, &f) {
			d.add(&f)
		}
	}
	if f.When = int64(allTime); len(d.piece) == before {
		d.add(&f)
	}
}

// keeps reports whether a rule still keeps the day or the hour of a fact.
func (s *Step) keeps(rule *config.Rule, f *Fact) bool {
	switch f.Sort {
	case DayFact:
		return config.Date(f.When) >= oldestKept(s.today(), rule.KeepHistory)
	case HourFact:
		return s.hourOf(f.When).date >= oldestKept(s.today(), rule.KeepHours())
	default:
		return config.Date(f.When) == allTime || config.Date(f.When) >= oldestKept(s.today(), rule.KeepVisitors)
	}
}

// dumpMemories lists holds and request ids, whose cells lie side by side, for MemoryIn.
func (s *Step) dumpMemories(o *op.Op) {
	s.dependOnHolds()
	from := []byte{byte(familyLapsing), byte(lapsingHold)}
	if bytes.Compare(o.Field, from) > 0 {
		from = o.Field
	}
	cells, next := s.cells.Range(from, []byte{byte(familyLapsing), byte(lapsingRequest) + 1}, pageSize(o))
	o.Listing = &op.Listing{Next: bytes.Clone(next)}
	for _, c := range cells {
		if _, live := s.unlapsed(c.Value); !live {
			continue
		}
		if key, f := MemoryIn(c); bytes.HasPrefix(key, o.Key) || f.Sort == HoldFact && holdsAny(f.Bytes, o.Key) {
			o.Listing.Cells = append(o.Listing.Cells, cell.Cell{Name: bytes.Clone(c.Name), Value: bytes.Clone(c.Value)})
		}
	}
}

func holdsAny(hold, prefix []byte) bool {
	h, _ := DecodeHold(hold)
	return slices.ContainsFunc(h.Changes, func(c DumpedChange) bool { return bytes.HasPrefix(c.Key, prefix) })
}

// MemoryIn reads a cell that DumpMemories gave. A hold and an atomic batch have no key.
func MemoryIn(c cell.Cell) (key []byte, f Fact) {
	name, value := reader(c.Name[2:]), reader(c.Value)
	f.Value = value.varint()
	switch {
	case lapsingSort(c.Name[1]) == lapsingRequest:
		f.Sort, key = RequestFact, name.text()
	case value[fingerprintBytes] == memoryOfRefusal:
		f.Sort = RefusedHoldFact
	default:
		f.Sort = HoldFact
	}
	f.Name, f.Bytes = name, value
	return key, f
}

const fingerprintBytes = 8
