//go:build external

package transfer

import (
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestAnEdgeRefusesEveryTransfer(t *testing.T) {
	centre := startReckon(t, "")
	centre.must("SET a 1")
	edge := attach(t, harness.Reckon(t, harness.Options{Flags: []string{"--upstream", centre.node.URL()}}))
	edge.says(3, "do not go through a relay", "import", writeFile(t, "key,value\na,5"))
	for _, args := range [][]string{{"export"}, {"export", "--format", "csv"}, {"backup", filepath.Join(t.TempDir(), "backup")}} {
		edge.says(2, "this server only relays counts", args...)
	}
	centre.expect("GET a", 1)
}
