// Package strong runs ops straight against SQL: all the requests that are
// waiting at a node share one transaction, so a hot key costs one lock and one
// commit a group, not one a request.
//
// Every transaction locks the same row, its space's head. That puts the groups
// of all nodes in one order, as one ledger would: there are no deadlocks, keys
// that do not exist yet are covered, and no transaction overtakes one that commits late.
package strong

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// maxGroupOps is where a group stops taking more requests.
	maxGroupOps = 5000
	// maxWaitingOps bounds the memory of the requests that wait for a group.
	maxWaitingOps = 4 * op.MaxRequestOps
	// maxWait is how long a request waits for a group before it is refused.
	maxWait = 10 * time.Second
)

// Options are what a Keeper is made of. All are required.
type Options struct {
	DB     *sql.DB
	Space  sql.Space
	Config *config.Config
	// Rules is the version under which Config is stored.
	Rules  int64
	Logger *slog.Logger
}

// A Keeper runs ops on one space. It is safe for concurrent use.
type Keeper struct {
	crew *upkeep.Crew
	// Requests that look as if they change nothing try a snapshot first, which takes no lock.
	reads, writes *lane
}

// Open starts a keeper.
func Open(options Options) *Keeper {
	k := &Keeper{crew: upkeep.NewCrew(context.Background(), options.Logger)}
	k.writes = &lane{wake: upkeep.NewSignal()}
	k.reads = &lane{wake: upkeep.NewSignal()}
	writer := &runner{options: options, draft: draft.New(options.Config)}
	reader := &runner{options: options, draft: draft.New(options.Config), fallback: k.writes}
	k.crew.On(k.writes.wake, time.Hour, "write strong keys", k.writes.serveWith(writer))
	k.crew.On(k.reads.wake, time.Hour, "read strong keys", k.reads.serveWith(reader))
	return k
}

// Close ends the groups that are running, and refuses later ops.
func (k *Keeper) Close() {
	k.crew.Stop()
	k.reads.close()
	k.writes.close()
}

// A request has its own copy of the caller's ops, so that the caller can leave at any time.
type request struct {
	ops    []op.Op
	queued time.Time
	done   chan struct{}
	state  atomic.Int32
}

// A request is waiting until either its caller or a group gets to it.
const (
	waiting = iota
	abandoned
	taken
)

// Do runs ops in order, and returns once their results rest on a commit.
func (k *Keeper) Do(ctx context.Context, ops []op.Op) {
	if len(ops) == 0 {
		return
	}
	r, l := &request{ops: op.Clone(ops), queued: time.Now(), done: make(chan struct{})}, k.reads
	if slices.ContainsFunc(ops, func(o op.Op) bool { return o.Code.IsWrite() && o.Rule != op.Unhurried }) {
		l = k.writes
	}
	l.add(r)
	select {
	case <-r.done:
		for i := range ops {
			ops[i].Result = r.ops[i].Result
		}
	case <-ctx.Done():
		if r.state.CompareAndSwap(waiting, abandoned) {
			op.Refuse(ops, op.Outage(context.Cause(ctx)))
			return
		}
		for i := range ops {
			ops[i].Withhold(context.Cause(ctx))
		}
	}
}

func (r *request) refuse(refusal *op.Error) {
	op.Refuse(r.ops, refusal)
	close(r.done)
}

// A lane is a queue of requests, served a group at a time.
type lane struct {
	wake upkeep.Signal

	mu      sync.Mutex
	waiting []*request
	ops     int
	closed  bool
}

func (l *lane) add(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		r.refuse(op.Errorf(op.Unavailable, "the node has been closed"))
	case l.ops > maxWaitingOps:
		r.refuse(op.Errorf(op.Full, "over %d ops are waiting for the database", maxWaitingOps))
	default:
		l.waiting, l.ops = append(l.waiting, r), l.ops+len(r.ops)
		l.wake.Raise()
	}
}

// take returns the next group.
func (l *lane) take() (group []*request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for ops := 0; len(l.waiting) > 0 && ops < maxGroupOps; l.waiting[0], l.waiting = nil, l.waiting[1:] {
		r := l.waiting[0]
		switch l.ops -= len(r.ops); {
		case now.Sub(r.queued) > maxWait:
			r.refuse(op.Errorf(op.Unavailable, "the database has not got to the request in %v", maxWait))
		case r.state.Swap(taken) != abandoned:
			group, ops = append(group, r), ops+len(r.ops)
		}
	}
	if len(l.waiting) > 0 {
		l.wake.Raise()
	}
	return group
}

func (l *lane) serveWith(r *runner) upkeep.Work {
	return func(ctx context.Context) (time.Duration, error) { return time.Hour, r.serve(ctx, l.take) }
}

func (l *lane) close() {
	l.mu.Lock()
	waiting := l.waiting
	l.waiting, l.closed = nil, true
	l.mu.Unlock()
	for _, r := range waiting {
		l.add(r)
	}
}
