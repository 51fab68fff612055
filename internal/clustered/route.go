package clustered

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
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

// Epoch implements centre.Engine. Positions in one topic say nothing of another's.
func (e *engine) Epoch(context.Context) (string, error) {
	return hex.EncodeToString(e.instance.Topic[:]), nil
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

// mergeSurvey adds another space's answer, whichever of a result's parts the op fills. No key is in two spaces.
func mergeSurvey(o *op.Op, part op.Result) {
	if o.Value += part.Value; part.Listing == nil {
		return
	}
	l, limit := o.Listing, int(max(o.Amount, 1))
	// A page ends where the first space's does. One of totals may be longer than asked for.
	page := cell.Page{Cells: l.Cells, Next: cell.Sooner(l.Next, part.Listing.Next)}.Under(part.Listing.Cells, limit)
	l.Cells, l.Next = page.Cells, page.Next
	l.Entries = append(l.Entries, part.Listing.Entries...)
	slices.SortFunc(l.Entries, func(a, b op.Entry) int { return cmp.Or(cmp.Compare(b.Value, a.Value), bytes.Compare(a.Name, b.Name)) })
	if len(l.Entries) > limit {
		if o.Code != op.Top { // which has no next page
			l.Next = cell.Sooner(l.Next, l.Entries[limit].Name)
		}
		l.Entries = l.Entries[:limit]
	}
	later := func(key []byte) bool { return l.Next != nil && bytes.Compare(key, l.Next) >= 0 }
	l.Entries = slices.DeleteFunc(l.Entries, func(e op.Entry) bool { return later(e.Name) })
	l.Totals = slices.DeleteFunc(append(l.Totals, part.Listing.Totals...), func(t op.Total) bool { return later(t.Key) })
}
