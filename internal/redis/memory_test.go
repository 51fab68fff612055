//go:build external

package redis_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/test/harness"
)

func TestLosingEitherKeyLosesTheLiveHash(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		cache := open(t, server.URL()+"?"+patient)
		for number, lost := range []string{"live", "index"} {
			p, head := partition{t, cache, number}, at(1, 9, 5)
			must(t, p.replace(head, "Ta", "1", "ca", "1"))
			must(t, p.refill(head, "cb", "1"))
			do(t, server, "DEL", p.key(lost))

			keys := do(t, server, "DBSIZE")
			is(t, p.check(), redis.ErrMissing)
			is(t, p.publish(head, head), redis.ErrDiverged)
			is(t, p.publish(head, at(1, 10, 5), "Tb", "1"), redis.ErrDiverged)
			must(t, p.refill(head, "cc", "1"))
			if now := do(t, server, "DBSIZE"); now != keys {
				t.Errorf("without the %s key, calls took Redis from %v keys to %v", lost, keys, now)
			}

			must(t, p.replace(at(2, 8, 5), "Tc", "1"))
			got, err := cache.Read(t.Context(), number, cell.Query{Names: names("Ta", "ca", "cb"), Spans: []cell.Span{{To: []byte("z"), Limit: 9}}})
			must(t, err)
			readsAs(p, got, cells("Ta", unknown, "ca", unknown, "cb", unknown), cells("Tc", "1"))
		}
	})
}

func TestAScriptThatFailsPartWayLeavesNoLiveHash(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		p := partition{t, open(t, server.URL()+"?"+patient), 0}
		for _, c := range []struct {
			denied string
			call   func() error
		}{
			{"zrem", func() error { return p.publish(at(1, 1, 0), at(1, 2, 0), "ca", "2", "Ta", "") }},
			{"zrem", func() error { return p.trim(at(1, 1, 0), at(1, 1, 1), "ca", "Ta") }},
			{"zrem", func() error { return p.replace(at(2, 2, 0), "ca", "2", "Ta", "") }},
			{"zadd", func() error { return p.publish(at(1, 1, 0), at(1, 2, 0), "Tb", "2") }},
		} {
			must(t, p.replace(at(1, 1, 0), "ca", "1", "Ta", "1"))
			do(t, server, "ACL", "SETUSER", "default", "-"+c.denied)
			if c.call() == nil {
				t.Fatalf("the call did without %s", c.denied)
			}
			do(t, server, "ACL", "SETUSER", "default", "+"+c.denied)
			is(t, p.check(), redis.ErrMissing)
		}
	})
}

func TestAFullRedisRefusesWritesWholeAndRecovers(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		p := partition{t, open(t, server.URL()+"?"+patient), 0}
		full := func(err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), "OOM") {
				t.Fatalf("got %v; want an OOM error", err)
			}
		}
		must(t, p.replace(at(1, 0, 0), "Ta", "1"))
		must(t, p.cache.Publish(t.Context(), 0, at(1, 0, 0), at(1, 1, 0), bulky(2000), nil))
		do(t, server, "CONFIG", "SET", "maxmemory", "12mb")

		full(p.publish(at(1, 1, 0), at(1, 2, 0), "Ta", "2"))
		full(p.refill(at(1, 1, 0), "cb", "1"))
		must(t, p.publish(at(1, 1, 0), at(1, 1, 0)))
		must(t, p.cache.Claim(t.Context()))
		p.holds(at(1, 1, 0), "Ta", "1", "cb", unknown)

		// The live hash itself is what fills Redis.
		full(p.replace(at(2, 2, 2), "Ta", "2"))
		is(t, p.check(), redis.ErrMissing)
		eventually(t, func() error { return p.replace(at(2, 2, 2), "Ta", "2") }, nil)
		p.holds(at(2, 2, 2), "Ta", "2")
	})
}

func TestEvictionNeverLeavesPartOfALiveHash(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		const partitions = 100
		cache, all, missing := open(t, server.URL()+"?"+patient), bulky(20), 0
		for number := range partitions {
			must(t, cache.Replace(t.Context(), number, at(1, 1, 0), all))
		}
		for number := range partitions {
			got, err := cache.Read(t.Context(), number, cell.Query{Names: namesOf(all), Spans: []cell.Span{{To: []byte("z"), Limit: 99}}})
			if errors.Is(err, redis.ErrMissing) {
				missing++
				continue
			}
			must(t, err)
			readsAs(partition{t, cache, number}, got, all, all)
		}
		if missing == 0 || missing == partitions {
			t.Fatalf("%d of %d live hashes were evicted; want some", missing, partitions)
		}
	}, "--maxmemory", "12mb", "--maxmemory-policy", "allkeys-random")
}

func TestOnlyCacheKeysExpireAndNotTogether(t *testing.T) {
	server := harness.Redis(t)
	p := partition{t, open(t, server.URL()+"?"+patient), 0}
	must(t, p.replace(at(1, 0, 0), "Ta", "1"))
	must(t, p.cache.Refill(t.Context(), 0, at(1, 0, 0), numbered('c', 50)))
	lasting, minutes := 0, map[int64]bool{}
	for _, key := range do(t, server, "KEYS", "*").([]any) {
		if key != "reckon:instance" && !strings.Contains(key.(string), instance) {
			t.Errorf("the key %q lacks the instance id", key)
		}
		if ttl := do(t, server, "TTL", key).(int64); ttl < 0 {
			lasting++
		} else {
			minutes[ttl/60] = true
		}
	}
	if lasting != 3 || len(minutes) < 3 {
		t.Errorf("%d keys last, and the others expire in the minutes %v; want 3, and a spread", lasting, minutes)
	}
}

// bulky returns listed cells of 12 KB.
func bulky(count int) []cell.Cell {
	list := numbered('T', count)
	for i := range list {
		list[i].Value = append(list[i].Value, make([]byte, 12<<10)...)
	}
	return list
}
