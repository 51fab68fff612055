// Package mirror keeps columns of the user's own tables equal to reckon's totals.
//
//	outbox ──> pass ──> writer ──> the user's table, and beside it what was written
//	             └──> queue ──> consumer ──> writer
//
// Whatever has to be sent, for the first time or again, goes through the
// outbox that internal/count keeps. The nodes of a cluster take turns by a lease
// in the user's database, and none remembers anything that matters between passes.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/mirror/queue"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	store "github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// lookInterval is the longest pause between looks at whether there is a pass to make.
	lookInterval = time.Second
	// startTimeout is how long a start waits for a database to describe its table.
	startTimeout = 5 * time.Second
)

// Node is what a mirror needs of a *node.Node.
type Node interface {
	Do(ctx context.Context, ops []op.Op)
	Flush(ctx context.Context) error
}

// Mirrors are those of one config.
type Mirrors struct {
	all    []*mirror
	logger *slog.Logger
	crew   *upkeep.Crew
}

type mirror struct {
	*config.Mirror
	db     *database
	queue  *queue.Queue // nil if the node writes the table itself
	logger *slog.Logger
	counts counts

	// These belong to the goroutine that makes the passes.
	prepared, synced bool
	// resume is where a pass that found the queue full is to go on from.
	resume []byte
	// retryAfter is the last problem that was tried again, and retryAt when the next round of them starts.
	retryAfter string
	retryAt    time.Time

	mu      sync.Mutex
	failure error // of the last pass
	status  node.MirrorStatus
}

// Open refuses mirrors that cannot work. One whose database is only away is
// not refused, since that would stop the counting; it is checked when that is back.
func Open(ctx context.Context, configs []*config.Mirror, logger *slog.Logger) (*Mirrors, error) {
	set := &Mirrors{logger: logger, crew: upkeep.NewCrew(context.WithoutCancel(ctx), logger)}
	for _, c := range configs {
		if err := set.add(ctx, c); err != nil {
			set.Close()
			return nil, fmt.Errorf("mirror %s: %w", c.Name, err)
		}
	}
	return set, nil
}

func (set *Mirrors) add(ctx context.Context, c *config.Mirror) (err error) {
	m := &mirror{Mirror: c, logger: set.logger.With("mirror", c.Name), status: node.MirrorStatus{Name: c.Name}}
	if c.Queue != "" {
		if m.queue, err = queue.Open(c.Queue); err != nil {
			return fmt.Errorf("queue: %w", err)
		}
	}
	if m.db, err = openDatabase(c, set.logger); err != nil {
		return err
	}
	set.all = append(set.all, m)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if m.failure = m.db.checkFit(ctx); errors.Is(m.failure, ErrMisfit) || errors.Is(m.failure, store.ErrTooOld) {
		return m.failure
	} else if m.failure != nil {
		m.logger.Warn("cannot check the mirror's table yet", "error", m.failure)
	}
	return nil
}

// Serve starts to send a node's totals.
func (set *Mirrors) Serve(n Node) {
	for _, m := range set.all {
		m.counts = counts{n, &m.Source}
		set.crew.Every(0, "sync the mirror "+m.Name, m.tick)
		set.crew.Every(min(m.Every, lookInterval), "read the state of the mirror "+m.Name, m.refreshStatus)
	}
}

// Close cuts short what is under way. The next start does it again.
func (set *Mirrors) Close() {
	set.crew.Stop()
	for _, m := range set.all {
		if m.db.pool.Close(); m.queue != nil {
			m.queue.Close()
		}
	}
}

func (m *mirror) tick(ctx context.Context) (pause time.Duration, err error) {
	if pause, err = m.look(ctx); errors.Is(err, errLeaseLost) {
		err = nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure = err; err != nil {
		m.prepared, pause = false, lookInterval
	}
	return min(pause, lookInterval), err
}

// look makes a pass if one is due and no other node is at it, and returns the time until the next.
func (m *mirror) look(ctx context.Context) (pause time.Duration, err error) {
	if !m.prepared {
		if err := m.db.prepare(ctx); err != nil {
			return 0, err
		}
		if err := m.db.register(ctx); err != nil {
			return 0, err
		}
		m.prepared = true
	}
	h, err := m.db.head(ctx)
	if err != nil || h.heldUntil > h.now {
		return m.Every, err
	}
	// A start does not wait its turn, so that a restore shows before much has been counted.
	lane, started := op.Outbox, time.Now()
	if pause = m.Every - time.Duration(h.now-h.syncedAt)*time.Millisecond; 0 < pause && pause <= m.Every && m.synced {
		if m.Threshold == 0 {
			return pause, nil
		}
		lane = op.UrgentOutbox
		if page, err := m.counts.outbox(ctx, lane, nil, 1); err != nil || len(page.Totals) == 0 && page.Next == nil {
			return pause, err
		}
	}

	l, err := m.db.claim(ctx, h)
	if l == nil {
		return m.Every, err
	}
	finished, err := (&pass{mirror: m, lease: l}).run(ctx, lane)
	synced := finished && lane == op.Outbox
	if synced {
		m.synced, pause = true, m.Every-time.Since(started)
	} else if !finished {
		pause = lookInterval
	}
	if failure := l.release(ctx, synced); err == nil {
		err = failure
	}
	return pause, err
}
