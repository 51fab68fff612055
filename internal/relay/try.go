package relay

import (
	"time"

	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
)

const (
	// A view that has served busyUses ops is fetched again at the age of renewAfter, so that a
	// busy key's ops never wait. That leaves upstream the rest of freshFor to answer.
	busyUses   = 16
	renewAfter = 300 * time.Millisecond
)

// A source is where ops get views: from the cache, while they are fresh, unless one of these is set.
type source struct {
	// fetch makes new views, and wants takes what they lack.
	fetch *fetched
	wants *draft.Wants
	// lacking are the views that could not be made whole. Ops run on them only to add to wants.
	lacking map[*key]*view
	// outage ends every op. A Lenient one makes do with a stale view, or with none.
	outage *op.Error
}

// try runs an op on its key's view without changing that, and reports whether there was one that would do.
func (p *partition) try(t task, from *source, now time.Time) bool {
	// A server works out what an op needs. Before the first fetch there is only that to learn, and which own writes are needy.
	if from.fetch != nil && from.fetch.at.IsZero() && p.relay.options.Server != nil && len(t.key.own) == 0 {
		return false
	}
	v, deep := t.key.view, draft.SeesStripped(t.Op)
	if !t.Code.HasKey() || v != nil && deep && v.bare {
		v = nil
	}
	switch {
	case from.outage != nil:
		return v != nil && p.tryView(v, nil, t.Op, now)
	case from.fetch == nil:
		return v != nil && p.tryCached(v, t, now)
	case !t.Code.HasKey():
		return p.tryOn(&view{Sheet: draft.Sheet{Base: &from.fetch.Base}}, from.wants, t.Op, now)
	case v != nil && v.from == from.fetch:
		return p.tryView(v, from.wants, t.Op, now)
	}
	v, whole := from.lacking[t.key], false
	if v == nil || deep {
		v, whole = p.rebuild(t, from.fetch, from.wants, now)
	}
	if whole = p.tryView(v, from.wants, t.Op, now) && whole; whole && !from.fetch.at.IsZero() {
		p.views.put(t.key, v) // but an op can be refused before anything has been fetched
	} else if !whole && !deep {
		from.lacking[t.key] = v
	}
	return whole
}

// tryCached tries an op on a view if that is fresh, and has a busy one renewed in time.
func (p *partition) tryCached(v *view, t task, now time.Time) bool {
	age := now.Sub(v.from.at)
	if v.outdated || age >= freshFor || !p.tryView(v, nil, t.Op, now) {
		return false
	}
	if v.uses < busyUses {
		v.uses++
	} else if age >= renewAfter && !v.renewing {
		v.renewing = true
		t.key.tasks++
		p.enqueue(&visit{renews: true, todo: []task{{&op.Clone([]op.Op{*t.Op})[0], t.key}}})
	}
	return true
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

func (p *partition) tryOn(v *view, wants *draft.Wants, o *op.Op, now time.Time) bool {
	p.alone[0] = *o
	p.alone[0].Flags &^= op.Joined
	whole := p.draft.Try(&v.Sheet, wants, p.alone[:], now.UnixMilli())
	o.Result, p.alone[0] = p.alone[0].Result, op.Op{}
	return whole
}

// rebuild makes the view that an op needs, from a fetch and the key's own ops
// since, and reports whether the fetch had all that those need.
func (p *partition) rebuild(t task, from *fetched, wants *draft.Wants, now time.Time) (v *view, whole bool) {
	v, whole = &view{Sheet: draft.Sheet{Base: &from.Base}, from: from}, true
	for i := range t.key.own {
		o := &t.key.own[i]
		if o.start == hidden {
			continue
		}
		var write op.Op
		o.read(&write, t.Rule)
		// A write that came while cells were on their way is newer than the reads
		// that wait for them. To wait for its cells too might be to wait for ever.
		if !draft.SeesStripped(t.Op) || o.turn%2 == 1 && int32(o.turn-p.firstTurn) > 0 {
			v.bare = v.bare || draft.Strippable(&write)
			draft.Strip(&write, &p.bare)
		}
		if !p.tryOn(v, wants, &write, now) {
			o.needy, whole = true, false
		}
		v.bytes += p.draft.Keep()
	}
	return v, whole
}
