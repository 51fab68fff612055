package clustered

import (
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/sql"
)

const (
	announceInterval = time.Second
	// missedAfter is the silence after which a process counts as stopped.
	missedAfter = 5 * time.Second
	// sweepInterval also bounds how long a hold stays in the tables past its expiry. No request sees it there.
	sweepInterval = time.Second
	// keepCommits is far longer than a node asks whether its commit has happened.
	keepCommits = 10 * time.Minute
)

func (e *engine) startUpkeep() {
	e.upkeep.Every(announceInterval, "tell the database that this process is alive", e.checkIn)
	e.upkeep.Every(sweepInterval, "sweep strong keys", func(ctx context.Context) (time.Duration, error) {
		// Each starts from the beginning: a snapshot can miss a chore that another node is about to commit.
		result, err := (&op.Job{Code: op.Sweep}).Round(e.onStrong(ctx))
		if result.Found || result.Changed {
			return sweepInterval / 50, nil
		}
		return sweepInterval, err
	})
	e.upkeep.Every(time.Minute, "trim the record of commits", func(ctx context.Context) (time.Duration, error) {
		return time.Minute, e.db.TrimCommits(ctx, keepCommits)
	})
	e.upkeep.Every(op.FirstPrune, "prune strong keys", func(ctx context.Context) (time.Duration, error) {
		return op.PruneInterval, (&op.Job{Code: op.Prune}).Finish(e.onStrong(ctx))
	})
	e.upkeep.Every(time.Minute, "claim Redis", func(ctx context.Context) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return time.Minute, e.cache.Claim(ctx)
	})
}

func (e *engine) onStrong(ctx context.Context) func([]op.Op) {
	return func(ops []op.Op) { e.strong.Do(ctx, ops) }
}

func (e *engine) announce(ctx context.Context) error {
	return e.db.Announce(ctx, sql.Node{ID: e.name, Description: string(e.options.Role), Rules: e.instance.RulesVersion})
}

// processes names those that are running.
func (e *engine) processes(ctx context.Context) (names []string, err error) {
	nodes, err := e.db.Nodes(ctx, missedAfter)
	for _, n := range nodes {
		names = append(names, n.ID)
	}
	return names, err
}

var errOtherCluster = errors.New("the database now belongs to another cluster: check its address, and restart this node")

// checkIn stops the node if the rules or the whole cluster have been replaced while it was frozen or cut off.
func (e *engine) checkIn(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, missedAfter)
	defer cancel()
	instance, exists, err := e.db.Instance(ctx)
	switch {
	case err != nil:
		return announceInterval, err
	case exists && instance.ID != e.instance.ID:
		return time.Hour, e.retire(errOtherCluster)
	case exists && instance.RulesVersion != e.instance.RulesVersion:
		return time.Hour, e.retire(sql.ErrOtherRules)
	}
	return announceInterval, e.announce(ctx)
}

// retire stops the workers and refuses all further requests. It returns the cause.
func (e *engine) retire(cause error) error {
	e.refusal.Store(op.Outage(cause))
	e.relay.Refuse(op.Outage(cause))
	e.workers.Stop()
	return cause
}

// leave spares the next change of rules the wait until this process is missed.
func (e *engine) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := e.db.Leave(ctx, e.name); err != nil {
		e.options.Logger.Warn("cannot tell the database that this process has stopped", "error", err)
	}
}
