package relay

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// A visit is one caller's ops on one partition. Once one op has to wait, so do
// the later ones on its key, and only those.
type visit struct {
	// The ops in todo wait for views, and viewed is closed when there are none.
	todo   []task
	viewed chan struct{}
	// renews says that no one waits: the ops are only tried, to give their keys newer views.
	renews bool

	// resting are the ops whose results may be shown once lastSeen is durable.
	resting  []*op.Op
	lastSeen *batch
	durable  <-chan struct{}

	// deciding are the ops that upstream decides, and deferred those that must see them decided.
	deciding []decision
	deferred []*op.Op
	keys     map[*key]keyState
	// cutOff says that upstream was long gone, so that no decision is waited for.
	cutOff bool
}

// A task is an op, with its key from when its visit begins until it has been dealt with.
type task struct {
	*op.Op
	key *key
}

type decision struct {
	op    *op.Op
	batch *batch
	index int
	// durable is closed once the op is.
	durable <-chan struct{}
}

type keyState uint8

const (
	// keyDeciding has a write being decided. Later writes are decided with it, in the same trip.
	keyDeciding keyState = iota + 1
	// keyDeferred has a read that waits for that.
	keyDeferred
)

func (v *visit) set(k *key, state keyState) {
	if v.keys == nil {
		v.keys = map[*key]keyState{}
	}
	v.keys[k] = state
}

// begin runs what it can from the views at hand, and queues the rest for a fetch.
func (p *partition) begin(v *visit) {
	asked := len(v.todo)
	if asked == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys.holdAll(v.todo)
	p.advance(v, &source{})
	p.relay.hits.Add(uint64(asked - len(v.todo)))
	p.relay.misses.Add(uint64(len(v.todo)))
	// In an outage, those who can do without do not wait to learn that it goes on.
	if err := p.fetchFailure.err; err != nil && len(v.todo) > 0 && v.todo[0].Flags.Has(op.Lenient) {
		p.advance(v, &source{outage: op.Outage(err)})
	}
	if len(v.todo) > 0 {
		v.viewed = make(chan struct{})
		p.enqueue(v)
	}
}

func (p *partition) enqueue(v *visit) {
	p.waiting = append(p.waiting, v)
	p.wantFetch.Raise()
}

// advance runs those of a visit's ops that a source has the cells for.
func (p *partition) advance(v *visit, from *source) {
	now, left := p.relay.options.Now(), v.todo[:0]
	p.pass++
	for _, t := range v.todo {
		if t.key.blockedIn == p.pass {
			p.rehearse(t, from, now)
		} else if p.run(v, t, from, now) {
			p.keys.release(t.key)
			continue
		}
		t.key.blockedIn, left = p.pass, append(left, t)
	}
	if v.todo = left; len(left) == 0 && v.viewed != nil && !isClosed(v.viewed) {
		close(v.viewed)
	}
}

// rehearse lets the next fetch serve an op that is waiting for its turn as well.
func (p *partition) rehearse(t task, from *source, now time.Time) {
	if from.fetch != nil && (!t.Code.IsWrite() || commutes(t.Op)) {
		p.try(t, from, now)
	}
}

// giveUp ends visits for which there will be no fetch.
func (p *partition) giveUp(visits []*visit, cause *op.Error) {
	for _, v := range visits {
		p.advance(v, &source{outage: cause})
	}
}

func (p *partition) awaitViews(ctx context.Context, v *visit, deadline time.Time) {
	if v.viewed == nil {
		return
	}
	// A link that swallows replies takes longer to fail than Redis clients wait before they send a write again.
	var impatient <-chan time.Time
	if p.outbox.journalled {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		impatient = timer.C
	}
	select {
	case <-v.viewed:
	case <-impatient:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.giveUp([]*visit{v}, op.Outage(errSlowFetch))
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, t := range v.todo {
			t.Result = op.Result{Err: op.Outage(context.Cause(ctx))}
			p.keys.release(t.key)
		}
		v.todo = nil
	}
}

// awaitUpstream waits for the log and the decisions, and returns the ops that had to wait for those.
func (p *partition) awaitUpstream(ctx context.Context, v *visit, deadline time.Time) (deferred []*op.Op) {
	if v.lastSeen != nil && !await(ctx, v.durable, deadline) {
		err := p.delay(ctx, v.lastSeen)
		for _, o := range v.resting {
			o.Withhold(err)
		}
	}
	var undecided error
	for _, d := range v.deciding {
		if v.cutOff {
			await(ctx, d.durable, deadline)
		} else if await(ctx, d.batch.applied, deadline) {
			d.op.Result = d.batch.decisions[d.index]
			continue
		}
		if undecided == nil {
			undecided = p.delay(ctx, d.batch)
		}
		if d.op.Withhold(undecided); isClosed(d.durable) {
			d.op.Err.Reason, d.op.Err.Detail = op.Pending, p.pendingWords()+d.op.Err.Detail
		}
	}
	if undecided != nil {
		for _, o := range v.deferred {
			o.Result = op.Result{Err: op.Outage(fmt.Errorf("an earlier write to the key has not been decided: %w", undecided))}
		}
		return nil
	}
	return v.deferred
}

// pendingWords says where a write is that is durable and has not been decided.
func (p *partition) pendingWords() string {
	switch {
	case p.outbox.journalled:
		return "the write is kept at this edge, and its result is not known until the centre has applied it: "
	case p.relay.options.Server != nil:
		return "the server has the write, and its result is not known yet: "
	}
	return "the write is in the log, and its result is not known yet: "
}
