//go:build external && all

package cluster

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestFaultsUnderLoadOnMariaDB(t *testing.T) { campaign(t, harness.StartMariaDB) }

func TestFaultsUnderLoadOnMySQL(t *testing.T) { campaign(t, harness.StartMySQL) }

func TestAFailoverOfSentinelsUnderLoad(t *testing.T) {
	t.Parallel()
	sentinels := harness.RedisSentinel(t)
	load := loadOn(t, sentinels.URL())
	must(t, sentinels.Failover())
	load.awaitProgress()
	load.finish()
}

func TestLosingPartOfARedisClusterUnderLoad(t *testing.T) {
	t.Parallel()
	shards := harness.RedisCluster(t)
	load := loadOn(t, shards.URL())
	shards.Nodes[0].Kill()
	load.awaitProgress()
	load.finish()
}

func loadOn(t *testing.T, redisURL string) *load {
	c := site.Cluster(t, 0, harness.Options{})
	c.Redis = redisURL
	must(t, c.AddNodes(2, harness.Options{Config: rules, Flags: []string{"--partitions", "8"}}))
	if problem := statusOf(t, c.Nodes[0]).Redis.Problem; problem != "" {
		t.Fatal(problem)
	}
	return startLoad(t, c.Nodes)
}
