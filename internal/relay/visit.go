package relay

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
)

// A visit is one caller's ops on one partition. Once one op has to wait, so do
// the later ones on its key, and only those.
type visit struct {
	// The ops in todo wait for views, and viewed is closed when there are none.
	todo   []*op.Op
	viewed chan struct{}

	// resting are the ops whose results may be shown once lastSeen is durable.
	resting  []*op.Op
	lastSeen *batch
	durable  <-chan struct{}

	// deciding are the ops that upstream decides, and deferred those that must see them decided.
	deciding []decision
	deferred []*op.Op
	keys     map[string]keyState
	// cutOff says that upstream was long gone, so that no decision is waited for.
	cutOff bool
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

func (v *visit) set(key []byte, state keyState) {
	if v.keys == nil {
		v.keys = map[string]keyState{}
	}
	v.keys[string(key)] = state
}

// commutes reports whether a write has the same effect whatever other nodes do
// meanwhile, so that this node's view can stand for its result.
func commutes(o *op.Op) bool {
	switch {
	case len(o.ID) > 0 || o.Flags.Has(op.ExpiresIn|op.ExpiresAt|op.Persist):
		return false
	case mayRepeat(o):
		return o.Rule.Class == config.Buffered // which never waits
	}
	return o.Code == op.Add || o.Code == op.View || o.Code == op.Insert && o.Kind == op.Sketch
}

// mayRepeat reports whether a view counts only if no node has lately seen its visitor.
func mayRepeat(o *op.Op) bool {
	return o.Code == op.View && len(o.Visitor) > 0 && o.Rule.RepeatWindow > 0
}

// begin runs what it can from the views at hand, and queues the rest for a fetch.
func (p *partition) begin(v *visit) {
	asked := len(v.todo)
	if asked == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advance(v, &source{})
	p.relay.hits.Add(uint64(asked - len(v.todo)))
	p.relay.misses.Add(uint64(len(v.todo)))
	// In an outage, those who can do without do not wait to learn that it goes on.
	if err := p.fetchFailure.err; err != nil && len(v.todo) > 0 && v.todo[0].Flags.Has(op.Lenient) {
		p.advance(v, &source{outage: op.Outage(err)})
	}
	if len(v.todo) > 0 {
		v.viewed, p.waiting = make(chan struct{}), append(p.waiting, v)
		p.wantFetch.Raise()
	}
}

// A source is where advance gets views: from the cache, while they are fresh,
// unless one of these is set.
type source struct {
	// fetch makes new views, and wants takes what they lack.
	fetch *fetched
	wants *draft.Wants
	// lacking are the views that could not be made whole. Ops run on them only to add to wants.
	lacking map[string]*view
	// outage ends every op. A Lenient one makes do with a stale view, or with none.
	outage *op.Error
}

// advance runs those of a visit's ops that a source has the cells for.
func (p *partition) advance(v *visit, from *source) {
	now, left := p.relay.options.Now(), v.todo[:0]
	// Keys are told apart by their hashes. An op that is mistaken for one on a blocked key only waits with it.
	var blocked map[uint64]bool
	for i, o := range v.todo {
		if blocked != nil && blocked[xxhash.Sum64(o.Key)] {
			p.rehearse(o, from, now)
		} else if p.run(v, o, from, now) {
			continue
		}
		if blocked == nil {
			blocked = make(map[uint64]bool, len(v.todo)-i)
		}
		blocked[xxhash.Sum64(o.Key)], left = true, append(left, o)
	}
	if v.todo = left; len(left) == 0 && v.viewed != nil && !isClosed(v.viewed) {
		close(v.viewed)
	}
}

// run reports whether it has dealt with an op.
func (p *partition) run(v *visit, o *op.Op, from *source, now time.Time) bool {
	isWrite := o.Code.IsWrite()
	switch state := v.keys[string(o.Key)]; {
	case state == keyDeferred || state == keyDeciding && !isWrite:
		v.deferred = append(v.deferred, o)
		v.set(o.Key, keyDeferred)
		return true
	case p.refusal != nil:
		o.Result = op.Result{Err: p.refusal}
		return true
	case isWrite:
		decide := state == keyDeciding || !commutes(o)
		if refusal := p.admit(o, decide, now); refusal != nil {
			o.Result = op.Result{Err: refusal}
			return true
		}
		if decide {
			p.decide(v, o, now)
			return true
		}
		// A write to an eventual key waits anyway, and must be refused rather than acknowledged and set aside.
		if o.Flags.Has(op.Blind) && o.Rule.Class == config.Buffered && o.Rule.MaxKeys == 0 {
			p.acceptBlind(o, now)
			return true
		}
	}

	viewed := p.try(o, from, now)
	switch {
	case !viewed && from.outage == nil:
		return false
	case from.outage != nil && (!o.Flags.Has(op.Lenient) || !viewed && !isWrite):
		o.Result = op.Result{Err: from.outage}
		return true
	case isWrite && o.Rule.MaxKeys > 0 && (!viewed || !o.Found):
		p.decide(v, o, now) // other nodes may be adding keys too
		return true
	case isWrite:
		p.accept(o, viewed, now)
	}
	if from.outage != nil && o.Err == nil {
		// Without a journal an outage is brief, and a write can do without its value.
		if o.Doubts |= op.Stale; isWrite && !p.outbox.journalled {
			o.Doubts |= op.NoValue
		}
	}
	p.rest(v, o)
	return true
}

// rest keeps back the result of an op on an eventual key until the key's own writes are durable.
func (p *partition) rest(v *visit, o *op.Op) {
	if o.Rule.Class != config.Eventual {
		return
	}
	if last := p.outbox.byKey[string(o.Key)].last(); last != nil && !isClosed(last.durable()) {
		if v.resting = append(v.resting, o); v.lastSeen == nil || last.Sequence >= v.lastSeen.Sequence {
			v.lastSeen, v.durable = last, last.durable()
		}
		if p.outbox.journalled {
			p.relay.saver.wanted.Raise()
		} else {
			p.wantSend.Raise()
		}
	}
}

// cutOff reports whether sending has been failing for longer than anyone waits.
func (p *partition) cutOff(now time.Time) bool {
	return p.sendFailure.err != nil && now.Sub(p.sendFailure.since) > Patience
}

// admit refuses a write for which there is no room, or that would only wait in vain.
func (p *partition) admit(o *op.Op, decide bool, now time.Time) *op.Error {
	if (decide || o.Rule.Class == config.Eventual) && !p.outbox.journalled && p.cutOff(now) {
		return op.Outage(p.sendFailure.err)
	}
	if o.NeedsRoom() || p.outbox.bytes > 2*p.outbox.maxBytes && !o.Flags.Has(op.Accepted) {
		return p.full(now)
	}
	return nil
}

// try runs an op on its key's view without changing that, and reports whether there was one that would do.
func (p *partition) try(o *op.Op, from *source, now time.Time) bool {
	// A server works out what an op needs. Before the first fetch there is only that to learn, and which own writes are needy.
	if from.fetch != nil && from.fetch.at.IsZero() && p.relay.options.Server != nil && p.outbox.byKey[string(o.Key)] == nil {
		return false
	}
	var v *view
	if o.Code.HasKey() {
		v = p.views.get(o.Key)
	}
	deep := draft.SeesStripped(o)
	if v != nil && v.bare && deep {
		v = nil
	}
	switch {
	case from.fetch == nil:
		return v != nil && (from.outage != nil || v.isFresh(now)) && p.tryView(v, nil, o, now)
	case !o.Code.HasKey():
		return p.tryOn(&view{Sheet: draft.Sheet{Base: &from.fetch.Base}}, from.wants, o, now)
	case v != nil && v.from == from.fetch:
		return p.tryView(v, from.wants, o, now)
	}
	v, whole := from.lacking[string(o.Key)], false
	if v == nil || deep {
		v, whole = p.rebuild(o, from.fetch, from.wants, now)
	}
	if whole = p.tryView(v, from.wants, o, now) && whole; whole && !from.fetch.at.IsZero() {
		p.views.put(o.Key, v) // but an op can be refused before anything has been fetched
	} else if !whole && !deep {
		from.lacking[string(o.Key)] = v
	}
	return whole
}

// tryView strips a write, unless the view happens to have all that it needs. So
// no write waits for its visitor's cells, or loses its view when the hour turns.
func (p *partition) tryView(v *view, wants *draft.Wants, o *op.Op, now time.Time) bool {
	if !draft.Strippable(o) {
		return p.tryOn(v, wants, o, now)
	}
	if !v.bare && !mayRepeat(o) && p.tryOn(v, nil, o, now) {
		return true
	}
	stripped := *o
	draft.Strip(&stripped, &p.bare)
	whole := p.tryOn(v, wants, &stripped, now)
	o.Result, v.bare = stripped.Result, v.bare || !mayRepeat(o)
	return whole
}

// rehearse lets the next fetch serve an op that is waiting for its turn as well.
func (p *partition) rehearse(o *op.Op, from *source, now time.Time) {
	if from.fetch != nil && (!o.Code.IsWrite() || commutes(o)) {
		p.try(o, from, now)
	}
}

func (p *partition) tryOn(v *view, wants *draft.Wants, o *op.Op, now time.Time) bool {
	p.alone[0] = *o
	p.alone[0].Flags &^= op.Joined
	whole := p.draft.Try(&v.Sheet, wants, p.alone[:], now.UnixMilli())
	o.Result, p.alone[0] = p.alone[0].Result, op.Op{}
	return whole
}

// accept takes a write that commutes, which if viewed has just been tried.
func (p *partition) accept(o *op.Op, viewed bool, now time.Time) {
	if !viewed {
		o.Result = op.Result{Doubts: op.NoValue, Changed: true}
	}
	switch {
	case o.Err != nil:
	case mayRepeat(o):
		o.Value, o.Doubts = o.Prior, o.Doubts|op.Undecided
		p.outbox.add(o, unshown, now)
	case viewed:
		p.views.newerBytes += p.draft.Keep()
		p.outbox.add(o, shown, now)
	default:
		p.views.drop(string(o.Key)) // it would lack this write
		p.outbox.add(o, shown, now)
	}
}

func (p *partition) decide(v *visit, o *op.Op, now time.Time) {
	b := p.outbox.add(o, decided, now)
	v.deciding = append(v.deciding, decision{o, b, len(b.decisions) - 1, b.durable()})
	v.set(o.Key, keyDeciding)
	v.cutOff = p.cutOff(now)
	p.wantSend.Raise()
	p.relay.saver.wanted.Raise()
}

// post runs an op from the buffer. Its caller wants no value, so any view will do, or none.
func (p *partition) post(o *op.Op, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !o.Flags.Has(op.Accepted) {
		if refusal := cmp.Or(p.refusal, p.admit(o, false, now)); refusal != nil {
			o.Result = op.Result{Err: refusal}
			return
		}
	}
	if o.Code != op.Mergeable {
		p.acceptBlind(o, now)
		return
	}
	if v := p.views.get(o.Key); v == nil || !p.tryOn(v, nil, o, now) {
		o.Result = op.Result{Found: !o.Rule.KeepsDays()}
	}
}

// acceptBlind takes a write that commutes, and fetches nothing for it.
func (p *partition) acceptBlind(o *op.Op, now time.Time) {
	v := p.views.get(o.Key)
	viewed := v != nil && p.tryView(v, nil, o, now)
	// It is too late to refuse a sum, and too rash to refuse on an old view. Upstream will keep what it cannot apply.
	if viewed && o.Err != nil && (o.Flags.Has(op.Accepted) || !v.isFresh(now)) {
		viewed = false
	}
	p.accept(o, viewed, now)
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
		for _, o := range v.todo {
			o.Result = op.Result{Err: op.Outage(context.Cause(ctx))}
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
			d.op.Err.Reason, d.op.Err.Detail = op.Pending, "the write is in the log, and its result is not known yet: "+d.op.Err.Detail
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
