package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/op"
)

const (
	// roomTimeout is how long a write waits for room before it is refused.
	roomTimeout = 10 * time.Second
	// The share of dead records that is put up with while busy, and while idle.
	busyDeadShare = 1.0 / 4
	idleDeadShare = 1.0 / 32
	// Each group pays for at most so many pages of compaction and of eviction.
	compactedPages = 2
	evictedPages   = 256
)

func (l *Ledger) memoryBytes() int64 { return l.table.Bytes() + l.births.bytes }

// reclaim is each group's share of keeping memory within its bound.
func (l *Ledger) reclaim() {
	for i := 0; i < compactedPages && l.table.Compact(busyDeadShare); {
		i++
	}
	limit := l.options.MemoryBytes
	if l.memoryBytes() <= limit*3/4 {
		return
	}
	if int64(l.table.DirtyShare()*float64(l.table.Bytes()))+l.births.bytes > limit/3 {
		l.wantCheckpoint.Raise()
	}
	for i := 0; i < evictedPages && l.memoryBytes() > limit; i++ {
		dropped, ok := l.table.Evict()
		if !ok {
			return
		}
		l.stats.Evicted += uint64(dropped)
		l.overflow()
	}
}

// overflow notes that from now on the store has cells that memory lacks.
func (l *Ledger) overflow() {
	if !l.overflowed && l.options.OnOverflow != nil {
		l.options.OnOverflow()
	}
	l.overflowed = true
}

// awaitRoom holds back ops that need room while the journal or a checkpoint
// catches up, and returns the refusal for them if there is none. It is called
// with the lock held, and lets go of it meanwhile.
func (l *Ledger) awaitRoom(ctx context.Context, ops []op.Op) *op.Error {
	if l.behind() == nil || l.options.Cut != nil || !slices.ContainsFunc(ops, func(o op.Op) bool { return o.Code.IsWrite() }) {
		return l.noRoom
	}
	ctx, cancel := context.WithTimeout(ctx, roomTimeout)
	defer cancel()
	for progress := l.behind(); progress != nil; progress = l.behind() {
		if ctx.Err() != nil || l.checkpointer.failure != nil && progress == l.released {
			return l.outOfMemory()
		}
		l.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	return l.noRoom
}

// behind returns nil if there is room in memory. If not, it sets going what
// will make some, and returns a channel that is closed when that has got on.
func (l *Ledger) behind() chan struct{} {
	if l.stopped != nil {
		return nil
	}
	if len(l.open.record) > maxPendingBytes {
		return l.ticketFor(l.open.position).batch.done
	}
	if l.memoryBytes() > l.options.MemoryBytes {
		if l.reclaim(); l.memoryBytes() > l.options.MemoryBytes {
			l.wantCheckpoint.Raise()
			return l.released
		}
	}
	return nil
}

func (l *Ledger) outOfMemory() *op.Error {
	if err := l.checkpointer.failure; err != nil {
		return op.Errorf(op.Full, "memory is full of changes that cannot be stored: %v", err)
	}
	return op.Errorf(op.Full, "memory is full of changes that the disk has not taken yet")
}

// compactIdle takes back nearly all dead space, a page at a time.
func (l *Ledger) compactIdle(ctx context.Context) {
	turns := turns{ledger: l}
	for more := true; more && ctx.Err() == nil; {
		more = turns.take(func() bool { return l.table.Compact(idleDeadShare) })
	}
}
