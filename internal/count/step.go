// Package count is the apply step: every counting rule, written once. It turns
// ops into results and changed cells, with no I/O, no clock and no locks.
package count

import (
	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// Cells is the state that one unit of ops runs against. It shows the unit its
// own writes, and what it returns stays valid until the unit ends.
//
// It may lack what is asked for. It then answers as if that did not exist,
// and whoever runs the step throws the outcome away, loads what was missing
// and runs the unit again. So no op has to declare the cells that it needs.
type Cells interface {
	// Get returns a cell's value, which is empty if there is no such cell.
	Get(name []byte) []byte
	// Put sets a cell's value. An empty value deletes the cell.
	Put(name, value []byte)
	// Patch overwrites part of a value that Get has returned, but not its first byte.
	Patch(name []byte, offset int, text []byte)
	// Range returns, in order, some of the cells named from from up to but not
	// including to: at most limit, and perhaps none even if there are more. The
	// rest start at next, which is nil if there are no more.
	Range(from, to []byte, limit int) (cells []cell.Cell, next []byte)
	// Missing reports whether anything has been lacking, so that a search can
	// stop rather than go on for nothing.
	Missing() bool
	// Discard takes back all of the unit's writes so far.
	Discard()
}

// A Step applies ops to cells. It keeps only scratch space between units.
type Step struct {
	cells  Cells
	config *config.Config

	now     int64     // Unix milliseconds
	refusal *op.Error // why nothing may grow, if so
	listed  int64     // entries that the unit has listed
	// metExpired says that the unit has taken a key to be absent because of the time.
	metExpired bool
	// metOverdue says that the unit dependsOnHolds, and that some may be overdue.
	dependsOnHolds, metOverdue bool

	// gathered is the sketches of a run of Gathers, and gatherErr its first refusal.
	gathered  sketch.Union
	gatherErr *op.Error

	// Each of these is valid until the next use of the same one.
	key                          key
	hour                         hour
	name, value, entries, record []byte
}

// NewStep returns a step that works on cells under the rules of a config.
func NewStep(cells Cells, rules *config.Config) *Step {
	return &Step{cells: cells, config: rules}
}

// Apply runs one unit of ops, which have passed their Check and have their
// Rule, at a time that never falls from one call to the next. The outcome
// stands unless it MetOverdue. If full is not nil, it is the answer to every
// write that could need more room.
func (s *Step) Apply(unit []op.Op, now int64, full *op.Error) {
	s.now, s.refusal, s.listed = now, full, 0
	s.metExpired, s.dependsOnHolds, s.metOverdue = false, false, false
	for start := 0; start < len(unit); {
		request := unit[start : start+1+unit[start].Heads()]
		refused, repeat := s.request(request)
		aborts := refused.err != nil && (len(request) > 1 || refused.err.Reason.AbortsUnit())
		if aborts {
			s.cells.Discard()
		}
		if aborts || repeat {
			s.endGathering()
		}
		if refused.err != nil && !repeat {
			s.rememberRefusal(request, refused)
		}
		switch {
		case aborts:
			op.Abort(unit, start+refused.index, refused.err)
			return
		case refused.err != nil:
			request[0].Result = op.Result{Err: refused.err}
		}
		start += len(request)
	}
}

// MetExpired reports whether the last unit's results rest on a key having expired.
func (s *Step) MetExpired() bool { return s.metExpired }

// A refusal is an error, and which op of a request met it. The zero refusal is none.
type refusal struct {
	index int
	err   *op.Error
}

// request runs an op and those that it heads, unless its id shows it to be a repeat.
func (s *Step) request(ops []op.Op) (refused refusal, repeat bool) {
	head := &ops[0]
	head.Result = op.Result{}
	if head.Code == op.Hold {
		return s.hold(ops)
	}
	remembered := hasRequestID(head)
	if remembered {
		if refused, repeat = s.recall(ops); repeat {
			return refused, true
		}
	}
	if head.Code != op.Atomic {
		if refused.err = s.run(head); refused.err == nil && len(head.Rule.Sources) > 0 {
			s.noteDistance(head)
		}
	}
	for i := 1; i < len(ops) && refused.err == nil; i++ {
		refused, _ = s.request(ops[i : i+1])
		refused.index = i
	}
	if remembered && refused.err == nil {
		s.remember(ops)
	}
	return refused, false
}

func (s *Step) run(o *op.Op) *op.Error {
	if s.refusal != nil && o.NeedsRoom() {
		return s.refusal
	}
	if !o.Code.HasKey() {
		return s.runKeyless(o)
	}
	if o.Code == op.Repost || o.Code == op.Delivered || o.Code == op.Cover {
		return s.runMirror(o)
	}
	if o.At > s.now+maxAhead.Milliseconds() {
		return op.Errorf(op.Invalid, "at is more than %.0f hours in the future", maxAhead.Hours())
	}
	k := s.open(o.Key, o.Rule, o.Code.IsWrite())
	if k.holds > 0 {
		s.dependOnHolds()
	}
	if o.Code == op.Baseline || o.Code == op.TryBaseline || o.Code == op.Load || o.Code == op.TryLoad {
		return s.runImport(k, o)
	}
	if o.Kind == op.Sketch {
		return s.runSketch(k, o)
	}
	if err := k.expect(o.Kind); err != nil {
		return err
	}
	switch o.Code {
	case op.Add:
		return s.add(k, o, o.Amount)
	case op.AddWithin:
		return s.addWithin(k, o)
	case op.Set:
		return s.set(k, o)
	case op.Delete:
		return s.delete(k, o)
	case op.Expire:
		return s.expire(k, o)
	case op.Insert:
		return s.insertMember(k, o)
	case op.View:
		return s.view(k, o)
	case op.Count:
		return s.count(k, o)
	case op.List:
		return s.list(k, o)
	case op.Visitors:
		return s.visitors(k, o)
	case op.History:
		return s.history(k, o)
	case op.Dump:
		return s.dump(k, o)
	case op.Get:
		o.Value, o.Found = s.read(k, spotOf(o))
	case op.Size:
		o.Value = k.number
	case op.Page:
		s.page(k, o)
	case op.Inspect:
		s.inspect(k, o)
	case op.Mergeable:
		// A sum that arrived after its key had expired would bring the key back
		// for good, and one that arrived late would be missing from its hour and rank.
		o.Found = k.kind == op.Counter && k.expiresAt == 0 && k.holds == 0 && !k.rule.KeepsDays()
	default:
		return unknownCode(o)
	}
	return nil
}

func (s *Step) runKeyless(o *op.Op) *op.Error {
	switch o.Code {
	case op.Confirm:
		return s.endHold(o, op.Confirmed)
	case op.Cancel:
		return s.endHold(o, op.Cancelled)
	case op.GetHold:
		return s.getHold(o)
	case op.Top:
		return s.top(o)
	case op.LoadMemory, op.TryLoadMemory:
		return s.loadMemory(o)
	case op.DumpKeys:
		s.dumpKeys(o)
	case op.DumpMemories:
		s.dumpMemories(o)
	case op.Outbox, op.UrgentOutbox:
		return s.outbox(o)
	case op.OpenHolds:
		s.openHolds(o)
	case op.Scan:
		s.scan(o)
	case op.KeyCount:
		o.Value = s.number(keyCountName)
	case op.Sweep:
		s.sweep(o)
	case op.Prune:
		s.prune(o)
	case op.Adopt:
		s.adopt(o)
	case op.Due:
		s.due(o)
	case op.Note:
		s.note(o)
	case op.ReadNote:
		s.readNote(o)
	default:
		return unknownCode(o)
	}
	return nil
}

func unknownCode(o *op.Op) *op.Error {
	return op.Errorf(op.Invalid, "there is no op with the code %d for the kind %s", o.Code, o.Kind)
}
