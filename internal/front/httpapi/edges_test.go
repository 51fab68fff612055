package httpapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/wire"
)

func TestTheListOfEdgesIsBoundedAndForgets(t *testing.T) {
	var list edgeList
	last := opening
	for i := range maxEdges + 1 {
		last = last.Add(time.Second)
		list.note("t", wire.EdgeReport{Name: fmt.Sprintf("%03d", i)}, last)
	}
	if edges := list.status(last); len(edges) != maxEdges || edges[0].Name != "001" || edges[0].SilentMillis != (maxEdges-1)*1000 {
		t.Errorf("there are %d edges, from %+v", len(edges), edges[0])
	}
	if edges := list.status(last.Add(edgeMemory - time.Second)); len(edges) != 1 {
		t.Errorf("nearly an hour later there are %d edges, want the last", len(edges))
	}
}

func TestOnlyASoundReportWithAWritersTokenIsListed(t *testing.T) {
	s := start(t, Options{Gate: publicGate(t)})
	greet := func(token string, report wire.EdgeReport) {
		t.Helper()
		if got := s.send(s.request("GET "+wire.GreetingPath, "", token, wire.EdgeHeader+": "+report.Encode())); got.status != 200 {
			t.Errorf("%+v got %d %s", report, got.status, got.body)
		}
	}
	greet("Authorization: Bearer shop", wire.EdgeReport{Name: "reader"})
	for _, name := range []string{"", "a\nb", "\xff", strings.Repeat("x", 254)} {
		greet(asAdmin, wire.EdgeReport{Name: name})
	}
	greet(asAdmin, wire.EdgeReport{Name: "東京 & <b>", Unsent: 7, OldestUnsentMillis: 9, Problem: "x" + strings.Repeat("é", 1000)})
	edges := s.server.snapshot().Edges
	if len(edges) != 1 || edges[0].Name != "東京 & <b>" || edges[0].Unsent != 7 || edges[0].OldestUnsentMillis != 9 ||
		edges[0].Problem != "x"+strings.Repeat("é", 149) {
		t.Errorf("the edges are %+v", edges)
	}
}
