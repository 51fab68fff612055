package relay

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// sendTimeout is how long one try at sending lasts, and resendAfter the pause before the next.
	sendTimeout = 5 * time.Second
	resendAfter = 100 * time.Millisecond
)

// hurry sends what there is without waiting for the next flush. It returns the last batch, if any, and a stage of it.
func (p *partition) hurry(stage func(*batch) <-chan struct{}) (*batch, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.outbox.newest()
	if last == nil {
		return nil, nil
	}
	last.hurried = true
	p.wantSend.Raise()
	p.wantFetch.Raise()
	return last, stage(last)
}

// send sends the first batch that is not in the log. The next waits until this
// one is, since a mark stands for all the batches up to it.
func (p *partition) send(ctx context.Context) (time.Duration, error) {
	p.mu.Lock()
	next := slices.IndexFunc(p.outbox.batches, func(b *batch) bool { return !isClosed(b.logged) })
	if next < 0 {
		p.sendFailure = failure{}
		p.mu.Unlock()
		return time.Hour, nil
	}
	b, more := p.outbox.batches[next], next < len(p.outbox.batches)-1
	if !b.sealed {
		b.sealed, b.Awaited = true, b.hurried
	}
	record := b.Encode()
	p.mu.Unlock()

	started := p.relay.options.Now()
	err := p.deliver(ctx, record)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sendFailure.note(err, started); err != nil {
		return resendAfter, err
	}
	if b.markLogged(); b.hurried || b == p.outbox.oldest() {
		p.wantFetch.Raise()
	}
	if more {
		return 0, nil
	}
	return time.Hour, nil
}

func (p *partition) deliver(ctx context.Context, record []byte) error {
	if server := p.relay.options.Server; server != nil {
		return server.Send(ctx, p.number, record)
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err := p.relay.options.Upstream.Send(ctx, p.number, record); err != nil {
		return fmt.Errorf("the log cannot be written: %w", err)
	}
	return nil
}
