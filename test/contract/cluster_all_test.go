//go:build external && all

package contract

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestClusterOnMySQL(t *testing.T) {
	site := siteOn(t, harness.StartMySQL)
	play(t, clusterMode(site, "resp3", "go handles", "http", "command line"))
	play(t, clusterRelayModes(site, takesTurns)...)
}
