package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

const (
	publishInterval    = 100 * time.Millisecond
	checkpointInterval = 5 * time.Second
	// checkpointCells is how many changed cells bring a checkpoint forward.
	checkpointCells = 50_000
	// The log is kept for keepLog behind the checkpoint, so that a database that
	// is restored from a backup, or fails over to a replica, can catch up from it.
	keepLog      = 24 * time.Hour
	trimInterval = 10 * time.Minute
	// callTimeout bounds a call to Kafka or Redis.
	callTimeout = 10 * time.Second
)

// A tenure is one partition's ledger, from its loading until it is dropped.
type tenure struct {
	*Worker
	partition int
	logger    *slog.Logger
	// end drops the ledger. Nothing is stored or published after it.
	end context.CancelCauseFunc

	ledger *ledger.Ledger
	store  *store
	live   *live
	// now is the log's time, in Unix milliseconds.
	now atomic.Int64

	// between is held while a record is applied. Whoever else holds it sees the
	// cells exactly as of position.
	between  sync.Mutex
	position wire.Position
	sweep    op.Job
	receiver receive.Receiver

	// published is the live hash as this tenure last left it, or zero if that is not known.
	published redis.Head
	// ticked is when it last put a tick in the log.
	ticked time.Time

	wantPublish, wantCheckpoint, wantTick upkeep.Signal
}

func (w *Worker) open(ctx context.Context, end context.CancelCauseFunc, partition int) (*tenure, error) {
	head, _, err := w.options.DB.Read(ctx, sql.Space(partition), cell.Query{})
	if err != nil {
		return nil, fmt.Errorf("read the checkpoint: %w", err)
	}
	if head.Rules != w.options.Rules {
		return nil, sql.ErrOtherRules
	}
	t := &tenure{
		Worker: w, partition: partition, logger: w.options.Logger.With("partition", partition), end: end,
		position: head.Position, sweep: op.Job{Code: op.Sweep},
		wantPublish: upkeep.NewSignal(), wantCheckpoint: upkeep.NewSignal(), wantTick: upkeep.NewSignal(),
	}
	t.receiver = receive.Receiver{Config: w.options.Config, Keeps: t.keeps}
	t.now.Store(head.Time)
	t.store = &store{ctx: ctx, end: end, db: w.options.DB, space: sql.Space(partition), stored: head}
	t.live = newLive(t.store)
	t.ledger, err = ledger.Open(ledger.Options{
		Store: t.store, Journal: t.live, Config: w.options.Config, Logger: t.logger, Cut: t.cut,
		Now:         func() time.Time { return time.UnixMilli(t.now.Load()) },
		MemoryBytes: t.memoryBytes(), CheckpointBytes: math.MaxInt64,
	})
	return t, err
}

// memoryBytes is what the ledger may take, and the live cells as much again.
func (t *tenure) memoryBytes() int64 { return t.options.MemoryBytes / 2 / int64(t.options.Partitions) }

// cut holds the ledger between two records, for a checkpoint to copy it.
func (t *tenure) cut() (resume func()) {
	t.between.Lock()
	t.store.cutAt(t.position, t.now.Load())
	return t.between.Unlock
}

// serve follows the log until the tenure ends.
func (t *tenure) serve(ctx context.Context) error {
	crew := upkeep.NewCrew(ctx, t.logger)
	defer crew.Stop()
	crew.On(t.wantPublish, 0, "publish to Redis", t.publish)
	crew.On(t.wantCheckpoint, checkpointInterval, "checkpoint to SQL", t.checkpoint)
	crew.On(t.wantTick, time.Second, "tick the log", t.tick)
	crew.Every(op.FirstPrune, "prune", t.prune)
	crew.Every(trimInterval, "trim the log", t.trim)
	// The log may take a moment to turn out broken again.
	crew.Go(func(ctx context.Context) {
		if upkeep.Sleep(ctx, time.Second) {
			t.setProblem(t.partition, nil)
		}
	})
	err := t.follow(ctx, math.MaxInt64)
	t.end(err)
	return err
}

func (t *tenure) drain(ctx context.Context, end int64) error {
	crew := upkeep.NewCrew(ctx, t.logger)
	crew.On(t.wantCheckpoint, checkpointInterval, "checkpoint to SQL", t.checkpoint)
	err := t.follow(ctx, end)
	crew.Stop()
	if err != nil {
		return err
	}
	return t.ledger.Checkpoint(ctx)
}

var errReached = errors.New("reached the end")

func (t *tenure) follow(ctx context.Context, end int64) error {
	if t.position.Offset >= end {
		return nil
	}
	err := t.options.Log.Follow(ctx, t.partition, t.position, func(record kafka.Record) error {
		// A logged op cannot be refused, so with memory full the log waits for a checkpoint.
		for _, bytes := t.live.size(); bytes > t.memoryBytes(); _, bytes = t.live.size() {
			if t.wantCheckpoint.Raise(); !upkeep.Sleep(ctx, 10*time.Millisecond) {
				return context.Cause(ctx)
			}
		}
		if err := t.apply(ctx, record); err != nil || record.After.Offset < end {
			return err
		}
		return errReached
	})
	if errors.Is(err, errReached) {
		return nil
	}
	return err
}

func (t *tenure) checkpoint(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	err := t.ledger.Checkpoint(ctx)
	took := time.Since(started)
	// Under pressure checkpoints grow longer, not closer: each then stores a hot cell only once.
	if err != nil {
		took = max(took, time.Second)
	}
	upkeep.Sleep(ctx, took)
	return checkpointInterval - 2*took, err
}

// tick puts a record in the log when there is something to sweep. Only a
// record moves the ledger's time, and an idle partition would have none. It
// also keeps that time recent enough to bear out the broker's against a slow sender's.
func (t *tenure) tick(ctx context.Context) (time.Duration, error) {
	t.between.Lock()
	due := op.Job{Code: op.Due, Cursor: t.sweep.Cursor}
	t.between.Unlock()
	next, err := due.Round(t.run(ctx))
	logTime := t.now.Load()
	idle := logTime != 0 && min(time.Since(time.UnixMilli(logTime)), time.Since(t.ticked)) > kafka.MaxLead/2
	if wait := time.Until(time.UnixMilli(next.Value)); (!next.Found || wait > 0) && !idle {
		return time.Second, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err = t.options.Log.Append(ctx, t.partition, new(wire.Batch).Encode()); err == nil {
		t.ticked = time.Now()
	}
	return time.Second, err
}

// prune needs no record, since no one can tell a lapsed cell from an absent one.
func (t *tenure) prune(ctx context.Context) (time.Duration, error) {
	return op.PruneInterval, (&op.Job{Code: op.Prune}).Finish(t.run(ctx))
}

func (t *tenure) trim(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return trimInterval, t.options.Log.Trim(ctx, t.partition, t.store.head().Position.Offset, time.Now().Add(-keepLog))
}

func (t *tenure) run(ctx context.Context) func([]op.Op) {
	return func(ops []op.Op) { t.ledger.Apply(ctx, ops) }
}
