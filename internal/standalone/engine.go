package standalone

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/upkeep"
)

// engine runs every class in one ledger. They differ only in what is waited for.
type engine struct {
	ledger *ledger.Ledger
	buffer *buffer.Buffer
	disk   *pebble.Dir
	config atomic.Pointer[config.Config]
	logger *slog.Logger
	upkeep *upkeep.Crew

	upstream *upstream
	setAside setAside
	diskFree atomic.Int64
}

func newEngine(l *ledger.Ledger, disk *pebble.Dir, rules *config.Config, logger *slog.Logger, bufferBytes int64) *engine {
	e := &engine{ledger: l, disk: disk, logger: logger, upkeep: upkeep.NewCrew(context.Background(), logger)}
	e.config.Store(rules)
	e.buffer = buffer.New(e.applyBuffered, int(bufferBytes/buffer.LeaseBytes))
	e.upstream = newUpstream(e)
	return e
}

func (e *engine) Do(ctx context.Context, ops []op.Op, buffered bool) {
	var ticket ledger.Ticket
	if !buffered {
		ticket = e.ledger.Apply(ctx, ops)
	} else if refusal := e.buffer.Before(ctx, ops, func() { ticket = e.ledger.Apply(ctx, ops) }); refusal != nil {
		op.Refuse(ops, refusal)
	}
	if err := ticket.Wait(ctx); err != nil {
		for i := range ops {
			ops[i].Withhold(err)
		}
	}
}

// Reconfigure takes up rules that have passed config.CheckLiveChange. The ledger
// keeps those that it opened with, which agree in all that it looks up by itself.
func (e *engine) Reconfigure(rules *config.Config) { e.config.Store(rules) }

func (e *engine) Buffer() *buffer.Buffer { return e.buffer }

func (e *engine) Buffers(rule *config.Rule) bool { return rule.Class == config.Buffered }

// applyBuffered is the buffer's sink. Its ops have been checked.
func (e *engine) applyBuffered(ctx context.Context, ops []op.Op) {
	rules := e.config.Load()
	for i := range ops {
		ops[i].Rule = rules.Rule(ops[i].Key)
	}
	e.ledger.Apply(ctx, ops)
}

func (e *engine) Flush(ctx context.Context) error {
	if err := e.buffer.Flush(ctx); err != nil {
		return err
	}
	return e.ledger.Sync().Wait(ctx)
}

func (e *engine) Status() node.Status {
	keys := []op.Op{{Code: op.KeyCount, Rule: op.Unhurried}}
	e.applyOwn(keys)
	stats := e.ledger.Stats()
	status := node.Status{
		Keys: keys[0].Value, MemoryBytes: stats.MemoryBytes, MemoryLimitBytes: stats.MemoryLimitBytes,
		CellsInMemory: stats.Cells, CellsLoaded: stats.Loaded, CellsEvicted: stats.Evicted,
		Position: uint64(stats.Position), JournalBytes: stats.JournalBytes, JournalSyncs: stats.Syncs,
		Checkpoints: stats.Checkpoints, LastCheckpoint: stats.LastCheckpoint, DiskFreeBytes: e.diskFree.Load(),
	}
	status.SetAside = e.setAside.status()
	if problem := cmp.Or(stats.Problem, keys[0].Err); problem != nil {
		status.Problem = problem.Detail
	}
	return status
}

func (e *engine) Close() error {
	e.upkeep.Stop()
	e.buffer.Refuse(true)
	return errors.Join(e.Flush(context.Background()), e.ledger.Close(), e.disk.Close())
}
