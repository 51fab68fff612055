//go:build external

package cluster

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/test/harness"
)

func TestRelaysFailOverBetweenNodesAndCountOnce(t *testing.T) {
	const writers, each = 8, 40
	c, _ := apart(t, 2)
	doomed, survivor := c.Nodes[1], c.Nodes[2]
	link := harness.NewProxy(t, doomed.HTTP)
	urls := "http://" + link.Addr + "," + survivor.URL()
	client, err := reckon.Dial(urls, reckon.DialOptions{Patience: time.Minute, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	defer client.Close()
	edge := harness.Reckon(t, harness.Options{Flags: []string{"--upstream", urls}})
	expect(t, edge, "INCR views:edge", "1")
	expect(t, edge, "SADD orders:buyers ann", "1")

	// The first node takes these, and dies without a word.
	link.DropReplies()
	var writing sync.WaitGroup
	for i := range writers {
		writing.Go(func() {
			for range each {
				err := client.Tally(t.Context(), fmt.Sprint("views:", i), 1)
				if _, strong := client.Add(t.Context(), "stock:1", 1); err != nil || strong != nil {
					t.Error(err, strong)
				}
			}
		})
	}
	await(t, survivor, "EXISTS stock:1 views:0", "2")
	doomed.Kill()
	link.Cut()
	writing.Wait()

	for i := range writers {
		if got, err := client.Get(t.Context(), fmt.Sprint("views:", i)); got != each || err != nil {
			t.Errorf("the client reads %d, %v", got, err)
		}
	}
	must(t, client.Close())
	expect(t, edge, "INCR views:edge", "2")
	for _, server := range []*harness.Server{survivor, edge} {
		await(t, server, "MGET stock:1 views:0 views:7 views:edge", fmt.Sprint([]int{writers * each, each, each, 2}))
		expect(t, server, "DBSIZE", fmt.Sprint(writers+3))
	}
}
