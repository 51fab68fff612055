package ledger

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/cell"
)

const (
	// idleAfter is the quiet time after which a checkpoint costs no one anything.
	// Less than a trickle of journal counts as quiet.
	idleAfter    = 2 * time.Second
	trickleBytes = 256 << 10
	// maxCheckpointAge lets the store catch up with a ledger that is neither busy nor quiet.
	maxCheckpointAge = 10 * time.Minute
	retryAfter       = time.Second
	// maxChunkBytes is the most that is copied, sorted and stored in one piece.
	maxChunkBytes = 32 << 20
	// largeWorkBytes is the amount of cells whose moving leaves garbage worth collecting.
	largeWorkBytes = 4 << 20
)

type checkpointer struct {
	running sync.Mutex
	// chunk is cells that the table counts as clean and the store has yet to
	// take. It outlives a failed checkpoint, and the next begins with it.
	chunk cell.List
	// failure is how the last checkpoint ended. The ledger's lock guards it.
	failure error
}

func (l *Ledger) checkpointLoop(ctx context.Context) {
	ticker := time.NewTicker(idleAfter)
	defer ticker.Stop()
	last, lastBytes, unsettled := time.Now(), int64(0), l.Stats().JournalBytes
	for {
		idle := false
		select {
		case <-ctx.Done():
			return
		case <-l.wantCheckpoint:
		case <-ticker.C:
			bytes := l.Stats().JournalBytes
			grown := bytes - lastBytes
			lastBytes, idle = bytes, grown == 0 || grown < trickleBytes && bytes > largeWorkBytes
			if !idle && time.Since(last) < maxCheckpointAge {
				continue
			}
		}
		unsettled += l.Stats().JournalBytes
		if err := l.Checkpoint(ctx); err != nil && ctx.Err() == nil {
			l.options.Logger.Error("checkpoint failed; the journal keeps the changes", "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(retryAfter):
			}
		}
		last, lastBytes = time.Now(), 0
		if idle && unsettled > largeWorkBytes {
			l.compactIdle(ctx)
			l.settled()
			unsettled = 0
		}
	}
}

func (l *Ledger) settled() {
	if l.options.OnSettled != nil {
		l.options.OnSettled()
	}
}

// Checkpoint brings the store up to date with all that was applied before the
// call. Ops go on meanwhile.
func (l *Ledger) Checkpoint(ctx context.Context) error {
	l.checkpointer.running.Lock()
	defer l.checkpointer.running.Unlock()
	err := l.checkpoint(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.checkpointer.failure = err
	// What asked for a checkpoint during this one will ask again if it still needs it.
	select {
	case <-l.wantCheckpoint:
	default:
	}
	l.announceRelease()
	return err
}

func (l *Ledger) checkpoint(ctx context.Context) error {
	resume := func() {}
	if l.options.Cut != nil {
		resume = sync.OnceFunc(l.options.Cut())
		defer resume()
	}
	if err := l.Sync().Wait(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	through, journalBytes := l.open.position-1, l.stats.JournalBytes
	if journalBytes > 0 {
		l.table.BeginCheckpoint()
		l.births.beginCheckpoint()
	}
	l.mu.Unlock()
	if journalBytes == 0 {
		return nil
	}

	for more := true; more; {
		more = l.copyChunk()
		resume()
		if err := l.storeChunk(ctx); err != nil {
			return err
		}
	}
	l.checkpointer.chunk = nil
	if err := l.options.Store.Commit(through); err != nil {
		return fmt.Errorf("commit a checkpoint: %w", err)
	}

	l.mu.Lock()
	l.births.endCheckpoint()
	l.memos, l.windows = memos{}, nil // or writes would go on paying for those that no one reads
	l.stats.JournalBytes -= journalBytes
	l.stats.Checkpoints++
	l.stats.LastCheckpoint = l.options.Now()
	l.mu.Unlock()
	if err := l.options.Journal.Trim(through); err != nil {
		return fmt.Errorf("trim the journal: %w", err)
	}
	return nil
}

// copyChunk fills the chunk a page at a time, and reports whether more may be due.
func (l *Ledger) copyChunk() (more bool) {
	c, limit := &l.checkpointer, min(maxChunkBytes, l.options.MemoryBytes/16)
	turns := turns{ledger: l}
	for more = true; more && (int64(len(c.chunk)) < limit || l.options.Cut != nil); {
		// Grown here, or the copy of all that came before would be made under the lock.
		c.chunk = slices.Grow(c.chunk, 256<<10)
		more = turns.take(func() (copied bool) {
			c.chunk, copied = l.table.CopyDue(c.chunk)
			return copied
		})
	}
	return more
}

func (l *Ledger) storeChunk(ctx context.Context) error {
	c := &l.checkpointer
	// The store must never hold what a crash could take from the journal: that
	// could be half of a unit.
	if err := l.Sync().Wait(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(c.chunk) > 0 {
		if err := l.options.Store.Write(cell.Sort(c.chunk)); err != nil {
			return fmt.Errorf("write to the store: %w", err)
		}
	}
	c.chunk = c.chunk[:0]

	l.awaitLoaders()
	turns := turns{ledger: l}
	for more := true; more; {
		more = turns.take(l.table.Stored)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.announceRelease()
	return nil
}

func (l *Ledger) announceRelease() {
	close(l.released)
	l.released = make(chan struct{})
}
