package main

import (
	"context"
	"errors"
	"slices"
	"time"

	api "github.com/reckon/reckon"
)

// goFront is the Go API, as one way of opening it gives it.
func goFront(name string, open func(*target) (*api.Client, error)) front {
	return front{name: name, calls: slices.Concat(goReads(), goWrites()), open: func(t *target, undo *cleanup) (err error) {
		if t.client != nil {
			t.client.Close()
		}
		if t.client, err = open(t); t.client != nil {
			client := t.client
			undo.add(func() { client.Close() })
		}
		return err
	}}
}

func inGo(name string, traits trait, f family, do goCall) call {
	return call{name: name, traits: traits, ours: calling(f, do)}
}

func positive(n int64, err error) (bool, error)              { return n > 0, err }
func positiveFirst(n int64, _ bool, err error) (bool, error) { return n > 0, err }
func succeeded(err error) (bool, error)                      { return true, err }

func goReads() []call {
	return []call{
		inGo("Get", 0, items, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return positive(c.Get(ctx, keys[0]))
		}),
		inGo("Counts of 50 with Member", 0, likes, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			counts, err := c.Counts(ctx, keys, api.Member("u7"))
			return len(counts) == len(keys) && counts[0].HasMember, err
		}),
		inGo("Counts of a large hash", bulky|linear, fields, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			counts, err := c.Counts(ctx, []string{"large:hash"})
			return len(counts) == 1 && counts[0].Fields[keys[0]] > 0, err
		}),
		inGo("CountSketches of 3", 0, uniques, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return positiveFirst(c.CountSketches(ctx, keys[0], keys[1:3]...))
		}),
		inGo("Visitors of a week", 0, videos, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return positiveFirst(c.Visitors(ctx, keys[0], api.From(c.Today().AddDays(-6))))
		}),
		inGo("History of a week", 0, videos, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			today := c.Today()
			points, err := c.History(ctx, keys[0], api.ByDay, today.AddDays(-6), today)
			return len(points) == 7, err
		}),
		inGo("Top of 100", bulky, videos, func(ctx context.Context, c *api.Client, _ []string) (bool, error) {
			top, err := c.Top(ctx, "/watch/", 100)
			return len(top) == 100, err
		}),
		inGo("GetHold", 0, stocks, func(ctx context.Context, c *api.Client, _ []string) (bool, error) {
			hold, err := c.GetHold(ctx, "open-7")
			return len(hold.Changes) == 1, err
		}),
		inGo("OpenHolds, the first page", bulky, stocks, func(ctx context.Context, c *api.Client, _ []string) (bool, error) {
			for hold, err := range c.OpenHolds(ctx) {
				return hold.State == api.Held, err
			}
			return false, nil
		}),
	}
}

func goWrites() []call {
	adds := func(keys []string) []api.Write {
		return mapSlice(keys, func(key string) api.Write { return api.Add(key, 1) })
	}
	return []call{
		inGo("Add", writes, items, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return positive(c.Add(ctx, keys[0], 1))
		}),
		inGo("Counter, Add with an id, Get", writes, items, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			counter := c.Counter(keys[0])
			_, failure := counter.Add(ctx, 1, api.ID(newID()))
			value, err := counter.Get(ctx)
			return value > 0, errors.Join(failure, err)
		}),
		inGo("Tally", writes|bulky, hits, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return succeeded(c.Tally(ctx, keys[0], 1))
		}),
		inGo("TallyView", writes|bulky, hits, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return succeeded(c.TallyView(ctx, keys[0], keys[1]))
		}),
		inGo("Tally, Flush", writes|bulky, hits, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return succeeded(errors.Join(c.Tally(ctx, keys[0], 1), c.Flush(ctx)))
		}),
		inGo("Set, Delete", writes, items, func(ctx context.Context, c *api.Client, _ []string) (bool, error) {
			key := newID()
			failure := c.Set(ctx, key, 7)
			changed, err := c.Delete(ctx, key)
			return changed, errors.Join(failure, err)
		}),
		inGo("Persist, Expire", writes, sessions, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			_, failure := c.Persist(ctx, keys[0])
			changed, err := c.Expire(ctx, keys[0], 24*time.Hour)
			return changed, errors.Join(failure, err)
		}),
		inGo("AddMember, RemoveMember", writes, likes, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			member := newID()
			_, added, failure := c.AddMember(ctx, keys[0], member)
			_, removed, err := c.RemoveMember(ctx, keys[0], member)
			return added && removed, errors.Join(failure, err)
		}),
		inGo("MergeSketches", writes, uniques, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return succeeded(c.MergeSketches(ctx, "/seen/all", keys[0]))
		}),
		inGo("AddToSketch", writes, uniques, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			_, err := c.AddToSketch(ctx, keys[0], "u7")
			return succeeded(err)
		}),
		inGo("View", writes, videos, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			return positiveFirst(c.View(ctx, keys[0], keys[1]))
		}),
		inGo("Batch of 50", writes, items, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			results, err := c.Batch(ctx, adds(keys)...)
			return !slices.ContainsFunc(results, func(r api.Result) bool { return r.Err != nil }), err
		}),
		inGo("Atomic of 50", writes, stocks, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			results, err := c.Atomic(ctx, adds(keys))
			return len(results) == len(keys), err
		}),
		inGo("Hold, Confirm", writes, stocks, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			id := newID()
			state, _, err := c.Hold(ctx, id, time.Hour, api.Add(keys[0], -1))
			return state == api.Held, errors.Join(err, c.Confirm(ctx, id))
		}),
		inGo("Hold, Cancel", writes, stocks, func(ctx context.Context, c *api.Client, keys []string) (bool, error) {
			id := newID()
			_, _, failure := c.Hold(ctx, id, time.Hour, api.Add(keys[0], -1))
			state, err := c.Cancel(ctx, id)
			return state == api.Cancelled, errors.Join(failure, err)
		}),
	}
}
