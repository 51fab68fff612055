//go:build external

package redis_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/test/harness"
)

const (
	instance = "ours"
	// patient lifts the timeouts for tests that are not about them, since the machine may be busy.
	patient = "dial_timeout=1m&write_timeout=1m"
	// unknown is what Redis has to say of a name that it does not hold.
	unknown = "?"
)

// onEachServer runs a test on a Redis and on a Valkey of its own.
func onEachServer(t *testing.T, test func(*testing.T, *harness.Peer), flags ...string) {
	t.Run("redis", func(t *testing.T) { test(t, harness.Redis(t, flags...)) })
	t.Run("valkey", func(t *testing.T) { test(t, harness.Valkey(t, flags...)) })
}

func open(tb testing.TB, url string) *redis.Cache {
	tb.Helper()
	cache, err := redis.Open(tb.Context(), redis.Options{URL: url, Instance: instance})
	must(tb, err)
	tb.Cleanup(cache.Close)
	return cache
}

// A partition is the one that a test works on.
type partition struct {
	*testing.T
	cache  *redis.Cache
	number int
}

func (p partition) replace(next redis.Head, namesAndValues ...string) error {
	return p.cache.Replace(p.Context(), p.number, next, cells(namesAndValues...))
}

func (p partition) publish(prev, next redis.Head, namesAndValues ...string) error {
	return p.cache.Publish(p.Context(), p.number, prev, next, cells(namesAndValues...), nil)
}

func (p partition) trim(prev, next redis.Head, trimmed ...string) error {
	return p.cache.Publish(p.Context(), p.number, prev, next, nil, names(trimmed...))
}

func (p partition) refill(seen redis.Head, namesAndValues ...string) error {
	return p.cache.Refill(p.Context(), p.number, seen, cells(namesAndValues...))
}

func (p partition) check() error {
	_, err := p.cache.Read(p.Context(), p.number, cell.Query{})
	return err
}

// holds requires a head, and a value or unknown for each name.
func (p partition) holds(head redis.Head, namesAndValues ...string) {
	p.Helper()
	want := cells(namesAndValues...)
	got, err := p.cache.Read(p.Context(), p.number, cell.Query{Names: namesOf(want)})
	must(p, err)
	if got.Head != head {
		p.Fatalf("the head is %+v; want %+v", got.Head, head)
	}
	for i, c := range want {
		if value := valueOf(got, i); value != string(c.Value) {
			p.Fatalf("%q reads as %q; want %q", c.Name, value, c.Value)
		}
	}
}

// key returns the name in Redis of the partition's "live" hash or "index".
func (p partition) key(suffix string) string {
	return fmt.Sprintf("reckon:{%s:%d}:%s", instance, p.number, suffix)
}

func valueOf(r redis.Reading, i int) string {
	if !r.Known[i] {
		return unknown
	}
	return string(r.Values[i])
}

func cells(namesAndValues ...string) (list []cell.Cell) {
	for i := 0; i < len(namesAndValues); i += 2 {
		list = append(list, cell.Cell{Name: []byte(namesAndValues[i]), Value: []byte(namesAndValues[i+1])})
	}
	return list
}

func names(texts ...string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

func namesOf(cells []cell.Cell) (list [][]byte) {
	for _, c := range cells {
		list = append(list, c.Name)
	}
	return list
}

// numbered returns cells of one family, in order.
func numbered(family cell.Family, count int) []cell.Cell {
	list := make([]cell.Cell, count)
	for i := range list {
		list[i] = cell.Cell{Name: fmt.Appendf(nil, "%cviews:%07d", family, i), Value: fmt.Append(nil, i)}
	}
	return list
}

func at(generation uint64, position, checkpoint int64) redis.Head {
	return redis.Head{Generation: generation, Rules: 1, Position: position, Checkpoint: checkpoint}
}

func do(tb testing.TB, server *harness.Peer, args ...any) any {
	tb.Helper()
	reply, err := server.Do(args...)
	must(tb, err)
	return reply
}

func must(tb testing.TB, err error) {
	tb.Helper()
	is(tb, err, nil)
}

func is(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Fatalf("got the error %v; want %v", err, want)
	}
}

// eventually repeats try until it returns want.
func eventually(tb testing.TB, try func() error, want error) {
	tb.Helper()
	err := try()
	for deadline := time.Now().Add(time.Minute); !errors.Is(err, want) && time.Now().Before(deadline); err = try() {
		time.Sleep(20 * time.Millisecond)
	}
	is(tb, err, want)
}
