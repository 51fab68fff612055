package httpapi

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/wire"
)

const (
	maxEdges = 256
	// edgeMemory is how long a silent edge stays listed. It may be cut off, or gone for good.
	edgeMemory = time.Hour
)

// An edgeList has the last report of each edge that calls this node. It is
// only for people to read: no count depends on it.
type edgeList struct {
	mu      sync.Mutex
	reports map[edgeID]heardReport
}

// An edgeID has the token, so that no one can speak for another's edge.
type edgeID struct{ name, token string }

type heardReport struct {
	wire.EdgeReport
	at time.Time
}

// hear notes the report that comes with a request, if the caller may write.
func (l *edgeList) hear(x *exchange) {
	report, ok := wire.DecodeEdgeReport(x.request.Header.Get(wire.EdgeHeader))
	if ok && x.grant.Need(config.WriteAccess) == nil {
		l.note(x.grant.Name(), report, time.Now())
	}
}

// note makes room for a new edge by dropping the one that has been silent longest.
func (l *edgeList) note(token string, report wire.EdgeReport, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reports == nil {
		l.reports = map[edgeID]heardReport{}
	}
	if l.reports[edgeID{report.Name, token}] = (heardReport{report, now}); len(l.reports) > maxEdges {
		byTime := func(a, b edgeID) int { return l.reports[a].at.Compare(l.reports[b].at) }
		delete(l.reports, slices.MinFunc(slices.Collect(maps.Keys(l.reports)), byTime))
	}
}

func (l *edgeList) status(now time.Time) (edges []node.EdgeStatus) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, r := range l.reports {
		if silent := now.Sub(r.at); silent < edgeMemory {
			edges = append(edges, node.EdgeStatus{
				Name: id.name, Token: id.token, SilentMillis: max(silent.Milliseconds(), 0),
				Unsent: r.Unsent, OldestUnsentMillis: r.OldestUnsentMillis, Problem: r.Problem,
			})
		}
	}
	slices.SortFunc(edges, func(a, b node.EdgeStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Token, b.Token))
	})
	return edges
}
