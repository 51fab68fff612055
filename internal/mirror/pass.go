package mirror

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/op"
)

// messagesAtOnce lets one message be written while the next is made ready.
const messagesAtOnce = 2

// A pass is one walk over an outbox, under a lease.
type pass struct {
	*mirror
	lease *lease
	note  note
	// room is how many more messages the queue is known to have room for.
	room int64
}

// run reports whether it got to the end. It stops short of that when the queue is full.
func (p *pass) run(ctx context.Context, lane op.Code) (finished bool, err error) {
	if p.note, err = p.counts.readNote(ctx, p.db.mirror); err != nil {
		return false, err
	}
	steps := []func(context.Context) error{p.repostAllIfInDoubt}
	if lane == op.Outbox {
		steps = append(steps, p.settle, p.repostLost, p.repostProblems)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return false, err
		}
	}
	// A failed delivery does not cancel the dealing of a version, which would leave a gap in the lineage.
	deliveries, delivering := errgroup.WithContext(ctx)
	deliveries.SetLimit(messagesAtOnce)
	finished, err = p.walk(ctx, lane, func(m *message, totals []op.Total) error {
		deliveries.Go(func() error { return p.deliver(delivering, m, totals) })
		return delivering.Err()
	})
	err = cmp.Or(deliveries.Wait(), err)
	return finished && err == nil, err
}

// walk makes messages of all that is in a lane.
func (p *pass) walk(ctx context.Context, lane op.Code, send func(*message, []op.Total) error) (finished bool, err error) {
	var from []byte
	if lane == op.Outbox {
		from, p.resume = p.resume, nil
	}
	var read []op.Total
	for more := true; more || len(read) > 0; {
		for more && len(read) < maxMessageTotals {
			page, err := p.counts.outbox(ctx, lane, from, pageKeys)
			if err != nil {
				return false, err
			}
			read, from, more = append(read, page.Totals...), page.Next, page.Next != nil
		}
		totals := firstMessage(read)
		if len(totals) == 0 {
			break
		}
		if ok, err := p.takeRoom(ctx); !ok {
			// Starting over each time, a pass might never get past the keys that are always changing.
			if lane == op.Outbox {
				p.resume = totals[0].Key
			}
			return false, err
		}
		m := &message{Mirror: p.Name, Totals: make([]total, len(totals))}
		for i, t := range totals {
			m.Totals[i] = total{
				ID: string(t.Key[len(p.Prefix):]), Value: t.Value, Imported: t.Imported,
				Misfit: t.Misfit, Expired: t.Expired, SinceRestore: t.SinceRestore,
			}
		}
		if m.Version, err = p.deal(ctx); err != nil {
			return false, err
		}
		m.Lineage, read = p.note.Lineage, read[len(totals):]
		if err := send(m, totals); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (p *pass) takeRoom(ctx context.Context) (bool, error) {
	if p.queue != nil && p.room <= 0 {
		queued, _, err := p.db.queued(ctx)
		if p.room = maxQueued - queued; err != nil || p.room <= 0 {
			return false, err
		}
	}
	p.room--
	return true, nil
}

// deal returns a new version, which is in the stored lineage before anything is sent under it.
func (p *pass) deal(ctx context.Context) (int64, error) {
	version := max(p.lease.version, p.note.Lineage.last()) + 1
	if err := p.lease.renew(ctx, version); err != nil {
		return 0, err
	}
	p.note.Lineage = p.note.Lineage.with(version)
	if err := p.counts.writeNote(ctx, p.db.mirror, p.note); err != nil {
		return 0, err
	}
	// A node that took over meanwhile has read the note without this version.
	return version, p.lease.check(ctx)
}

func (p *pass) deliver(ctx context.Context, m *message, totals []op.Total) (err error) {
	if p.queue == nil {
		err = p.db.write(ctx, m)
	} else {
		err = p.publish(ctx, m)
	}
	if err != nil {
		return err
	}
	return p.counts.delivered(ctx, totals)
}

func (p *pass) publish(ctx context.Context, m *message) error {
	text, err := m.encode()
	if err != nil {
		return err
	}
	if err := p.db.expect(ctx, m); err != nil {
		return err
	}
	if err := p.queue.Publish(ctx, text); err != nil {
		_ = p.db.stopExpecting(ctx, m.Version) // its keys are still in the outbox; at worst they are sent twice
		return fmt.Errorf("the queue: %w", err)
	}
	return nil
}
