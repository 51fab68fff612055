//go:build external

package contract

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/test/harness"
)

func TestClusterOnMariaDB(t *testing.T) {
	play(t, clusterMode(siteOn(t, harness.StartMariaDB), "http", "resp3", "go", "resp2"))
}

func TestClusterOnPostgres(t *testing.T) {
	play(t, clusterMode(siteOn(t, harness.StartPostgres), "go", "command line", "resp3", "http"))
}

func siteOn(t *testing.T, startDatabase func(string, ...string) (*harness.Database, error)) *harness.Site {
	return harness.SiteFor(t, harness.KafkaOptions{}, startDatabase)
}

func clusterMode(site *harness.Site, fronts ...string) mode {
	return mode{
		name: "cluster", fronts: fronts, plays: []string{running, restart}, pace: takesTurns, relayed: true,
		deploy: func(t *testing.T) deployment { return newTwoNodes(t, site) },
	}
}

// twoNodes is a cluster of two servers, and a third node inside the test once a Go front is called.
type twoNodes struct {
	t       *testing.T
	cluster *harness.Cluster
	config  string
	servers []fronts
	library *reckon.Client
	calls   atomic.Int64
}

func newTwoNodes(t *testing.T, site *harness.Site) *twoNodes {
	return &twoNodes{t: t, cluster: site.Cluster(t, 0, harness.Options{})}
}

func (c *twoNodes) urls() string {
	return strings.Join(each(c.cluster.Nodes, (*harness.Server).URL), ",")
}

func (c *twoNodes) start(config string) {
	c.config, c.cluster.Nodes, c.servers = config, nil, nil
	must(c.t, c.cluster.AddNodes(2, harness.Options{Config: config}))
	for _, node := range c.cluster.Nodes {
		c.servers = append(c.servers, frontsOf(c.t, node))
	}
	if strings.Contains(c.t.Name(), "/cluster/go") {
		c.join()
	}
}

func (c *twoNodes) join() {
	file := filepath.Join(c.t.TempDir(), "reckon.toml")
	must(c.t, os.WriteFile(file, []byte(c.config), 0o600))
	client, err := cluster.Open(c.t.Context(), cluster.Options{
		Kafka: c.cluster.Kafka, Redis: c.cluster.Redis, SQL: c.cluster.SQL, ConfigFile: file, NodeOnly: true,
		Logger: slog.New(slog.NewTextHandler(c.t.Output(), nil)),
	})
	must(c.t, err)
	c.t.Cleanup(func() { must(c.t, client.Close()) })
	c.library = client
	for _, f := range c.servers {
		f["go"], f["go handles"] = goFront(client), handleFront(client)
	}
}

// front goes from node to node if every key is strong. Other keys promise a caller's own writes only at one node.
func (c *twoNodes) front(name string) front {
	if strings.Contains(c.config, `"buffered"`) || strings.Contains(c.config, `"eventual"`) {
		return c.servers[0][name]
	}
	return func(ctx context.Context, call call) (string, error) {
		return c.servers[c.calls.Add(1)%2][name](ctx, call)
	}
}

func (c *twoNodes) stop() {
	if c.library != nil {
		must(c.t, c.library.Close())
	}
	for _, node := range c.cluster.Nodes {
		must(c.t, node.Terminate())
	}
}
