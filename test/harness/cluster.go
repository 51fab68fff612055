package harness

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A Site is a broker and a database server, which many clusters can share.
type Site struct {
	Kafka    *Broker
	Database *Database
}

// StartSite starts Kafka and, with StartMariaDB or the like, a database, side by side.
func StartSite(dir string, kafka KafkaOptions, startDatabase func(string, ...string) (*Database, error)) (*Site, error) {
	var s Site
	var kafkaErr, databaseErr error
	var starting sync.WaitGroup
	starting.Go(func() { s.Kafka, kafkaErr = StartKafka(filepath.Join(dir, "kafka"), kafka) })
	s.Database, databaseErr = startDatabase(filepath.Join(dir, "database"))
	starting.Wait()
	if err := errors.Join(kafkaErr, databaseErr); err != nil {
		s.Kill()
		return nil, err
	}
	return &s, nil
}

// SiteFor starts a site in a temporary directory, for the length of the test.
func SiteFor(tb testing.TB, kafka KafkaOptions, startDatabase func(string, ...string) (*Database, error)) *Site {
	tb.Helper()
	site, err := StartSite(tb.TempDir(), kafka, startDatabase)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(site.Kill)
	return site
}

// Kill ends both servers.
func (s *Site) Kill() {
	if s.Kafka != nil {
		s.Kafka.Kill()
	}
	if s.Database != nil {
		s.Database.Kill()
	}
}

// A Cluster is a new topic, a new database and a Redis of its own, and the nodes that use them.
type Cluster struct {
	// The addresses that nodes are given. They may be changed, for a proxy's, before AddNode.
	Kafka, Redis, SQL string
	Topic             string
	Cache             *Peer
	Nodes             []*Server

	dir string
}

// StartCluster returns a cluster that has no nodes yet.
func (s *Site) StartCluster(dir string) (c *Cluster, err error) {
	c = &Cluster{Topic: "reckon-" + strings.ToLower(rand.Text()[:10]), dir: dir}
	if c.SQL, err = s.Database.NewDatabase(); err != nil {
		return nil, err
	}
	if c.Cache, err = StartRedis(dir); err != nil {
		return nil, err
	}
	c.Kafka, c.Redis = "kafka://"+s.Kafka.Address+"/"+c.Topic, c.Cache.URL()
	return c, nil
}

// Cluster starts a cluster with some nodes, for the length of the test. If that fails, it shows their logs.
func (s *Site) Cluster(tb testing.TB, nodes int, options Options) *Cluster {
	tb.Helper()
	c, err := s.StartCluster(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		c.Kill()
		for i := 0; tb.Failed() && i < len(c.Nodes); i++ {
			tb.Logf("the log of node %d:\n%s", i, c.Nodes[i].Log())
		}
	})
	if err := c.AddNodes(nodes, options); err != nil {
		tb.Fatal(err)
	}
	return c
}

// Flags returns those that name the cluster's servers.
func (c *Cluster) Flags() []string {
	return []string{"--kafka", c.Kafka, "--redis", c.Redis, "--sql", c.SQL}
}

// AddNodes starts more nodes, all at once. A new cluster gets two partitions, unless the flags say otherwise.
func (c *Cluster) AddNodes(count int, options Options) error {
	options.Flags = slices.Concat(c.Flags(), []string{"--partitions", "2"}, options.Flags)
	nodes, failures := make([]*Server, count), make([]error, count)
	var starting sync.WaitGroup
	for i := range count {
		starting.Go(func() {
			var dir string
			if dir, failures[i] = os.MkdirTemp(c.dir, "node"); failures[i] == nil {
				nodes[i], failures[i] = StartReckon(dir, options)
			}
		})
	}
	starting.Wait()
	c.Nodes = append(c.Nodes, slices.DeleteFunc(nodes, func(s *Server) bool { return s == nil })...)
	return errors.Join(failures...)
}

// Kill ends the nodes and Redis.
func (c *Cluster) Kill() {
	for _, node := range c.Nodes {
		node.Kill()
	}
	c.Cache.Kill()
}
