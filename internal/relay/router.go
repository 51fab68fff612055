package relay

import (
	"cmp"
	"context"
	"slices"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// A Router sends each op the way of its class.
type Router struct {
	Relay *Relay
	// Strong runs ops on strong keys, and those that name no key.
	Strong func(ctx context.Context, ops []op.Op)
	// Surveyed runs ops that end in a survey, or in a unit of strong keys that has one.
	Surveyed func(ctx context.Context, ops []op.Op)

	recent recent
}

// Do is a node.Engine's. Only two sorts of op see across classes, and what
// comes before one is run to its end first.
func (r *Router) Do(ctx context.Context, ops []op.Op, buffered bool) {
	if buffered {
		if refusal := r.Relay.Settle(ctx, ops); refusal != nil {
			op.Refuse(ops, refusal)
			return
		}
	}
	start := 0
	for i := 0; i < len(ops); i++ {
		switch code := ops[i].Code; {
		case IsSurvey(code):
			// A unit of strong keys stays whole.
			if rest := op.Unit(ops[i:]); !anyRelayed(rest) {
				i += len(rest) - 1
			}
			r.Surveyed(ctx, ops[start:i+1])
			r.outdateListed(ops[start : i+1])
			start = i + 1
		case code == op.Gather:
			run := ops[i : i+1+slices.IndexFunc(ops[i:], func(o op.Op) bool { return o.Code != op.Gather })]
			if anyRelayed(run) {
				r.ByClass(ctx, ops[start:i])
				r.gatherAcross(ctx, run)
				start = i + len(run)
			}
			i += len(run) - 1
		}
	}
	r.ByClass(ctx, ops[start:])
}

// IsSurvey reports whether an op with a code reads keys of every class.
func IsSurvey(code op.Code) bool {
	return code == op.Scan || code == op.KeyCount || code == op.Top || code == op.DumpKeys || code == op.DumpMemories ||
		code == op.Outbox || code == op.UrgentOutbox
}

func isRelayed(o *op.Op) bool { return o.Rule.Class != config.Strong }

func anyRelayed(ops []op.Op) bool { return countRelayed(ops) > 0 }

func countRelayed(ops []op.Op) (n int) {
	for i := range ops {
		if isRelayed(&ops[i]) {
			n++
		}
	}
	return n
}

// ByClass runs the strong ops first, so that one of them can still abort its whole unit.
func (r *Router) ByClass(ctx context.Context, ops []op.Op) {
	count := countRelayed(ops)
	if count == 0 {
		r.doStrong(ctx, ops)
		return
	}
	strong := make([]op.Op, 0, len(ops)-count)
	for rest := ops; len(strong) < cap(strong); {
		unit, first := op.Unit(rest), len(strong)
		for i := range unit {
			if !isRelayed(&unit[i]) {
				strong = append(strong, unit[i])
				strong[first].Flags &^= op.Joined
			}
		}
		rest = rest[len(unit):]
	}
	r.doStrong(ctx, strong)

	relayed := make([]*op.Op, 0, count)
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
	r.Relay.Do(ctx, relayed)
}

func (r *Router) doStrong(ctx context.Context, ops []op.Op) {
	switch {
	case len(ops) == 0:
	case allAged(ops):
		r.recent.read(ctx, ops, r.Relay.options.Now, r.Strong)
	default:
		r.Strong(ctx, ops)
		r.recent.forget(ops)
	}
}

// gatherAcross runs some Gathers and their Union or Merge. It reads the sources
// here, so that what goes in the log is the same at every replay.
func (r *Router) gatherAcross(ctx context.Context, run []op.Op) {
	sources, last := slices.Clone(run[:len(run)-1]), &run[len(run)-1]
	for i := range sources {
		sources[i].Code = op.Registers
	}
	r.ByClass(ctx, sources)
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
		r.ByClass(ctx, run[len(run)-1:])
	}
}
