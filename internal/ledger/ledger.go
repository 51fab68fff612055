// Package ledger puts ops in order and makes their effects durable.
//
// It holds cells in memory and applies groups of ops to them one after
// another. The changed cells' new values go to a journal, one fsync for all
// the groups that are waiting, and much later to a store, in a checkpoint.
// Since the journal holds values and not ops, replaying a record twice does no
// harm, so a checkpoint need not stop writers or be atomic.
package ledger

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/table"
	"github.com/reckon/reckon/internal/upkeep"
)

// Options are what a ledger is made of. All but the hooks are required.
type Options struct {
	Store   Store
	Journal Journal
	Config  *config.Config
	Logger  *slog.Logger
	// Now is the ledger's clock. When it steps back, the ledger's time stands still.
	Now func() time.Time

	// MemoryBytes bounds the memory that cells take.
	MemoryBytes int64
	// CheckpointBytes is how much journal may pile up before a checkpoint begins.
	CheckpointBytes int64

	// Cut, if set, makes this the ledger of an outside log of ops. Replaying
	// those is not harmless, so a checkpoint then is one Write, of the cells as
	// they are between the call of Cut and that of resume. The journal gets no
	// patches, and since a logged op cannot be refused, none waits for room.
	Cut func() (resume func())

	// OnOverflow is called once, when the cells turn out not to fit in memory.
	OnOverflow func()
	// OnSettled is called when a large piece of work has ended and no other is waiting.
	OnSettled func()
}

// A Ledger is safe for concurrent use.
type Ledger struct {
	options Options
	table   *table.Table

	// mu guards the table, and every field down to the next blank line.
	mu       sync.Mutex
	step     *count.Step
	unit     unit
	births   births
	memos    memos
	windows  windows
	now      int64     // Unix milliseconds; never falls
	open     *batch    // the journal record being filled
	syncing  *batch    // the one before it, until it is on disk
	noRoom   *op.Error // set by SetFull
	stopped  *op.Error // the answer to everything, after a failure or Close
	loaders  *sync.WaitGroup
	released chan struct{} // closed and replaced when a checkpoint has made cells evictable
	stats    Stats
	// overflowed says that cells have been left out of memory for want of room.
	overflowed bool
	// prefetching is scratch space.
	prefetching []uint64

	durable      atomic.Uint64 // the last Position on disk
	checkpointer checkpointer
	// catchingUp is held, before mu, by the one who expires holds for all who wait.
	catchingUp sync.Mutex

	wantSync       upkeep.Signal
	wantCheckpoint upkeep.Signal
	// The commits outlast the upkeep, which waits for them.
	upkeep, commits *upkeep.Crew
}

// Stats are a ledger's figures. The totals count from Open.
type Stats struct {
	MemoryBytes      int64
	MemoryLimitBytes int64
	Cells            int64
	Loaded           uint64
	Evicted          uint64
	Position         Position
	JournalBytes     int64 // since the last checkpoint began
	Syncs            uint64
	Checkpoints      uint64
	LastCheckpoint   time.Time
	// Problem is why writes are refused, if they are.
	Problem *op.Error
}

// Open replays the journal and returns a ledger that is ready to serve. Cells
// that are only in the store are brought in behind the scenes.
func Open(options Options) (*Ledger, error) {
	options.MemoryBytes = min(options.MemoryBytes, table.MaxBytes)
	l := &Ledger{
		options:        options,
		table:          table.New(),
		loaders:        new(sync.WaitGroup),
		released:       make(chan struct{}),
		wantSync:       upkeep.NewSignal(),
		wantCheckpoint: upkeep.NewSignal(),
	}
	l.unit.ledger = l
	l.step = count.NewStep(&l.unit, options.Config)
	warmFrom, err := l.recover()
	if err != nil {
		l.table.Close()
		return nil, err
	}

	l.upkeep, l.commits = upkeep.NewCrew(context.Background(), options.Logger), upkeep.NewCrew(context.Background(), options.Logger)
	l.commits.Go(l.commitLoop)
	l.upkeep.Go(l.checkpointLoop)
	l.upkeep.Go(func(ctx context.Context) { l.warmLoop(ctx, warmFrom) })
	return l, nil
}

// Close makes all that was applied durable and frees the ledger's memory. It
// takes no checkpoint: replaying the journal is quicker than writing one.
func (l *Ledger) Close() error {
	l.upkeep.Stop()

	l.mu.Lock()
	last, failure := l.ticketFor(l.open.position), l.stopped
	l.stopped = op.Errorf(op.Unavailable, "the node has been closed")
	l.announceRelease()
	l.mu.Unlock()
	err := last.Wait(context.Background())
	l.commits.Stop()
	l.awaitLoaders()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.table.Close()
	if failure != nil {
		return failure
	}
	return err
}

// SetFull makes the ledger answer writes that need room with a refusal, or
// with nil take them again. It reports whether one was set before.
func (l *Ledger) SetFull(refusal *op.Error) (wasFull bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasFull, l.noRoom = l.noRoom != nil, refusal
	return wasFull
}

// Stats returns the ledger's present figures.
func (l *Ledger) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	stats := l.stats
	stats.MemoryBytes, stats.MemoryLimitBytes, stats.Cells = l.memoryBytes(), l.options.MemoryBytes, l.table.Len()
	stats.Position = Position(l.durable.Load())
	switch {
	case l.stopped != nil:
		stats.Problem = l.stopped
	case l.noRoom != nil:
		stats.Problem = l.noRoom
	case l.checkpointer.failure != nil && stats.MemoryBytes > l.options.MemoryBytes:
		stats.Problem = l.outOfMemory()
	}
	return stats
}
