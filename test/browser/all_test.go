//go:build external && all

package browser

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestCountsReachPagesOnACluster(t *testing.T) {
	cluster := harness.SiteFor(t, harness.KafkaOptions{}, harness.StartMariaDB).Cluster(t, 2, harness.Options{Config: rules})
	checkCountsReachPages(t, cluster.Nodes[0], cluster.Nodes[1], "Clients", "This node", "Kafka", "Workers", "Redis", "SQL")
}

func TestCountsReachPagesOnAnEdge(t *testing.T) {
	centre := harness.Reckon(t, harness.Options{Config: rules})
	const public = "[[rule]]\nprefix = ''\npublic = true"
	edge := harness.Reckon(t, harness.Options{Config: public, Flags: []string{"--upstream", centre.URL()}})
	checkCountsReachPages(t, centre, edge, "Clients", "This edge", "Journal", "Centre")
}
