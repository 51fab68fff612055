package transfer

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A courier sends batches side by side, and adds up the replies.
type courier struct {
	importer *Importer
	group    *errgroup.Group
	ctx      context.Context //nolint:containedctx // it is the group's, and ends at the first failure

	mu      sync.Mutex
	summary *Summary
}

func (m *Importer) newCourier(ctx context.Context, summary *Summary, inFlight int) *courier {
	c := &courier{importer: m, summary: summary}
	c.group, c.ctx = errgroup.WithContext(ctx)
	c.group.SetLimit(inFlight)
	return c
}

func (c *courier) send(head batchHead, rows []byte) error {
	batch, err := head.with(rows)
	if err = cmp.Or(err, c.ctx.Err()); err != nil {
		return err
	}
	c.group.Go(func() error {
		return persist(c.ctx, func() error {
			tally, err := c.importer.Send(c.ctx, batch)
			if err == nil {
				c.add(tally)
			}
			return err
		})
	})
	return nil
}

func (c *courier) add(more Tally) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &c.summary.Tally
	t.Changed, t.Unchanged, t.Lower = t.Changed+more.Changed, t.Unchanged+more.Unchanged, t.Lower+more.Lower
	t.Own, t.Refused, t.Problems = t.Own+more.Own, t.Refused+more.Refused, append(t.Problems, more.Problems...)
	slices.SortStableFunc(t.Problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if t.Problems = t.Problems[:min(len(t.Problems), maxProblems)]; c.importer.OnProgress == nil {
		return
	}
	var total int64
	if c.summary.Applied {
		total = c.summary.Rows
	}
	c.importer.OnProgress(t.Changed+t.Unchanged+t.Lower+t.Own+t.Refused, total)
}

func (c *courier) wait() error { return c.group.Wait() }
