package relay

import (
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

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

// run reports whether it has dealt with an op.
func (p *partition) run(v *visit, t task, from *source, now time.Time) bool {
	o, isWrite := t.Op, t.Code.IsWrite()
	switch state := v.keys[t.key]; {
	case v.renews:
		return from.outage != nil || from.fetch != nil && p.try(t, from, now)
	case state == keyDeferred || state == keyDeciding && !isWrite:
		v.deferred = append(v.deferred, o)
		v.set(t.key, keyDeferred)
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
			p.decide(v, t, now)
			return true
		}
		// A write to an eventual key waits anyway, and must be refused rather than acknowledged and set aside.
		if o.Flags.Has(op.Blind) && o.Rule.Class == config.Buffered && o.Rule.MaxKeys == 0 {
			p.acceptBlind(t, now)
			return true
		}
	}

	viewed := p.try(t, from, now)
	switch {
	case !viewed && from.outage == nil:
		return false
	case from.outage != nil && (!o.Flags.Has(op.Lenient) || !viewed && !isWrite):
		o.Result = op.Result{Err: from.outage}
		return true
	case isWrite && o.Rule.MaxKeys > 0 && (!viewed || !o.Found):
		p.decide(v, t, now) // other nodes may be adding keys too
		return true
	case isWrite:
		p.accept(t, viewed, now)
	}
	if from.outage != nil && o.Err == nil {
		// Without a journal an outage is brief, and a write can do without its value.
		if o.Doubts |= op.Stale; isWrite && !p.outbox.journalled {
			o.Doubts |= op.NoValue
		}
	}
	p.rest(v, t)
	return true
}

// rest keeps back the result of an op on an eventual key until the key's own writes are durable.
func (p *partition) rest(v *visit, t task) {
	if t.Rule.Class != config.Eventual {
		return
	}
	if last := t.key.lastBatch(); last != nil && !isClosed(last.durable()) {
		if v.resting = append(v.resting, t.Op); v.lastSeen == nil || last.Sequence >= v.lastSeen.Sequence {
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

// accept takes a write that commutes, which if viewed has just been tried.
func (p *partition) accept(t task, viewed bool, now time.Time) {
	if !viewed {
		t.Result = op.Result{Doubts: op.NoValue, Changed: true}
	}
	switch {
	case t.Err != nil:
	case mayRepeat(t.Op):
		t.Value, t.Doubts = t.Prior, t.Doubts|op.Undecided
		p.post(t, unshown, now)
	case viewed:
		p.views.grow(t.key.view, p.draft.Keep())
		p.post(t, shown, now)
	default:
		p.views.detach(t.key) // it would lack this write
		p.post(t, shown, now)
	}
}

// post puts a write in the outbox. A full batch has nothing to gain by waiting for the next flush.
func (p *partition) post(t task, as role, now time.Time) *batch {
	b := p.outbox.add(t, as, now)
	if b.isFull() && p.sendFailure.err == nil {
		p.wantSend.Raise()
	}
	return b
}

func (p *partition) decide(v *visit, t task, now time.Time) {
	b := p.post(t, decided, now)
	v.deciding = append(v.deciding, decision{t.Op, b, len(b.decisions) - 1, b.durable()})
	v.set(t.key, keyDeciding)
	v.cutOff = p.cutOff(now)
	p.wantSend.Raise()
	p.relay.saver.wanted.Raise()
}

// acceptBlind takes a write that commutes, and fetches nothing for it.
func (p *partition) acceptBlind(t task, now time.Time) {
	v := t.key.view
	viewed := v != nil && p.tryView(v, nil, t.Op, now)
	// It is too late to refuse a sum, and too rash to refuse on an old view. Upstream will keep what it cannot apply.
	if viewed && t.Err != nil && (t.Flags.Has(op.Accepted) || !v.isFresh(now)) {
		viewed = false
	}
	p.accept(t, viewed, now)
}
