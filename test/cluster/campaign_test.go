//go:build external

package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func TestFaultsUnderLoadOnPostgres(t *testing.T) { campaign(t, harness.StartPostgres) }

func through(link *harness.Proxy, address, url string) string {
	return strings.Replace(url, address, link.Addr, 1)
}

// campaign breaks each part of a cluster in turn, while writers and readers use both nodes.
func campaign(t *testing.T, startDatabase func(string, ...string) (*harness.Database, error)) {
	t.Parallel()
	toKafka := harness.NewProxy(t, "")
	own := harness.SiteFor(t, harness.KafkaOptions{Advertise: toKafka.Addr}, startDatabase)
	toKafka.Aim(own.Kafka.Address)
	c := own.Cluster(t, 0, harness.Options{})
	toRedis, toSQL := harness.NewProxy(t, c.Cache.Addr), harness.NewProxy(t, own.Database.Addr)
	c.Kafka, c.Redis, c.SQL = through(toKafka, own.Kafka.Address, c.Kafka), through(toRedis, c.Cache.Addr, c.Redis), through(toSQL, own.Database.Addr, c.SQL)
	must(t, c.AddNodes(2, harness.Options{Config: rules, Flags: []string{"--partitions", "4"}}))
	load := startLoad(t, c.Nodes)
	old, err := c.Cache.Snapshot()
	must(t, err)

	// An outage outlasts a request's patience, and a freeze the consumer group's.
	const outage, pastRebalance = 3 * time.Second, 9 * time.Second
	dropReplies := func(link *harness.Proxy) func() {
		return func() { link.DropReplies(); time.Sleep(outage); link.Heal() }
	}
	for _, fault := range []struct {
		name   string
		inject func()
	}{
		{"empty Redis", func() { emptyRedis(t, c) }},
		{"kill Redis", func() { c.Cache.Kill(); time.Sleep(outage); must(t, c.Cache.Revive(nil)) }},
		{"restore an old Redis", func() { must(t, c.Cache.Revive(old)) }},
		{"kill a node and its workers", func() { load.restart(1) }},
		{"freeze a node and its workers", func() { freeze(t, c.Nodes[1]); time.Sleep(pastRebalance); wake(t, c.Nodes[1]) }},
		{"kill the database", func() { own.Database.Kill(); time.Sleep(outage); must(t, own.Database.Restart()) }},
		{"kill the broker", func() { must(t, own.Kafka.Restart()) }},
		{"drop Redis's replies", dropReplies(toRedis)},
		{"drop the database's replies", dropReplies(toSQL)},
		{"drop the broker's replies", dropReplies(toKafka)},
	} {
		began := time.Now()
		fault.inject()
		load.awaitProgress()
		t.Logf("%s: counting again after %v", fault.name, time.Since(began).Round(100*time.Millisecond))
	}
	for key, total := range load.finish() {
		awaitStored(t, c, key, total)
	}
}
