//go:build external && all

package contract

import (
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestClusterOnMySQL(t *testing.T) {
	play(t, clusterMode(t, harness.StartMySQL, "resp3", "go handles", "http", "command line"))
}
