//go:build external && all

package redis_test

import (
	"errors"
	"net"
	"slices"
	"testing"

	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/test/harness"
)

func TestSentinel(t *testing.T) {
	set := harness.RedisSentinel(t)
	cache := open(t, set.URL()+"&"+patient)

	t.Run("failover", func(t *testing.T) {
		p := partition{t, cache, 100}
		must(t, p.replace(at(1, 1, 0), "ca", "1"))
		// The replica falls behind: it has the first head, and never hears of the second.
		eventually(t, func() error { _, err := set.Replica.Do("HGET", p.key("live"), "ca"); return err }, nil)
		do(t, set.Primary, "ACL", "SETUSER", "default", "-psync", "-sync")
		do(t, set.Primary, "CLIENT", "KILL", "TYPE", "replica")
		must(t, p.publish(at(1, 1, 0), at(1, 2, 0), "ca", "2"))
		p.holds(at(1, 2, 0), "ca", "2")

		must(t, set.Failover())
		eventually(t, func() error { return p.publish(at(1, 2, 0), at(1, 3, 0)) }, redis.ErrDiverged)
		eventually(t, func() error { return p.replace(at(2, 3, 0), "ca", "3") }, nil)
		p.holds(at(2, 3, 0), "ca", "3")
	})
	contract(t, cache)
}

func TestCluster(t *testing.T) {
	set := harness.RedisCluster(t)
	cache := open(t, set.URL()+"&"+patient)
	contract(t, cache)

	owner := func(p partition) int {
		return slices.IndexFunc(set.Nodes, func(node *harness.Peer) bool {
			_, err := node.Do("EXISTS", p.key("live"))
			return err == nil
		})
	}
	t.Run("a node dies and returns", func(t *testing.T) {
		p := partition{t, cache, 100}
		must(t, p.replace(at(1, 1, 0), "ca", "1"))
		node := set.Nodes[owner(p)]
		node.Kill()
		isAway(t, p.check())
		must(t, node.Revive(nil))
		eventually(t, p.check, redis.ErrMissing)
		eventually(t, func() error { return p.replace(at(2, 1, 0), "ca", "1") }, nil)
	})
	t.Run("a trim during a slot's move leaves no old cache key", func(t *testing.T) {
		p := partition{t, cache, 101}
		must(t, p.replace(at(1, 1, 0)))
		must(t, p.refill(at(1, 1, 0), "ca", "old"))
		must(t, p.publish(at(1, 1, 0), at(1, 2, 0), "ca", "new"))

		from, to := set.Nodes[owner(p)], set.Nodes[(owner(p)+1)%len(set.Nodes)]
		slot, toID := do(t, from, "CLUSTER", "KEYSLOT", p.key("live")), do(t, to, "CLUSTER", "MYID")
		host, port, _ := net.SplitHostPort(to.Addr)
		move := func(keys ...any) {
			do(t, from, append([]any{"MIGRATE", host, port, "", 0, 10_000, "KEYS"}, keys...)...)
		}
		do(t, to, "CLUSTER", "SETSLOT", slot, "IMPORTING", do(t, from, "CLUSTER", "MYID"))
		do(t, from, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
		move(p.key("live"), p.key("index"))
		trimErr := p.trim(at(1, 2, 0), at(1, 2, 2), "ca")
		move(do(t, from, "CLUSTER", "GETKEYSINSLOT", slot, 10).([]any)...)
		do(t, to, "CLUSTER", "SETSLOT", slot, "NODE", toID)
		do(t, from, "CLUSTER", "SETSLOT", slot, "NODE", toID)

		switch {
		case trimErr == nil:
			p.holds(at(1, 2, 2), "ca", unknown)
		case !errors.Is(p.check(), redis.ErrMissing):
			p.holds(at(1, 2, 0), "ca", "new")
		}
		must(t, p.replace(at(2, 2, 2)))
		p.holds(at(2, 2, 2), "ca", unknown)
	})
}
