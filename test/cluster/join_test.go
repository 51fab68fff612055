//go:build external

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reckon/reckon/test/harness"
)

func TestAWrongAddressIsAnErrorAndNotAnEmptyStore(t *testing.T) {
	t.Parallel()
	ours, theirs := site.Cluster(t, 1, as("all")), site.Cluster(t, 1, as("all"))
	unused := site.Cluster(t, 0, harness.Options{})
	for _, wrong := range []struct{ kafka, redis, sql, says string }{
		{theirs.Kafka, ours.Redis, ours.SQL, "whose topic is not on this Kafka"},
		{unused.Kafka, ours.Redis, ours.SQL, "whose topic is not on this Kafka"},
		{ours.Kafka, theirs.Redis, ours.SQL, "Redis"},
		{ours.Kafka, ours.Redis, theirs.SQL, "whose topic is not on this Kafka"},
		{ours.Kafka, ours.Redis, unused.SQL, "the database knows nothing of it"},
		{ours.Kafka, "", ours.SQL, "--redis is empty"},
	} {
		out, err := run(t, "serve", "--resp", "127.0.0.1:0", "--http", "127.0.0.1:0", "--kafka", wrong.kafka, "--redis", wrong.redis, "--sql", wrong.sql)
		if mustSay(t, err, wrong.says); strings.Contains(out, harness.DatabasePassword) {
			t.Errorf("the password is in %s", out)
		}
	}
	_, err := run(t, "serve", "--sql", ours.SQL)
	mustSay(t, err, "missing: kafka, redis")
}

func TestANodeStopsWhenItsDatabaseBecomesAnotherClusters(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 1, harness.Options{})
	expect(t, c.Nodes[0], "INCR stock", "1")
	execute(t, c, "UPDATE reckon_instance SET id = 'another'", "DELETE FROM reckon_cells")
	eventually(t, func() error {
		if reply, err := ask(c.Nodes[0], "GET stock"); err == nil || !strings.Contains(err.Error(), "another cluster") {
			return fmt.Errorf("GET gives %s (error: %v)", reply, err) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func TestOnlyStrongKeysNeedNeitherLogNorCache(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 1, harness.Options{})
	if log := c.Nodes[0].Log(); !strings.Contains(log, "neither Kafka nor Redis") || !strings.Contains(log, "[[rule]]") {
		t.Errorf("the start does not say so:\n%s", log)
	}
	c.Cache.Kill()
	expect(t, c.Nodes[0], "INCR a", "1")
	awaitStored(t, c, "a", 1)
	if out, err := run(t, "status", "--server", c.Nodes[0].URL()); strings.Count(out, "not used") != 2 {
		t.Errorf("the status vouches for servers that it has not asked (error: %v):\n%s", err, out)
	}
}

func TestANodeWithNoConfigTakesTheClusters(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 1, as("all"))
	expect(t, c.Nodes[0], "INCR orders:1", "1")
	must(t, c.Nodes[0].Terminate())
	must(t, c.AddNodes(1, harness.Options{}))
	expect(t, c.Nodes[1], "GET orders:1", "1")
	_, err := ask(c.Nodes[1], "RK.ADD orders:1 1 MAX 5")
	mustSay(t, err, "NEEDS_STRONG")
}

func TestChangingTheClassOfKeysThatHoldData(t *testing.T) {
	t.Parallel()
	config := func(class string) harness.Options {
		return harness.Options{Config: fmt.Sprintf("[[rule]]\nprefix = 'a:'\nclass = %q\ntop = true\n%s", class, rules)}
	}
	c := site.Cluster(t, 1, config("buffered"))
	server := c.Nodes[0]
	members := ""
	for i := range 300 {
		members += fmt.Sprint(" u", i)
	}
	expect(t, server, "SADD a:likes"+members, "300")
	expect(t, server, "RK.VIEW a:page VISITOR u1", "1")
	expect(t, server, "SET a:brief 9 EX 3600", "OK")
	expect(t, server, "RK.ADD a:once 5 ID r1", "5")
	expect(t, server, "INCR views:1", "1")

	err := c.AddNodes(1, config("strong"))
	mustSay(t, err, `keys under "a:" are buffered in the cluster, and strong here`)
	mustSay(t, err, "stop every process")

	for i, class := range []string{"strong", "eventual", "strong"} {
		// The stop leaves this in the log, and not in SQL.
		expect(t, server, "INCR a:steps", fmt.Sprint(i+1))
		must(t, server.Terminate())
		must(t, c.AddNodes(1, config(class)))
		server = c.Nodes[len(c.Nodes)-1]
		expect(t, server, "MGET a:steps a:page a:brief views:1", fmt.Sprintf("[%d 1 9 1]", i+1))
		expect(t, server, "SMISMEMBER a:likes u0 u299 u300", "[1 1 0]")
		expect(t, server, "RK.VISITORS a:page", "1")
		expect(t, server, "EXPIRE a:brief 7200 NX", "0")
		expect(t, server, "RK.ADD a:once 5 ID r1", "5")
		expect(t, server, "DBSIZE", "6")
		expectHTTP(t, server, "/v1/top?prefix=a:&limit=2", "", 200, `[{"key":"a:likes","value":300},{"key":"a:brief","value":9}]`)
	}
}

func TestAProcessThatSleepsThroughAChangeOfRulesWritesNothing(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 1, as("all"))
	sleeper := c.Nodes[0]
	expect(t, sleeper, "INCR stock", "1")
	freeze(t, sleeper)
	must(t, c.AddNodes(1, harness.Options{Config: "[[rule]]\nprefix = 'stock'\nclass = 'eventual'"}))
	wake(t, sleeper)
	_, err := ask(sleeper, "INCR stock")
	mustSay(t, err, "rules have been changed")
	await(t, c.Nodes[1], "GET stock", "1")
}

func TestALostTopicHaltsTheClusterUntilItsLogIsReplaced(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 1, as("all"))
	expect(t, c.Nodes[0], "INCRBY orders:1 7", "7")
	awaitStored(t, c, "orders:1", 7)

	client, err := kgo.NewClient(kgo.SeedBrokers(site.Kafka.Address))
	must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).DeleteTopic(t.Context(), c.Topic)
	must(t, err)
	eventually(t, func() error {
		_, err := kadm.NewClient(client).CreateTopic(t.Context(), 2, 1, nil, c.Topic)
		return err
	})
	eventually(t, func() error {
		if status := statusOf(t, c.Nodes[0]); status.Kafka.Problem == "" {
			return fmt.Errorf("the status shows nothing wrong: %+v", status)
		}
		return nil
	})
	if reply, err := ask(c.Nodes[0], "INCR orders:1"); err == nil {
		t.Fatalf("a write to a log that is not the cluster's was acknowledged with %s", reply)
	}

	c.Kafka += "-2"
	_, err = run(t, append([]string{"replace-log"}, c.Flags()...)...)
	mustSay(t, err, "stop every process")
	c.Nodes[0].Kill()
	mustSay(t, c.AddNodes(1, as("all")), "replace-log")
	_, err = run(t, append([]string{"replace-log"}, c.Flags()...)...)
	must(t, err)
	must(t, c.AddNodes(1, as("all")))
	expect(t, c.Nodes[1], "INCR orders:1", "8")
	awaitStored(t, c, "orders:1", 8)
}

func TestStatusShowsOwnersRisksAndWritesThatWereSetAside(t *testing.T) {
	c, worker := apart(t, 2)
	a, b := c.Nodes[1], c.Nodes[2]
	expect(t, a, "SET orders:1 9223372036854775800", "OK")
	await(t, b, "GET orders:1", "9223372036854775800")
	// Neither node can see the other's add, and only one fits.
	freeze(t, worker)
	expect(t, a, "INCRBY orders:1 5", "9223372036854775805")
	expect(t, b, "INCRBY orders:1 6", "9223372036854775806")
	wake(t, worker)
	expect(t, b, "RK.ADD orders:1 1 ID after", "9223372036854775806")

	wanted := []string{statusOf(t, worker).Process, "replication factor of 1", `add 6 to "orders:1": `, "would overflow", "sql          up, and set up"}
	eventually(t, func() error {
		out, err := run(t, "status", "--server", a.URL())
		for _, text := range wanted {
			if !strings.Contains(out, text) {
				return fmt.Errorf("the status lacks %q:\n%s", text, out)
			}
		}
		return err
	})
	expectHTTP(t, worker, "/readyz", "", 200, "")
	for _, metric := range []string{`reckon_partition_lag_records{partition="1"}`, "reckon_buffer_age_seconds", `reckon_tier_hits_total{tier="sql"}`} {
		expectHTTP(t, a, "/metrics", "", 200, metric)
	}
}
