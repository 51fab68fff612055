// Package count is the apply step: every counting rule, written once. It turns
// ops into results and changed cells, with no I/O, no clock and no locks.
package count

import (
	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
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
	// Range returns, in order, some of the cells named from from up to but not
	// including to: at most limit, and perhaps none even if there are more. The
	// rest start at next, which is nil if there are no more.
	Range(from, to []byte, limit int) (cells []cell.Cell, next []byte)
	// Discard takes back all of the unit's writes so far.
	Discard()
}

// A Step applies ops to cells. It keeps only scratch space between units.
type Step struct {
	cells  Cells
	config *config.Config

	now     int64     // Unix milliseconds
	refusal *op.Error // why nothing may grow, if so

	// Each of these is valid until the next use of the same one.
	key                  key
	name, value, entries []byte
}

// NewStep returns a step that works on cells under the rules of a config.
func NewStep(cells Cells, rules *config.Config) *Step {
	return &Step{cells: cells, config: rules}
}

// Apply runs one unit of ops, which have passed their Check and have their
// Rule, at a time that never falls from one call to the next. If full is not
// nil, it is the answer to every write that could need more room.
func (s *Step) Apply(unit []op.Op, now int64, full *op.Error) {
	s.now, s.refusal = now, full
	for i := range unit {
		o := &unit[i]
		o.Result = op.Result{}
		repeat := len(o.ID) > 0 && s.recall(o)
		if !repeat {
			if err := s.run(o); err != nil {
				o.Result = op.Result{Err: err}
			}
		}
		aborts := o.Err != nil && abortsUnit(o.Err.Reason)
		if aborts {
			s.cells.Discard()
			op.Abort(unit, i, o.Err)
		}
		if len(o.ID) > 0 && !repeat {
			s.remember(o)
		}
		if aborts {
			return
		}
	}
}

// abortsUnit tells the refusals that Redis does not have from those that it
// does, which there leave the rest of a transaction standing.
func abortsUnit(reason op.Reason) bool {
	return reason != op.WrongKind && reason != op.Overflow
}

// run applies one op. An op that is refused with a reason that does not abort
// its unit must have written nothing that shows.
func (s *Step) run(o *op.Op) *op.Error {
	if s.refusal != nil && o.NeedsRoom() {
		return s.refusal
	}
	switch o.Code {
	case op.Scan:
		s.scan(o)
		return nil
	case op.KeyCount:
		o.Value = s.number(keyCountName)
		return nil
	case op.Sweep:
		s.sweep(o)
		return nil
	case op.Prune:
		s.prune(o)
		return nil
	case op.Adopt:
		s.adopt(o)
		return nil
	}

	k := s.open(o.Key, o.Rule, o.Code.IsWrite())
	if o.Kind != op.Any && k.exists() && k.kind != o.Kind {
		return op.Errorf(op.WrongKind, "%q holds a %s, not a %s", o.Key, k.kind, o.Kind)
	}
	switch o.Code {
	case op.Add:
		return s.add(k, o)
	case op.AddWithin:
		return s.addWithin(k, o)
	case op.Set:
		return s.set(k, o)
	case op.Delete:
		return s.delete(k, o)
	case op.Expire:
		return s.expire(k, o)
	case op.Get:
		o.Value, o.Found = s.read(k, o)
	case op.Count:
		o.Value, o.Found, o.Holds = k.total(), k.exists(), k.kind
		if k.kind == op.Hash {
			o.Listing = s.list(k)
		}
	case op.Size:
		o.Value = k.total()
	case op.List:
		o.Listing = s.list(k)
	case op.Inspect:
		s.inspect(k, o)
	default:
		return op.Errorf(op.Invalid, "there is no op with the code %d", o.Code)
	}
	return nil
}
