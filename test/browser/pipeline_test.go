//go:build external

package browser

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/test/harness"
)

func TestACentreDrawsItsEdges(t *testing.T) {
	centre := harness.Reckon(t, harness.Options{})
	harness.Reckon(t, harness.Options{Flags: []string{"--upstream", centre.URL(), "--edge-name", markup}})
	b := newTab(t, "en-US")
	b.open(centre.URL())
	b.awaitTexts(".edges :is(h3, .badge, b)", "Edge "+markup, "OK", "0")
}

// withPipeline stands before a server, puts a pipeline in its status, and returns its own URL.
func withPipeline(t *testing.T, server *harness.Server, pipeline node.Pipeline) string {
	target, err := url.Parse(server.URL())
	must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(target))
	mux.HandleFunc("/v1/status", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(struct {
			node.Pipeline
			Started      time.Time `json:"started"`
			WriteLatency []int     `json:"write_latency"`
		}{pipeline, time.Now(), []int{}})
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL
}

func TestThePipelineClaimsNoHealthThatItDoesNotKnow(t *testing.T) {
	b := newTab(t, "en-US")
	b.open(withPipeline(t, harness.Reckon(t, harness.Options{}), node.Pipeline{
		Relay:   &node.RelayStatus{},
		Cluster: &node.ClusterStatus{Partitions: []node.PartitionStatus{}}, // as when every key is strong
		Mirrors: []node.MirrorStatus{{Name: "m", Problem: markup}},
		Edges: []node.EdgeStatus{
			{Name: "full", Unsent: 9, Problem: "the disk is full"},
			{Name: "late", Unsent: 5, OldestUnsentMillis: 60_000},
			{Name: "silent", SilentMillis: 60_000},
		},
	}))
	b.awaitTexts(".tier h3", "Edge full", "Edge late", "Edge silent", "Clients", "This node", "SQL", "Mirror m")
	b.awaitTexts(".tier .badge", "Down", "Check", "Check", "OK", "OK", "OK", "Down")
	b.awaitTexts(".edges b, .pipeline li:last-child b", "9", "5", "–", "–")
	b.awaitTexts(".remark.bad", "Edge full: the disk is full", "Mirror m: "+markup)
	b.awaitTexts("#health", "Degraded")
}
