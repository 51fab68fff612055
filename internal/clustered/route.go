package clustered

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
)

func (e *engine) Do(ctx context.Context, ops []op.Op, buffered bool) {
	if refusal := e.refusal.Load(); refusal != nil {
		op.Refuse(ops, refusal)
		return
	}
	e.router.Do(ctx, ops, buffered)
}

// Instance implements centre.Engine.
func (e *engine) Instance(context.Context) (id string, partitions int, err error) {
	if refusal := e.refusal.Load(); refusal != nil {
		return "", 0, refusal
	}
	return e.instance.ID, e.instance.Partitions, nil
}

// Upstream implements centre.Engine.
func (e *engine) Upstream() relay.Upstream { return e.tiers }

func (e *engine) doSurveyed(ctx context.Context, ops []op.Op) {
	if e.router.ByClass(ctx, ops); e.relaying {
		e.addPartitions(ctx, ops)
	}
}

// addPartitions completes the surveys among some ops, which so far have the strong keys' part.
func (e *engine) addPartitions(ctx context.Context, ops []op.Op) {
	for i := range ops {
		o := &ops[i]
		if !relay.IsSurvey(o.Code) || o.Err != nil {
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
