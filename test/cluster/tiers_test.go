//go:build external

package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

// viewLife is longer than a node serves a key from its own cache.
const viewLife = time.Second

func TestAnEmptiedRedisNeverRestartsACount(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 2, as("all"))
	a, b := c.Nodes[0], c.Nodes[1]
	await(t, a, "SET views:42 10000", "OK")
	time.Sleep(viewLife)
	emptyRedis(t, c)
	expect(t, b, "INCR views:42", "10001")
	await(t, a, "GET views:42", "10001")
	awaitStored(t, c, "views:42", 10001)
	emptyRedis(t, c)
	time.Sleep(viewLife)
	expect(t, a, "GET views:42", "10001")
}

func TestARetryAtAnotherNodeGetsTheFirstReply(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 2, as("all"))
	a, b := c.Nodes[0], c.Nodes[1]
	for _, key := range []string{"stock:1", "orders:1", "views:1"} {
		await(t, a, "RK.ADD "+key+" 5 ID r1", "5")
	}
	a.Kill()
	for _, key := range []string{"stock:1", "orders:1", "views:1"} {
		await(t, b, "RK.ADD "+key+" 5 ID r1", "5")
		expectHTTP(t, b, "/v1/add", `{"key":"`+key+`","delta":6,"id":"r1"}`, 422, "id_reused")
		expect(t, b, "GET "+key, "5")
	}
}

func TestANodeShowsNothingOlderThanItHasSeen(t *testing.T) {
	c, worker := apart(t, 1)
	node := c.Nodes[1]
	expect(t, node, "RK.ADD orders:1 1 ID r1", "1")
	awaitStored(t, c, "orders:1", 1)
	old, err := c.Cache.Snapshot()
	must(t, err)
	expect(t, node, "RK.ADD orders:1 1 ID r2", "2")
	expect(t, node, "GET orders:1", "2")
	freeze(t, worker) // seconds before its next checkpoint, so both tiers are now behind
	must(t, c.Cache.Revive(old))
	time.Sleep(viewLife)

	if reply, err := ask(node, "GET orders:1"); err == nil && reply != "2" {
		t.Fatalf("the count fell from 2 to %s", reply)
	}
	expectHTTP(t, node, "/v1/counts?key=orders:1", "", 200, `"value":2`)
	wake(t, worker)
	await(t, node, "GET orders:1", "2")
}

func TestARestartedEdgeShowsNothingOlderThanItHasSeen(t *testing.T) {
	c, worker := apart(t, 1)
	edge := harness.Reckon(t, harness.Options{Flags: []string{"--upstream", "http://" + c.Nodes[1].HTTP}})
	expect(t, edge, "RK.ADD orders:1 1 ID r1", "1")
	awaitStored(t, c, "orders:1", 1)
	old, err := c.Cache.Snapshot()
	must(t, err)
	expect(t, edge, "RK.ADD orders:1 1 ID r2", "2")
	freeze(t, worker)
	must(t, c.Cache.Revive(old))
	must(t, edge.Restart())

	if reply, err := ask(edge, "GET orders:1"); err == nil && reply != "2" {
		t.Fatalf("the count fell from 2 to %s", reply)
	}
	wake(t, worker)
	await(t, edge, "GET orders:1", "2")
}

func TestWithoutAWorkerNothingIsGuessed(t *testing.T) {
	c, worker := apart(t, 1)
	node := c.Nodes[1]
	expect(t, node, "INCR orders:1", "1")
	freeze(t, worker)
	expectHTTP(t, node, "/v1/add", `{"key":"orders:1","id":"r1"}`, 202, `"code":"pending"`)
	_, err := ask(node, "RK.ADD orders:1 1 ID r1")
	mustSay(t, err, "PENDING")

	// Losing Redis raises the node's floor to the log's end, which no tier has reached.
	emptyRedis(t, c)
	_, err = ask(node, "GET orders:1")
	mustSay(t, err, "UNAVAILABLE")
	expectHTTP(t, node, "/v1/counts?key=orders:1", "", 200, `{"key":"orders:1","value":1,"stale":true}`)
	// So does a start.
	must(t, node.Restart())
	expectHTTP(t, node, "/v1/counts?key=orders:1", "", 503, "unavailable")
	_, err = ask(node, "INCR orders:1")
	mustSay(t, err, "UNAVAILABLE")
	expectHTTP(t, node, "/v1/add", `{"key":"orders:1"}`, 200, `{}`)

	wake(t, worker)
	await(t, node, "GET orders:1", "3")
}

func TestANodeWithAFullBufferStaysReadyForStrongKeys(t *testing.T) {
	c, worker := apart(t, 0)
	small := as("node")
	small.Flags = append(small.Flags, "--max-memory", "64MiB")
	must(t, c.AddNodes(1, small))
	freeze(t, worker)
	node, padding, keys := c.Nodes[1], strings.Repeat("x", 400), 0
	eventually(t, func() error {
		adds := make([]string, 5000)
		for i := range adds {
			keys++
			adds[i] = fmt.Sprintf(`{"op":"add","key":"views:%s%d"}`, padding, keys)
		}
		if _, reply := call(t, node, "/v1/batch", `{"ops":[`+strings.Join(adds, ",")+"]}"); !strings.Contains(reply, "the buffer is full") {
			return fmt.Errorf("the buffer is not full after %d keys", keys)
		}
		return nil
	})
	expectHTTP(t, node, "/readyz", "", 200, "")
	expect(t, node, "INCR stock", "1")
	wake(t, worker)
}

func TestCountingGoesOnWithoutRedis(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 2, as("all"))
	c.Cache.Kill()
	await(t, c.Nodes[0], "RK.ADD views:1 5 ID r1", "5")
	expect(t, c.Nodes[0], "INCR views:1", "6")
	await(t, c.Nodes[1], "GET views:1", "6")
}

func TestKeysInMemoryGoOnCountingWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 0, harness.Options{})
	direct, link := c.SQL, harness.NewProxy(t, site.Database.Addr)
	c.SQL = through(link, site.Database.Addr, c.SQL)
	must(t, c.AddNodes(1, as("all")))
	must(t, c.AddNodes(2, as("node")))
	a, b, idle := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	for _, node := range c.Nodes[:2] {
		_, err := ask(node, "INCR orders:1")
		must(t, err)
	}
	await(t, a, "GET orders:1", "2")
	await(t, b, "GET orders:1", "2")

	link.Cut()
	expect(t, a, "INCR orders:1", "3")
	await(t, b, "GET orders:1", "3")
	await(t, idle, "GET orders:1", "3") // Redis knows nothing of its mark
	for _, command := range []string{"GET orders:cold", "GET stock", "INCR stock"} {
		_, err := ask(a, command)
		mustSay(t, err, "UNAVAILABLE")
	}
	link.Heal()
	c.SQL = direct
	awaitStored(t, c, "orders:1", 3)
}
