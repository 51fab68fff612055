package harness

import "testing"

// A ClusterSet is a Redis Cluster of three primaries without replicas. A node
// that is killed and revived takes its slots up again.
type ClusterSet struct {
	Nodes []*Peer
}

// RedisCluster starts a cluster for the length of the test, and waits until all its slots are served.
func RedisCluster(tb testing.TB) *ClusterSet {
	tb.Helper()
	const nodes, slots = 3, 16384
	must := func(_ any, err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	c := &ClusterSet{}
	for i := range nodes {
		// The default port of the cluster's bus, 10,000 above the clients', may not exist.
		bus, err := FreeAddr()
		must(nil, err)
		_, busPort := hostAndPort(bus)
		node := Redis(tb, "--cluster-enabled", "yes", "--cluster-port", busPort)
		must(node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1))
		must(node.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/nodes, (i+1)*slots/nodes-1))
		host, port := hostAndPort(node.Addr)
		for _, earlier := range c.Nodes {
			must(earlier.Do("CLUSTER", "MEET", host, port, busPort))
		}
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		must(nil, node.awaitReply("cluster_state:ok", "CLUSTER", "INFO"))
	}
	return c
}

// URL names all the nodes.
func (c *ClusterSet) URL() string { return urlOf(c.Nodes) }
