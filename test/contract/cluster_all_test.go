//go:build external && all

package contract

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestClusterOnMySQL(t *testing.T) {
	play(t, clusterMode(siteOn(t, harness.StartMySQL), "resp3", "go handles", "http", "command line"))
}

func TestRelaysOfACluster(t *testing.T) {
	site := siteOn(t, harness.StartPostgres)
	play(t, relayModes("cluster", func(t *testing.T) centre { return newTwoNodes(t, site) }, takesTurns)...)
}
