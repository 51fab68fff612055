package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/op"
)

const (
	// syncInterval and syncBytes bound what waits in memory when no one asks for it to be durable.
	syncInterval = 50 * time.Millisecond
	syncBytes    = 512 << 10
	// maxPendingBytes is where writers start to wait for a disk that cannot keep up.
	maxPendingBytes = 8 << 20
)

// A Ticket stands for the journal up to some point. The zero Ticket is already durable.
type Ticket struct{ batch *batch }

// And returns the ticket that covers both.
func (t Ticket) And(other Ticket) Ticket {
	if t.batch == nil || other.batch != nil && other.batch.position > t.batch.position {
		return other
	}
	return t
}

// Wait returns nil once what the ticket stands for is on disk. After an error it may or may not be.
func (t Ticket) Wait(ctx context.Context) error {
	if t.batch == nil {
		return nil
	}
	if ctx.Done() == nil {
		<-t.batch.done
		return t.batch.err
	}
	select {
	case <-t.batch.done:
		return t.batch.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Sync returns a ticket for everything that has been applied.
func (l *Ledger) Sync() Ticket {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ticketFor(l.open.position)
}

// ticketFor returns a ticket for a position, and sees that it is not kept waiting.
func (l *Ledger) ticketFor(position Position) Ticket {
	if position == l.open.position && l.open.empty() {
		position--
	}
	switch {
	case position <= Position(l.durable.Load()):
		return Ticket{}
	case position < l.open.position:
		return Ticket{l.syncing}
	}
	switch l.open.waiters++; l.open.waiters {
	case 1:
		l.wantSync.Raise()
	case l.open.quorum:
		close(l.open.gathered)
	}
	return Ticket{l.open}
}

// commitLoop appends one record at a time. Whatever is applied during one
// fsync shares the next, so the busier the ledger, the less each op pays.
func (l *Ledger) commitLoop(ctx context.Context) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	var space []byte
	pace := pacer{timer: time.NewTimer(maxGather)}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-l.wantSync:
		}
		l.gather(&pace)
		b := l.seal(space)
		if b == nil {
			continue
		}
		if err := l.options.Journal.Append(b.position, b.record); err != nil {
			l.fail(b, fmt.Errorf("the journal could not be written: %w", err))
			return
		}
		l.release(b, &pace)
		if space = b.record; cap(space) > keptBytes {
			space = nil
		}
	}
}

// seal ends the open record, unless it is empty, and starts the next in space.
func (l *Ledger) seal(space []byte) *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.empty() {
		return nil
	}
	l.open.seal(l.now)
	l.syncing, l.open = l.open, newBatch(l.open.position+1, space, l.open.recent)
	l.stats.Syncs++
	if l.stats.JournalBytes += int64(len(l.syncing.record)); l.stats.JournalBytes >= l.options.CheckpointBytes {
		l.wantCheckpoint.Raise()
	}
	return l.syncing
}

// fail stops the ledger for good. Memory is now ahead of the disk by an unknown
// amount, and after a failed fsync not even a later one would say how far.
func (l *Ledger) fail(lost *batch, err error) {
	l.options.Logger.Error("refusing all requests until restarted", "error", err)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = op.Errorf(op.Unavailable, "%v; fix the disk and restart reckon", err)
	for _, b := range []*batch{lost, l.open} {
		b.err = err
		close(b.done)
	}
}
