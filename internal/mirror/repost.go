package mirror

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// These steps of a pass put keys in the outbox although they have not changed.

// maxRetryPause is the longest rest between two rounds of trying all the problems again.
const maxRetryPause = time.Minute

// repostAllIfInDoubt reposts every key, and every row that was ever written, unless the outbox is known to
// hold all that differs. It is not if the mirror is new, the rules have changed, or either side has been restored.
func (p *pass) repostAllIfInDoubt(ctx context.Context) error {
	page, err := p.counts.outbox(ctx, op.UrgentOutbox, nil, 1)
	if err != nil || page.adoptions == p.note.Adoptions && p.lease.version == p.note.Lineage.last() {
		return err
	}
	p.logger.Info("comparing all of the mirror's keys with their rows")
	for from, more := []byte(nil), true; more; more = from != nil {
		result, err := p.counts.ask(ctx, op.Op{Code: op.Scan, Key: []byte(p.Prefix), Field: from, Amount: pageKeys})
		if err != nil {
			return err
		}
		var ids []string
		for _, key := range result.Entries() {
			if p.Covers(key.Name) {
				ids = append(ids, string(key.Name[len(p.Prefix):]))
			}
		}
		if err := p.repost(ctx, ids); err != nil {
			return err
		}
		from = result.Listing.Next
	}
	for after, more := "", true; more; more = after != "" {
		if after, err = p.repostPage(ctx, "reckon_mirror_rows", after); err != nil {
			return err
		}
	}
	// Only this ends the doubt, so after a crash all of it is done again.
	p.note.Adoptions = page.adoptions
	_, err = p.deal(ctx)
	return err
}

func (p *pass) repost(ctx context.Context, ids []string) error {
	if err := p.counts.repost(ctx, ids); err != nil || len(ids) == 0 {
		return err
	}
	return p.lease.renew(ctx, p.lease.version)
}

// repostPage reposts some of the ids in one of our tables, and returns the last unless there are no more.
func (p *pass) repostPage(ctx context.Context, table, after string) (last string, err error) {
	ids, err := p.db.idsAfter(ctx, table, after)
	if err != nil {
		return after, err
	}
	if len(ids) == pageKeys {
		last = ids[pageKeys-1]
	}
	return last, p.repost(ctx, ids)
}

// repostProblems lets rows catch up once their column is wider, their lock is gone or they exist.
func (p *pass) repostProblems(ctx context.Context) (err error) {
	if time.Now().Before(p.retryAt) {
		return nil
	}
	if p.retryAfter, err = p.repostPage(ctx, "reckon_mirror_problems", p.retryAfter); p.retryAfter == "" {
		p.retryAt = time.Now().Add(min(4*p.Every, maxRetryPause))
	}
	return err
}

// repostLost makes good the messages that no consumer has committed, if the queue does not have them either.
func (p *pass) repostLost(ctx context.Context) error {
	for count := 0; ; count++ {
		version, ids, err := p.db.firstOverdue(ctx)
		if err != nil || version == 0 {
			return err
		}
		if count == 0 && p.queue != nil {
			if empty, err := p.queue.Empty(ctx); err != nil {
				return fmt.Errorf("the queue: %w", err)
			} else if !empty {
				return nil
			}
			p.logger.Warn("messages have left the queue without being committed; sending their totals again")
		}
		if err := p.repost(ctx, ids); err != nil {
			return err
		}
		if err := p.db.stopExpecting(ctx, version); err != nil {
			return err
		}
	}
}
