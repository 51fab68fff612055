package relay

import (
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// A fetched is cells as of one position, which the views of many keys share.
type fetched struct {
	draft.Base
	// at is when they were asked for.
	at time.Time
}

// A view is a key as this relay shows it. All its cells are from one fetch:
// an op that needs one more gets a whole new view, since cells from two
// positions would include different numbers of the relay's own batches.
type view struct {
	draft.Sheet
	from *fetched
	// bare says that some of the relay's own writes in it were stripped.
	bare bool
	// outdated says that a newer count has been shown, so that the view is only for an outage.
	outdated bool
}

func (v *view) isFresh(now time.Time) bool { return !v.outdated && now.Sub(v.from.at) < freshFor }

// viewBytes is about what a view takes, beyond its key and its cells.
const viewBytes = 128

// views is a cache in two generations. A view is fresh only for a moment, so
// how often it was used says nothing, and its cells can only go with all its
// neighbours'; dropping the older generation whole does both.
type views struct {
	newer, older           map[string]*view
	newerBytes, olderBytes int
	maxBytes               int
	turned                 time.Time
	// ageless keeps views until their room is needed.
	ageless bool
	// overtaken are the keys that were outdated while the last read was under way.
	overtaken map[string]bool
}

// keepStale is at least how long a view is kept to be served stale in an outage, room allowing.
const keepStale = 30 * time.Second

func (c *views) bytes() int { return c.newerBytes + c.olderBytes }

func (c *views) get(key []byte) *view {
	if v := c.newer[string(key)]; v != nil {
		return v
	}
	return c.older[string(key)]
}

func (c *views) put(key []byte, v *view) {
	c.newer[string(key)], v.outdated = v, c.overtaken[string(key)]
	c.newerBytes += len(key) + viewBytes
}

func (c *views) drop(key string) {
	delete(c.newer, key)
	delete(c.older, key)
}

func (c *views) clear() {
	c.newer, c.older, c.newerBytes, c.olderBytes = map[string]*view{}, nil, 0, 0
}

// makeRoom comes before the views of a fetch are put, and is given that fetch's size.
func (c *views) makeRoom(bytes int, now time.Time) {
	if c.newer == nil || c.newerBytes > c.maxBytes/2 || !c.ageless && now.Sub(c.turned) > keepStale {
		c.older, c.olderBytes = c.newer, c.newerBytes
		c.newer, c.newerBytes, c.turned = map[string]*view{}, 0, now
	}
	c.newerBytes += bytes
}

// rebuild makes the view that an op needs, from a fetch and the key's own ops
// since, and reports whether the fetch had all that those need.
func (p *partition) rebuild(of *op.Op, from *fetched, wants *draft.Wants, now time.Time) (v *view, whole bool) {
	v, whole = &view{Sheet: draft.Sheet{Base: &from.Base}, from: from}, true
	own := p.outbox.byKey[string(of.Key)]
	if own == nil {
		return v, true
	}
	var write op.Op
	for i := range own.ops {
		o := &own.ops[i]
		if o.start == hidden {
			continue
		}
		o.read(&write, of.Rule)
		// A write that came while cells were on their way is newer than the reads
		// that wait for them. To wait for its cells too might be to wait for ever.
		if !draft.SeesStripped(of) || o.turn%2 == 1 && int32(o.turn-p.firstTurn) > 0 {
			v.bare = v.bare || draft.Strippable(&write)
			draft.Strip(&write, &p.bare)
		}
		if !p.tryOn(v, wants, &write, now) {
			o.needy, whole = true, false
		}
		p.views.newerBytes += p.draft.Keep()
	}
	return v, whole
}

// read decodes an op that is not hidden. This relay wrote it, or has checked it.
func (o *ownOp) read(into *op.Op, rule *config.Rule) {
	_, _, _ = wire.NextEntry(o.batch.Entries[o.start:], into)
	into.Rule = rule
}
