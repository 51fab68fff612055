package relay

import (
	"cmp"
	"context"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// sink is the buffer's. It runs under the buffer's lock, so it fetches nothing.
func (r *Relay) sink(_ context.Context, ops []op.Op) {
	now, rules := r.options.Now(), r.rules.Load()
	for i := range ops {
		o := &ops[i]
		if o.Rule = rules.Rule(o.Key); o.Rule.Class == config.Strong {
			o.Result = op.Result{Err: op.Errorf(op.Unavailable, "%q has just become a strong key; try again", o.Key)}
			continue
		}
		p := r.partitionOf(o)
		p.sunk = append(p.sunk, task{Op: o})
	}
	for _, p := range r.partitions {
		if len(p.sunk) > 0 {
			p.takeSunk(now)
		}
	}
}

func (p *partition) takeSunk(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys.holdAll(p.sunk)
	for _, t := range p.sunk {
		p.runSunk(t, now)
		p.keys.release(t.key)
	}
	clear(p.sunk)
	p.sunk = p.sunk[:0]
}

// runSunk runs an op whose caller wants no value, so any view will do, or none.
func (p *partition) runSunk(t task, now time.Time) {
	if !t.Flags.Has(op.Accepted) {
		if refusal := cmp.Or(p.refusal, p.admit(t.Op, false, now)); refusal != nil {
			t.Result = op.Result{Err: refusal}
			return
		}
	}
	if t.Code != op.Mergeable {
		p.acceptBlind(t, now)
	} else if v := t.key.view; v == nil || !p.tryOn(v, nil, t.Op, now) {
		t.Result = op.Result{Found: !t.Rule.KeepsDays()}
	}
}
