package relay

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

// A partition is the relay's side of one ledger. One goroutine sends its
// batches and one fetches its cells, so that both only ever go forward.
type partition struct {
	relay  *Relay
	number int

	wantSend, wantFetch upkeep.Signal

	// sunk are the ops that the buffer is handing over. Its lock guards them.
	sunk []task

	// mu guards the rest, and the ops of the visits that are waiting.
	mu      sync.Mutex
	draft   *draft.Draft
	alone   [1]op.Op    // the op being tried
	bare    config.Rule // its rule, if it is stripped
	keys    *keys
	views   views
	outbox  outbox
	waiting []*visit
	// pass counts the calls of advance.
	pass uint64
	// floor is the newest position that has been fetched.
	floor int64
	// firstTurn is the outbox's turn when the visits being served were taken up.
	firstTurn uint32

	sendFailure, fetchFailure, saveFailure failure
	refusal                                *op.Error // the answer to everything, once closed
}

// A failure is a run of errors. The zero failure is none.
type failure struct {
	err   error
	since time.Time
}

func (f *failure) note(err error, now time.Time) {
	if f.err == nil {
		f.since = now
	}
	f.err = err
}

func startPartition(r *Relay, number, memoryBytes int) *partition {
	keys := newKeys()
	p := &partition{
		relay: r, number: number, wantSend: upkeep.NewSignal(), wantFetch: upkeep.NewSignal(),
		draft:  draft.New(r.options.Config),
		keys:   keys,
		views:  views{keys: keys, maxBytes: memoryBytes / 2, ageless: r.options.Journal != nil, overtaken: map[string]bool{}},
		outbox: outbox{writer: r.writer, maxBytes: memoryBytes / 2, journalled: r.options.Journal != nil},
	}
	if r.options.Journal != nil {
		p.floor = wire.LogEnd // an edge is the same node after a restart
	}
	r.crew.On(p.wantSend, time.Hour, fmt.Sprintf("send to partition %d", number), p.send)
	r.crew.On(p.wantFetch, time.Hour, fmt.Sprintf("read partition %d", number), p.fetch)
	return p
}

func (p *partition) adopt(rules *config.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draft = draft.New(rules)
	p.views.clear()
}

func (p *partition) refuse(refusal *op.Error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = refusal
	p.giveUp(p.waiting, refusal)
	p.waiting = nil
}

// full returns why the partition takes no more writes that need room, if it does not.
func (p *partition) full(now time.Time) *op.Error {
	switch oldest := p.outbox.oldest(); {
	case p.saveFailure.err != nil:
		return op.Outage(p.saveFailure.err)
	case p.outbox.bytes > p.outbox.maxBytes:
		return op.Errorf(op.Full, "the buffer is full of writes that partition %d has not applied: %v", p.number, p.obstacle(oldest))
	case oldest != nil && !p.outbox.journalled && now.Sub(oldest.created) > maxLag:
		return op.Errorf(op.Full, "writes have waited over %v for partition %d: %v", maxLag, p.number, p.obstacle(oldest))
	}
	return p.relay.noRoom.Load()
}

// obstacle says why a batch has not been seen applied.
func (p *partition) obstacle(b *batch) error {
	switch logged := isClosed(b.logged); {
	case p.saveFailure.err != nil:
		return p.saveFailure.err
	case !logged && p.sendFailure.err != nil:
		return p.sendFailure.err
	case !logged:
		return errSlowLog
	case p.fetchFailure.err != nil:
		return p.fetchFailure.err
	}
	return fmt.Errorf("the worker of partition %d is behind or missing", p.number)
}

// delay is obstacle for a caller that has stopped waiting.
func (p *partition) delay(ctx context.Context, b *batch) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", context.Cause(ctx), p.obstacle(b))
	}
	return p.obstacle(b)
}

func (p *partition) addStats(stats *Stats) {
	now := p.relay.options.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.outbox.batches {
		if stats.Unapplied += b.ops; !isClosed(b.logged) {
			stats.Unsent += b.ops
			stats.OldestUnsent = max(stats.OldestUnsent, now.Sub(b.created))
		}
	}
	stats.MemoryBytes += int64(p.outbox.bytes + p.views.bytes)
	stats.Problem = cmp.Or(stats.Problem, p.refusal, p.full(now))
	stats.Outage = cmp.Or(stats.Outage, p.sendFailure.err, p.fetchFailure.err)
}
