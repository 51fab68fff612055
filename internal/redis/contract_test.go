//go:build external

package redis_test

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/test/harness"
)

func TestContract(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) { contract(t, open(t, server.URL()+"?"+patient)) })
}

// contract holds for every kind of server. Each case has a partition of its own.
func contract(t *testing.T, cache *redis.Cache) {
	for number, c := range []struct {
		name string
		run  func(partition)
	}{
		{"a publish compares the whole head", publishComparesTheHead},
		{"a hash that is ahead is never replaced", aheadIsNeverReplaced},
		{"a new generation voids cache keys", newGenerationVoidsCacheKeys},
		{"a trim deletes cache keys and spares what changed", trimDeletesCacheKeys},
		{"a late refill is dropped", lateRefillIsDropped},
		{"a read is one snapshot", readIsOneSnapshot},
		{"a cell needs a name", cellNeedsAName},
		{"large calls", largeCalls},
		{"model", followsTheModel},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(partition{t, cache, number}) })
	}
}

func publishComparesTheHead(p partition) {
	const far = math.MaxInt64 - 2 // where doubles cannot tell neighbours apart
	head, next := at(math.MaxUint64, far, far-1), at(math.MaxUint64, far+1, far-1)
	is(p, p.check(), redis.ErrMissing)
	is(p, p.publish(head, next, "ca", "1"), redis.ErrDiverged)
	must(p, p.replace(head, "ca", "1"))
	for _, alter := range []func(*redis.Head){
		func(h *redis.Head) { h.Generation-- },
		func(h *redis.Head) { h.Rules++ },
		func(h *redis.Head) { h.Position-- },
		func(h *redis.Head) { h.Checkpoint-- },
	} {
		other := head
		alter(&other)
		is(p, p.publish(other, next, "ca", "2"), redis.ErrDiverged)
		is(p, p.publish(other, other), redis.ErrDiverged)
	}
	must(p, p.publish(head, head))
	p.holds(head, "ca", "1")
	must(p, p.publish(head, next, "ca", "2"))
	is(p, p.publish(head, next, "ca", "3"), redis.ErrDiverged)
	p.holds(next, "ca", "2")
}

func aheadIsNeverReplaced(p partition) {
	ascending := [][2]int64{{0, -1}, {0, 0}, {0, 255}, {0, 256}, {0, 1 << 53}, {0, 1<<53 + 1}, {0, math.MaxInt64}, {1, 0}, {256, 0}}
	for i, now := range ascending {
		head := redis.Head{Generation: 5, Rules: now[0], Position: now[1], Checkpoint: 9}
		must(p, p.replace(head, "ca", "first"))
		for _, earlier := range ascending[:i] {
			is(p, p.replace(redis.Head{Generation: 6, Rules: earlier[0], Position: earlier[1], Checkpoint: 10}, "ca", "old"), redis.ErrAhead)
		}
		p.holds(head, "ca", "first")
		head.Generation, head.Checkpoint = 4, 8
		must(p, p.replace(head, "cb", "level"))
		p.holds(head, "ca", unknown, "cb", "level")
	}
}

func newGenerationVoidsCacheKeys(p partition) {
	must(p, p.replace(at(1, 5, 5)))
	must(p, p.refill(at(1, 5, 5), "ca", "1", "cb", ""))
	p.holds(at(1, 5, 5), "ca", "1", "cb", "", "cc", unknown)
	must(p, p.replace(at(2, 5, 5)))
	p.holds(at(2, 5, 5), "ca", unknown, "cb", unknown)
}

func trimDeletesCacheKeys(p partition) {
	must(p, p.replace(at(1, 5, 5)))
	must(p, p.refill(at(1, 5, 5), "ca", "1", "Ta", "1", "cgone", "1", "cagain", "1", "ckept", "1", "cidle", "1"))
	must(p, p.publish(at(1, 5, 5), at(1, 6, 5), "ca", "2", "Ta", "2", "cgone", "", "cagain", "2", "ckept", "2"))
	p.holds(at(1, 6, 5), "ca", "2", "Ta", "2", "cgone", "")
	must(p, p.cache.Publish(p.Context(), p.number, at(1, 6, 5), at(1, 7, 6), cells("cagain", "3"), names("ca", "Ta", "cgone", "cagain")))
	p.holds(at(1, 7, 6), "ca", unknown, "Ta", unknown, "cgone", unknown, "cagain", "3", "ckept", "2", "cidle", "1")
}

func lateRefillIsDropped(p partition) {
	seen := at(1, 5, 5)
	must(p, p.refill(seen, "ca", "0"))
	must(p, p.replace(seen))
	must(p, p.publish(seen, at(1, 6, 5), "cb", "2"))
	must(p, p.refill(seen, "cb", "1", "cc", "1"))
	p.holds(at(1, 6, 5), "ca", unknown, "cb", "2", "cc", "1")

	must(p, p.trim(at(1, 6, 5), at(1, 6, 6), "cb"))
	must(p, p.refill(seen, "cb", "1"))
	p.holds(at(1, 6, 6), "cb", unknown)

	must(p, p.replace(at(2, 6, 6)))
	must(p, p.refill(at(1, 6, 6), "cb", "1"))
	p.holds(at(2, 6, 6), "cb", unknown)
}

func readIsOneSnapshot(p partition) {
	all := numbered('T', 2500)
	stamped := func(position int64) []cell.Cell {
		list := slices.Clone(all)
		for i := range list {
			list[i].Value = []byte{byte(position)}
		}
		return list
	}
	must(p, p.cache.Replace(p.Context(), p.number, at(1, 0, 0), stamped(0)))
	published := make(chan error, 1)
	go func() {
		var err error
		for position := int64(1); position <= 20 && err == nil; position++ {
			err = p.cache.Publish(p.Context(), p.number, at(1, position-1, 0), at(1, position, 0), stamped(position), nil)
		}
		published <- err
	}()
	query := cell.Query{Names: namesOf(all), Spans: []cell.Span{{From: []byte("T"), To: []byte("U"), Limit: len(all)}}}
	for len(published) == 0 {
		got, err := p.cache.Read(p.Context(), p.number, query)
		must(p, err)
		readsAs(p, got, stamped(got.Head.Position), stamped(got.Head.Position))
	}
	must(p, <-published)
}

// readsAs requires a reading to hold the values of named, and one page that holds paged.
func readsAs(p partition, got redis.Reading, named, paged []cell.Cell) {
	p.Helper()
	for i, c := range named {
		if valueOf(got, i) != string(c.Value) {
			p.Fatalf("at %+v, %q reads as %.20q; want %.20q", got.Head, c.Name, valueOf(got, i), c.Value)
		}
	}
	if page := got.Pages[0]; !reflect.DeepEqual(page, cell.Page{Cells: paged}) {
		p.Fatalf("at %+v, the page of %d cells before %q differs from the %d wanted", got.Head, len(page.Cells), page.Next, len(paged))
	}
}

func cellNeedsAName(p partition) {
	head := at(1, 1, 0)
	must(p, p.replace(head))
	_, err := p.cache.Read(p.Context(), p.number, cell.Query{Names: names("")})
	for i, err := range []error{err, p.replace(head, "", "x"), p.publish(head, head, "", "x"), p.trim(head, head, ""), p.refill(head, "", "x")} {
		if err == nil || !strings.Contains(err.Error(), "no name") {
			p.Errorf("call %d: %v", i, err)
		}
	}
	p.holds(head)
}

func largeCalls(p partition) {
	ctx, listed, unlisted := p.Context(), numbered('T', 100_000), numbered('c', 100_000)
	for i := range 100 {
		unlisted[i].Value = bytes.Repeat([]byte{byte(i)}, 16<<10)
	}
	unlisted[100].Value = make([]byte, 1<<20)
	read := func() redis.Reading {
		everything := cell.Span{To: []byte{0xff}, Limit: math.MaxInt}
		got, err := p.cache.Read(ctx, p.number, cell.Query{Names: namesOf(unlisted), Spans: []cell.Span{everything}})
		must(p, err)
		return got
	}
	must(p, p.replace(at(1, 0, 0)))
	must(p, p.cache.Publish(ctx, p.number, at(1, 0, 0), at(1, 1, 0), slices.Concat(unlisted, listed), nil))
	readsAs(p, read(), unlisted, listed)

	tombstones := slices.Clone(listed[:5001])
	for i := range tombstones {
		tombstones[i].Value = nil
	}
	must(p, p.cache.Publish(ctx, p.number, at(1, 1, 0), at(1, 2, 1), tombstones, namesOf(slices.Concat(unlisted, listed[10_000:]))))
	must(p, p.cache.Refill(ctx, p.number, at(1, 2, 1), unlisted))
	readsAs(p, read(), unlisted, listed[5001:10_000])
}
