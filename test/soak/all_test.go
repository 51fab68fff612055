//go:build external && all && linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func TestEachBrokenPromiseIsNamed(t *testing.T) {
	// Only the faults that can show a break, so that the run is short.
	shownBy := map[promise][]string{
		kept: {"kill -9"}, once: {"lost replies"}, neverFalls: {"cut link"}, neverZero: {"cut link"}, refusesWhenFull: {"full disk"},
	}
	for p := kept; p <= refusesWhenFull; p++ {
		t.Run(fmt.Sprint("promise ", int(p)), func(t *testing.T) {
			deploy := func(r *run) *deployment {
				d := oneNode("single", true)(r)
				d.faults = slices.DeleteFunc(d.faults, func(f fault) bool { return !slices.Contains(shownBy[p], f.kind) })
				return d
			}
			v := plan{seed: 1, duration: 3 * time.Minute, product: "postgres", deploy: []func(*run) *deployment{deploy}, edits: []edit{breaks[p]}}.carryOut(t)
			if t.Log(v); !slices.Contains(v.broken(), p) {
				t.Errorf("the soak did not say that %v", p)
			}
		})
	}
}

func TestAClusterOnEachDatabase(t *testing.T) {
	for _, product := range []string{"mariadb", "mysql", "postgres"} {
		t.Run(product, func(t *testing.T) {
			t.Parallel()
			deploy := func(r *run) *deployment {
				d := cluster(r)
				d.faults = slices.DeleteFunc(d.faults, func(f fault) bool {
					return !slices.Contains([]string{"the database", "the broker", "Kafka", "SQL from node A", "node B"}, f.target)
				})
				return d
			}
			plan{seed: 1, product: product, deploy: []func(*run) *deployment{deploy}}.mustPass(t)
		})
	}
}

func TestAFailoverOfSentinels(t *testing.T) {
	t.Parallel()
	sentinels := harness.RedisSentinel(t)
	onOtherRedis(t, sentinels.URL(), sentinels.Failover)
}

func TestLosingPartOfARedisCluster(t *testing.T) {
	t.Parallel()
	shards := harness.RedisCluster(t)
	onOtherRedis(t, shards.URL(), func() error {
		shards.Nodes[0].Kill()
		time.Sleep(longOutage)
		return shards.Nodes[0].Revive(nil)
	})
}

// onOtherRedis soaks a cluster whose Redis has one loss of its own, among the faults of one node.
func onOtherRedis(t *testing.T, url string, lose func() error) {
	deploy := func(r *run) *deployment {
		d := cluster(r)
		d.faults = slices.DeleteFunc(d.faults, func(f fault) bool { return f.target != "node B" })
		d.addFault("lost primary", "Redis", func(*rand.Rand, time.Duration) bool { d.check(lose()); return true })
		return d
	}
	plan{seed: 1, brief: true, product: "postgres", otherRedis: url, deploy: []func(*run) *deployment{deploy}}.mustPass(t)
}
