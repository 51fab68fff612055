//go:build external

package cluster

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

func TestWritesThatAreSetAsideCanBeListedAndCleared(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 1, as("all"))
	const overflows = 1200 // more than a page
	ops := []op.Op{{Code: op.Add, Kind: op.Counter, Key: []byte("orders:1"), Amount: math.MaxInt64}}
	for i := range overflows {
		ops = append(ops, op.Op{Code: op.Add, Kind: op.Counter, Key: []byte("orders:1"), Amount: int64(i + 1)})
	}
	send(t, openLog(t, c), wire.NewWriterID(), 1, ops...)
	awaitStored(t, c, "orders:1", math.MaxInt64)

	for _, flags := range [][]string{nil, {"--clear"}} {
		out, err := run(t, append(append([]string{"set-aside"}, flags...), c.Flags()...)...)
		if must(t, err); strings.Count(out, "\n") != overflows || !strings.Contains(out, `add 1200 to "orders:1"`) {
			t.Fatalf("with %q it printed %.500s", flags, out)
		}
	}
	eventually(t, func() error {
		if out, err := run(t, append([]string{"set-aside"}, c.Flags()...)...); out != "" || err != nil {
			return fmt.Errorf("after clearing it printed %.500s", out)
		}
		return nil
	})
	expect(t, c.Nodes[0], "GET orders:1", fmt.Sprint(math.MaxInt64))
}

func TestANodeDoesNotKeepToALiveHashThatItsWorkerCannotReach(t *testing.T) {
	t.Parallel()
	c := site.Cluster(t, 0, harness.Options{})
	proxy := harness.NewProxy(t, c.Cache.Addr)
	c.Redis = "redis://" + proxy.Addr
	must(t, c.AddNodes(1, as("all")))
	c.Redis = c.Cache.URL()
	must(t, c.AddNodes(1, as("node")))
	expect(t, c.Nodes[0], "INCR orders:1", "1")
	await(t, c.Nodes[1], "GET orders:1", "1")

	proxy.Cut()
	send(t, openLog(t, c), wire.NewWriterID(), 1, op.Op{Code: op.Add, Kind: op.Counter, Key: []byte("orders:1"), Amount: 1})
	await(t, c.Nodes[1], "GET orders:1", "2")
}
