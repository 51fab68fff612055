package clustered

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// Do sends each op the way of its class. Only two sorts of op see across
// spaces, and what comes before one is run to its end first.
func (e *engine) Do(ctx context.Context, ops []op.Op, buffered bool) {
	refusal := e.refusal.Load()
	if refusal == nil && buffered {
		refusal = e.relay.Settle(ctx, ops)
	}
	if refusal != nil {
		op.Refuse(ops, refusal)
		return
	}
	if !e.relaying {
		e.strong.Do(ctx, ops)
		return
	}

	start := 0
	for i := 0; i < len(ops); i++ {
		switch code := ops[i].Code; {
		case isSurvey(code):
			// A unit of strong keys stays whole.
			if rest := op.Unit(ops[i:]); !anyRelayed(rest) {
				i += len(rest) - 1
			}
			e.doByClass(ctx, ops[start:i+1])
			e.addPartitions(ctx, ops[start:i+1])
			start = i + 1
		case code == op.Gather:
			run := ops[i : i+1+slices.IndexFunc(ops[i:], func(o op.Op) bool { return o.Code != op.Gather })]
			if anyRelayed(run) {
				e.doByClass(ctx, ops[start:i])
				e.gatherAcross(ctx, run)
				start = i + len(run)
			}
			i += len(run) - 1
		}
	}
	e.doByClass(ctx, ops[start:])
}

func isSurvey(code op.Code) bool {
	return code == op.Scan || code == op.KeyCount || code == op.Top || code == op.DumpKeys || code == op.DumpMemories ||
		code == op.Outbox || code == op.UrgentOutbox
}

func isRelayed(o *op.Op) bool { return o.Rule.Class != config.Strong }

func anyRelayed(ops []op.Op) bool {
	for i := range ops {
		if isRelayed(&ops[i]) {
			return true
		}
	}
	return false
}

// doByClass runs the strong ops first, so that one of them can still abort its whole unit.
func (e *engine) doByClass(ctx context.Context, ops []op.Op) {
	var strong []op.Op
	for rest := ops; len(rest) > 0; {
		unit, first := op.Unit(rest), len(strong)
		for i := range unit {
			if !isRelayed(&unit[i]) {
				strong = append(strong, unit[i])
				strong[first].Flags &^= op.Joined
			}
		}
		rest = rest[len(unit):]
	}
	e.strong.Do(ctx, strong)

	relayed := make([]*op.Op, 0, len(ops)-len(strong))
	for len(ops) > 0 {
		unit, first, culprit := op.Unit(ops), len(relayed), -1
		for i := range unit {
			o := &unit[i]
			if isRelayed(o) {
				relayed = append(relayed, o)
				continue
			}
			if o.Result, strong = strong[0].Result, strong[1:]; o.Err != nil && o.Err.Reason.AbortsUnit() && o.Err.Reason != op.Aborted {
				culprit = i
			}
		}
		if culprit >= 0 {
			for _, o := range relayed[first:] {
				o.Result = op.Result{Err: op.AbortedBy(unit[culprit].Err)}
			}
			relayed = relayed[:first]
		}
		ops = ops[len(unit):]
	}
	e.relay.Do(ctx, relayed)
}

// gatherAcross runs some Gathers and their Union or Merge. It reads the sources
// here, so that what goes in the log is the same at every replay.
func (e *engine) gatherAcross(ctx context.Context, run []op.Op) {
	sources, last := slices.Clone(run[:len(run)-1]), &run[len(run)-1]
	for i := range sources {
		sources[i].Code = op.Registers
	}
	e.doByClass(ctx, sources)
	var union sketch.Union
	last.Result = op.Result{}
	for i, source := range sources {
		if run[i].Result = (op.Result{Err: source.Err}); source.Err == nil {
			union.Add(source.Listing.Bytes)
		}
		last.Err = cmp.Or(last.Err, source.Err)
	}
	if last.Err == nil {
		last.Visitor = union.Sketch()
		e.doByClass(ctx, run[len(run)-1:])
	}
}

// addPartitions completes the surveys among some ops, which so far have the strong keys' part.
func (e *engine) addPartitions(ctx context.Context, ops []op.Op) {
	for i := range ops {
		o := &ops[i]
		if !isSurvey(o.Code) || o.Err != nil {
			continue
		}
		for _, part := range e.relay.Survey(ctx, *o) {
			if part.Err != nil {
				o.Result = part.Result
				break
			}
			mergeSurvey(o, part.Result)
		}
	}
}

// mergeSurvey adds another space's answer. No key is in two spaces.
func mergeSurvey(o *op.Op, part op.Result) {
	if o.Code == op.KeyCount {
		o.Value += part.Value
		return
	}
	l, limit := o.Listing, int(max(o.Amount, 1))
	if o.Code == op.DumpKeys || o.Code == op.DumpMemories {
		page := cell.Page{Cells: l.Cells, Next: cell.Sooner(l.Next, part.Listing.Next)}.Under(part.Listing.Cells, limit)
		l.Cells, l.Next = page.Cells, page.Next
		return
	}
	if o.Code == op.Outbox || o.Code == op.UrgentOutbox {
		// The page ends where the first space's does, and may be longer than asked for.
		o.Value, l.Next = o.Value+part.Value, cell.Sooner(l.Next, part.Listing.Next)
		l.Totals = slices.DeleteFunc(append(l.Totals, part.Listing.Totals...), func(t op.Total) bool {
			return l.Next != nil && bytes.Compare(t.Key, l.Next) >= 0
		})
		return
	}
	l.Entries = append(l.Entries, part.Listing.Entries...)
	slices.SortFunc(l.Entries, func(a, b op.Entry) int { return cmp.Or(cmp.Compare(b.Value, a.Value), bytes.Compare(a.Name, b.Name)) })
	if o.Code == op.Scan {
		// The page ends where the first space's does.
		if l.Next = cell.Sooner(l.Next, part.Listing.Next); len(l.Entries) > limit {
			l.Next = cell.Sooner(l.Next, l.Entries[limit].Name)
		}
		l.Entries = slices.DeleteFunc(l.Entries, func(e op.Entry) bool { return l.Next != nil && bytes.Compare(e.Name, l.Next) >= 0 })
	}
	l.Entries = l.Entries[:min(limit, len(l.Entries))]
}
