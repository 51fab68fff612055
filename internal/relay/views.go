package relay

import (
	"container/list"
	"time"

	"github.com/reckon/reckon/internal/draft"
)

const (
	// viewBytes and fetchBytes are about what a view and a fetch take, beyond their cells and keys.
	viewBytes  = 160
	fetchBytes = 1024
	// keepStale is how long a view is kept to be served stale in an outage, room allowing.
	keepStale = 30 * time.Second
)

// A fetched is cells as of one position, which the views of many keys share.
type fetched struct {
	draft.Base
	// at is when they were asked for.
	at    time.Time
	bytes int

	// viewed are the keys that have had a view of it, of which views still do.
	viewed []*key
	views  int
	place  *list.Element
}

// A view is a key as this relay shows it. All its cells are from one fetch:
// an op that needs one more gets a whole new view, since cells from two
// positions would include different numbers of the relay's own batches.
type view struct {
	draft.Sheet
	from  *fetched
	bytes int
	// uses counts the ops that it has served, up to busyUses.
	uses     uint8
	renewing bool
	// bare says that some of the relay's own writes in it were stripped.
	bare bool
	// outdated says that a newer count has been shown, so that the view is only for an outage.
	outdated bool
}

func (v *view) isFresh(now time.Time) bool { return !v.outdated && now.Sub(v.from.at) < freshFor }

// views is a cache that drops the oldest fetch first. A view is fresh only for a
// moment, so one that is in use is never old, and its cells can only go with all its neighbours'.
type views struct {
	keys *keys
	// fetches are those that have views, oldest first.
	fetches         list.List
	bytes, maxBytes int
	// ageless keeps views until their room is needed.
	ageless bool
	// overtaken are the keys that were outdated while the last read was under way.
	overtaken map[string]bool
}

func (c *views) put(k *key, v *view) {
	f := v.from
	if f.views++; f.views == 1 {
		f.place, c.bytes = c.fetches.PushBack(f), c.bytes+f.bytes
	}
	f.viewed = append(f.viewed, k)
	c.detach(k)
	k.view, v.outdated = v, c.overtaken[string(k.name)]
	v.bytes += len(k.name) + keyBytes + viewBytes
	c.bytes += v.bytes
}

// grow counts more bytes for a view that has been put.
func (c *views) grow(v *view, bytes int) { v.bytes, c.bytes = v.bytes+bytes, c.bytes+bytes }

// detach takes away the view, if any, of a key that is still in use.
func (c *views) detach(k *key) {
	if k.view == nil {
		return
	}
	f := k.view.from
	k.view, c.bytes = nil, c.bytes-k.view.bytes
	if f.views--; f.views == 0 {
		c.fetches.Remove(f.place)
		f.viewed, c.bytes = nil, c.bytes-f.bytes
	}
}

// makeRoom comes before the views of a fetch are put.
func (c *views) makeRoom(next *fetched) {
	c.dropWhile(func(oldest *fetched) bool {
		return c.bytes+next.bytes > c.maxBytes || !c.ageless && next.at.Sub(oldest.at) > keepStale
	})
}

func (c *views) clear() { c.dropWhile(func(*fetched) bool { return true }) }

func (c *views) dropWhile(due func(oldest *fetched) bool) {
	for c.fetches.Len() > 0 {
		oldest, _ := c.fetches.Front().Value.(*fetched)
		if !due(oldest) {
			return
		}
		for _, k := range oldest.viewed {
			if k.view != nil && k.view.from == oldest {
				c.detach(k)
				c.keys.dropIfUnused(k)
			}
		}
	}
}
