// Package worker runs the ledgers of a cluster's partitions. Each follows its
// part of the log, publishes what changes to Redis, and checkpoints to SQL.
//
// A worker needs no lease. Replay gives the same counts whoever does it, and
// both Redis and SQL take a write only from one who knows what they hold, so a
// worker that has lost its partition without knowing does no harm.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	// restartAfter is the pause before a partition is replayed after a fault,
	// and haltedFor the one after a fault that only an operator can mend.
	restartAfter = 250 * time.Millisecond
	haltedFor    = 5 * time.Second
)

// Options are what a worker is made of. All are required.
type Options struct {
	Log    *kafka.Log
	Cache  *redis.Cache
	DB     *sql.DB
	Config *config.Config
	// Rules is the version under which Config is stored.
	Rules      int64
	Partitions int
	// MemoryBytes is for all the partitions, since any worker may be given them all.
	MemoryBytes int64
	Logger      *slog.Logger
}

// A Worker is safe for concurrent use.
type Worker struct {
	options Options

	mu       sync.Mutex
	ledgers  map[int]*ledger.Ledger
	problems map[int]string
}

// New returns a worker that has no partitions yet.
func New(options Options) *Worker {
	return &Worker{options: options, ledgers: map[int]*ledger.Ledger{}, problems: map[int]string{}}
}

// Work runs a partition until ctx ends. After any fault it drops what it has
// in memory, and replays the log from the stored checkpoint.
func (w *Worker) Work(ctx context.Context, partition int) {
	defer w.setProblem(partition, nil)
	for {
		err := w.hold(ctx, partition, (*tenure).serve)
		if ctx.Err() != nil {
			return
		}
		pause, message := restartAfter, "replaying a partition from its checkpoint"
		if errors.Is(err, kafka.ErrBroken) || format.Unreadable(err) || errors.Is(err, sql.ErrOtherRules) {
			pause, message = haltedFor, "a partition is halted, and its counts stand still"
		}
		if w.setProblem(partition, err) || pause == haltedFor {
			w.options.Logger.Error(message, "partition", partition, "error", err)
		}
		upkeep.Sleep(ctx, pause)
	}
}

// Drain applies a partition's log up to an offset, and stores the outcome.
func (w *Worker) Drain(ctx context.Context, partition int, end int64) error {
	if err := w.hold(ctx, partition, func(t *tenure, ctx context.Context) error { return t.drain(ctx, end) }); err != nil {
		return fmt.Errorf("partition %d: %w", partition, err)
	}
	return nil
}

// hold loads a partition for the length of one use.
func (w *Worker) hold(ctx context.Context, partition int, use func(*tenure, context.Context) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	t, err := w.open(ctx, end, partition)
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.ledgers[partition] = t.ledger
	w.mu.Unlock()

	err = use(t, ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	end(err)
	w.mu.Lock()
	delete(w.ledgers, partition)
	w.mu.Unlock()
	return errors.Join(err, t.ledger.Close())
}

// setProblem reports whether the problem is a new one.
func (w *Worker) setProblem(partition int, err error) (isNew bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.problems, partition)
		return false
	}
	isNew, w.problems[partition] = w.problems[partition] != err.Error(), err.Error()
	return isNew
}

// Stats returns the figures of the ledgers that are loaded, and what keeps any partition from going on.
func (w *Worker) Stats() (ledgers []ledger.Stats, problems map[int]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.ledgers {
		ledgers = append(ledgers, l.Stats())
	}
	return ledgers, maps.Clone(w.problems)
}
