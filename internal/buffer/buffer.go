// Package buffer counts ahead of the ledger: it merges adds to a counter in
// memory, with no lock and no allocation, and sends on their sum.
//
// It holds no counting rule. A key's first add goes to the ledger like any
// op; if that shows a plain counter, the key gets a lease, under which later
// adds cannot be refused. Only adds commute, so any other op on the key is
// preceded by the lease's sum, and one that could change the answer ends the lease.
package buffer

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon/internal/op"
)

const (
	// LeaseBytes is about what a lease takes, with a short key.
	LeaseBytes = 112
	// maxIdleFlushes is how many flushes a lease outlasts without an add, and crowdedIdleFlushes
	// how many while there is no room for more, so that the leases pass to the busiest keys.
	maxIdleFlushes     = 100
	crowdedIdleFlushes = 10
	// flushLeases is how many leases are flushed in one hold of the lock.
	flushLeases = 2048
)

// A Sink applies ops on buffered keys, in order, and fills in their results.
type Sink func(ctx context.Context, ops []op.Op)

// A Buffer is safe for concurrent use.
type Buffer struct {
	sink      Sink
	maxLeases int
	leases    *leases

	// mu is held from taking a sum until the sink has it, so that a reader finds
	// it in one place or the other. While there are no leases it is shared.
	mu     sync.RWMutex
	all    []*lease // with ended ones, until the next flush
	unsent []op.Op  // sums taken from leases; some stay if the sink fails
	keys   []byte   // unsent's keys
	// adding and addingKey spare Add its allocations.
	adding    [2]op.Op
	addingKey []byte
	// refusing ends all leases at the next flush, and grants none.
	refusing atomic.Bool
	flushing sync.Mutex
}

// New returns a buffer that holds sums for up to maxLeases keys. Adds to
// further keys go straight to the sink.
func New(sink Sink, maxLeases int) *Buffer {
	return &Buffer{sink: sink, maxLeases: maxLeases, leases: newLeases()}
}

// TryAdd adds to a key that has a lease, and reports whether it did.
func (b *Buffer) TryAdd(key string, delta int64) bool {
	l := b.leases.find(key)
	return l != nil && withinLease(delta) && l.add(delta)
}

// Add adds through the sink, and leases the key if later adds can be merged.
func (b *Buffer) Add(ctx context.Context, key string, delta int64) *op.Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.addingKey = append(b.addingKey[:0], key...)
	ops := b.adding[:1]
	ops[0] = op.Op{Code: op.Add, Kind: op.Counter, Key: b.addingKey, Amount: delta}
	if err := b.settle(ctx, ops); err != nil {
		return err
	}
	mayLease := len(b.all) < b.maxLeases
	if mayLease {
		ops = append(ops, op.Op{Code: op.Mergeable, Flags: op.Joined, Key: b.addingKey})
	}
	b.sink(ctx, ops)
	if ops[0].Err != nil {
		return ops[0].Err
	}
	if mayLease && ops[1].Found && leasable(ops[0].Value) && !b.refusing.Load() && b.leases.find(key) == nil {
		granted := newLease(key)
		b.leases.add(granted)
		b.all = append(b.all, granted)
	}
	return nil
}

func leasable(value int64) bool { return -maxLeasedValue < value && value < maxLeasedValue }

// Before sends the sums that must precede ops, then calls apply, during which
// no lease begins. If the sums cannot be sent it returns why instead.
func (b *Buffer) Before(ctx context.Context, ops []op.Op, apply func()) *op.Error {
	b.mu.RLock()
	if len(b.all) == 0 && len(b.unsent) == 0 {
		defer b.mu.RUnlock()
		apply()
		return nil
	}
	b.mu.RUnlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.settle(ctx, ops)
	if err == nil {
		apply()
	}
	return err
}

func (b *Buffer) settle(ctx context.Context, ops []op.Op) *op.Error {
	for i := range ops {
		o := &ops[i]
		if l := b.leases.find(string(o.Key)); l != nil {
			b.collect(l, o.Code.IsWrite() && (o.Code != op.Add || !withinLease(o.Amount)))
		}
	}
	return b.send(ctx)
}

// collect moves a lease's sum to unsent, ends the lease if asked to, and reports whether there was a sum.
func (b *Buffer) collect(l *lease, end bool) bool {
	var sum int64
	if end {
		b.leases.remove(l)
		sum = l.revoke()
	} else {
		sum = l.take()
	}
	if sum != 0 {
		start := len(b.keys)
		b.keys = append(b.keys, l.key...)
		b.unsent = append(b.unsent, op.Op{Code: op.Add, Kind: op.Counter, Flags: op.Accepted, Key: b.keys[start:], Amount: sum})
	}
	return sum != 0
}

// send hands unsent to the sink. What fails stays, and is tried again before
// anything else, so it is neither lost nor overtaken.
func (b *Buffer) send(ctx context.Context) (failure *op.Error) {
	for len(b.unsent) > 0 && failure == nil {
		sent := b.unsent
		b.sink(ctx, sent)
		b.unsent = b.unsent[:0]
		var nearOverflow []string
		for i := range sent {
			if o := &sent[i]; o.Err != nil {
				failure, b.unsent = o.Err, append(b.unsent, *o)
			} else if !leasable(o.Value) {
				nearOverflow = append(nearOverflow, string(o.Key))
			}
		}
		for _, key := range nearOverflow {
			if l := b.leases.find(key); l != nil {
				b.collect(l, true)
			}
		}
	}
	if failure != nil {
		return op.Errorf(op.Unavailable, "earlier buffered adds have not been applied yet: %v", failure)
	}
	b.keys = b.keys[:0]
	return nil
}

// Refuse says whether the sink is refusing writes. While it is, the buffer
// lets adds through to be refused, from its next flush on.
func (b *Buffer) Refuse(refusing bool) { b.refusing.Store(refusing) }

// Flush sends all that was added before the call.
func (b *Buffer) Flush(ctx context.Context) *op.Error { return b.flush(ctx, 0) }

// Tick is Flush for the timer. It also ends the leases that have lain idle.
func (b *Buffer) Tick(ctx context.Context) *op.Error { return b.flush(ctx, 1) }

func (b *Buffer) flush(ctx context.Context, age uint8) (failure *op.Error) {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	failure = b.send(ctx)
	anyEnded, idleLimit := false, uint8(maxIdleFlushes)
	if len(b.all) >= b.maxLeases {
		idleLimit = crowdedIdleFlushes
	}
	for start, count := 0, len(b.all); start < count; start += flushLeases {
		for _, l := range b.all[start:min(start+flushLeases, count)] {
			l.idleFlushes += age
			if !l.ended && b.collect(l, failure != nil || b.refusing.Load() || l.idleFlushes > idleLimit) {
				l.idleFlushes = 0
			}
			anyEnded = anyEnded || l.ended
		}
		if failure == nil {
			failure = b.send(ctx)
		}
		b.mu.Unlock()
		runtime.Gosched() // or those who wait for the lock would not get it
		b.mu.Lock()
	}
	if anyEnded {
		b.all = slices.DeleteFunc(b.all, func(l *lease) bool { return l.ended })
	}
	return failure
}

// A Handle adds to one key without looking it up.
type Handle struct {
	buffer *Buffer
	key    string
	lease  atomic.Pointer[lease]
}

// Init ties a handle to a key.
func (h *Handle) Init(b *Buffer, key string) { h.buffer, h.key = b, key }

// TryAdd is Buffer.TryAdd on the handle's key.
func (h *Handle) TryAdd(delta int64) bool {
	if !withinLease(delta) {
		return false
	}
	if l := h.lease.Load(); l != nil && l.add(delta) {
		return true
	}
	l := h.buffer.leases.find(h.key)
	if l != nil {
		h.lease.Store(l)
	}
	return l != nil && l.add(delta)
}

// Key returns the handle's key.
func (h *Handle) Key() string { return h.key }
