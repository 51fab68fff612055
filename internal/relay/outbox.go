package relay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// maxBatchBytes leaves room for one more op within what a broker takes.
	maxBatchBytes = 512 << 10
	// ownOpBytes is about what it takes to find an op by its key.
	ownOpBytes = 96
	// decisionBytes is what the place for a decision takes.
	decisionBytes = 48
	// sendTimeout is how long one try at sending lasts, and resendAfter the pause before the next.
	sendTimeout = 5 * time.Second
	resendAfter = 100 * time.Millisecond
)

// A batch is open until it is sealed, and never changes after that: when
// sending fails it may have arrived all the same, so it must be sent again as it is.
type batch struct {
	wire.Batch
	created time.Time
	sealed  bool
	hurried bool // someone is waiting for it, perhaps only since it was sealed
	ops     int  // the writes that it took, though some may share an entry
	bytes   int
	keys    []*ownOps // each key that it has ops on, once

	// decisions has a place for each op that upstream is to decide.
	decisions []op.Result
	// applied is closed once a fetch has shown the batch applied, and decisions are filled in.
	logged, applied chan struct{}

	// With a journal, saved is closed once that has all of the batch so far. It is
	// replaced whenever the batch becomes dirty.
	saved chan struct{}
	dirty bool
}

// durable returns a channel that is closed once the writes that the batch has now would survive a crash.
func (b *batch) durable() <-chan struct{} {
	if b.saved != nil {
		return b.saved
	}
	return b.logged
}

func (b *batch) id() wire.BatchID { return wire.BatchID{Writer: b.Writer, Sequence: b.Sequence} }

// ownOps are a key's ops in batches that are not known to be applied, in order.
type ownOps struct {
	key string
	ops []ownOp
}

type ownOp struct {
	batch *batch
	// start is where its entry is in the batch, or hidden if views leave it out.
	start int32
	// turn is the outbox's when the op was taken.
	turn uint32
	// needy says that the op has read a cell which no earlier one on its key had written.
	needy bool
}

const hidden = -1

// An outbox holds batches until a fetch at the partition's floor includes
// them. No later view can then be built without them.
type outbox struct {
	writer   wire.WriterID
	batches  []*batch // in order
	byKey    map[string]*ownOps
	sequence int64
	// mark is the last batch that has been seen applied.
	mark            int64
	bytes, maxBytes int
	// turn goes up when a read of upstream begins and when it ends, so it is odd meanwhile.
	turn uint32

	journalled bool
	// dirty are the batches that have changed, or been retired, since the last save.
	dirty []*batch
}

func (x *outbox) oldest() *batch {
	if len(x.batches) == 0 {
		return nil
	}
	return x.batches[0]
}

func (x *outbox) newest() *batch {
	if len(x.batches) == 0 {
		return nil
	}
	return x.batches[len(x.batches)-1]
}

// A role is how an op in a batch stands to the relay's views.
type role uint8

const (
	// shown ops are part of their key's view.
	shown role = iota
	// unshown ops are left out, since upstream may not count them.
	unshown
	// decided ops are left out too, and upstream gives their results.
	decided
)

// add puts a write in the open batch, and returns that.
func (x *outbox) add(o *op.Op, as role, now time.Time) *batch {
	b := x.newest()
	if b == nil || b.sealed || len(b.Entries) > maxBatchBytes {
		b = x.push(wire.Batch{Writer: x.writer, Sequence: x.sequence + 1, Created: now.UnixMilli(), Lasting: x.journalled})
	}
	x.touch(b)
	b.ops++

	sent := *o
	count.Digest(&sent)
	// A write counts on the day that it was taken. One with an id must read the same at each retry.
	if sent.At == 0 && len(sent.ID) == 0 && (sent.Code == op.View || sent.Rule.KeepsDays()) {
		sent.At = now.UnixMilli()
	}
	own := x.own(o.Key)
	if as == shown && own.last() == b {
		if start := own.ops[len(own.ops)-1].start; start != hidden && wire.Sum(b.Entries[start:], &sent) {
			return b
		}
	}
	start := len(b.Entries)
	b.Entries = wire.AppendEntry(b.Entries, &sent, as == decided)
	x.index(b, own, as, start, len(b.Entries))
	return b
}

func (x *outbox) push(head wire.Batch) *batch {
	b := &batch{Batch: head, created: time.UnixMilli(head.Created), logged: make(chan struct{}), applied: make(chan struct{})}
	x.batches, x.sequence = append(x.batches, b), b.Sequence
	return b
}

// touch notes that the journal, if there is one, must hear of a batch.
func (x *outbox) touch(b *batch) {
	if x.journalled && !b.dirty {
		b.dirty, b.saved, x.dirty = true, make(chan struct{}), append(x.dirty, b)
	}
}

func (x *outbox) own(key []byte) *ownOps {
	own := x.byKey[string(key)]
	if own == nil {
		own = &ownOps{key: string(key)}
		x.byKey[own.key] = own
	}
	return own
}

// index files the entry that is between two places in a batch.
func (x *outbox) index(b *batch, own *ownOps, as role, start, end int) {
	size := end - start + ownOpBytes
	if as == decided {
		b.decisions, b.hurried, size = append(b.decisions, op.Result{}), true, size+decisionBytes
	}
	b.bytes, x.bytes = b.bytes+size, x.bytes+size
	if own.last() != b {
		b.keys = append(b.keys, own)
	}
	if as != shown {
		start = hidden
	}
	own.ops = append(own.ops, ownOp{batch: b, start: int32(start), turn: x.turn})
}

// writers returns those of the batches that may have been sent, and the relay's own.
func (x *outbox) writers() []wire.WriterID {
	var writers []wire.WriterID
	for _, b := range x.batches {
		if b.Writer == x.writer {
			break
		}
		if !slices.Contains(writers, b.Writer) {
			writers = append(writers, b.Writer)
		}
	}
	return append(writers, x.writer)
}

// inDoubt reports whether any batch may have been applied without that having been seen.
func (x *outbox) inDoubt() bool {
	return slices.ContainsFunc(x.batches, func(b *batch) bool { return b.Sequence > x.mark && (b.sealed || b.Writer != x.writer) })
}

// last returns the batch with the key's newest op, or nil.
func (own *ownOps) last() *batch {
	if own == nil || len(own.ops) == 0 {
		return nil
	}
	return own.ops[len(own.ops)-1].batch
}

// applied lets go of the ops up to their writers' marks, and calls outdated for each key that had hidden ones.
func (x *outbox) applied(marks map[wire.WriterID]int64, outdated func(key string)) {
	for _, b := range x.batches {
		if b.Sequence <= x.mark {
			continue
		}
		if b.Sequence > marks[b.Writer] {
			break
		}
		x.mark = b.Sequence
		for _, own := range b.keys {
			anyHidden := false
			for ; len(own.ops) > 0 && own.ops[0].batch == b; own.ops = own.ops[1:] {
				anyHidden = anyHidden || own.ops[0].start == hidden
			}
			if anyHidden && len(b.decisions) > 0 {
				outdated(own.key)
			}
			if len(own.ops) == 0 {
				delete(x.byKey, own.key)
			}
		}
		b.markLogged()
	}
}

func (b *batch) markLogged() {
	if !isClosed(b.logged) {
		close(b.logged)
	}
}

// retire drops the first batch, which has been applied.
func (x *outbox) retire() {
	b := x.batches[0]
	x.batches[0], x.batches = nil, x.batches[1:]
	x.bytes -= b.bytes
	x.touch(b)
	b.keys, b.Entries = nil, nil
	close(b.applied)
}

// hurry sends what there is without waiting for the next flush. It returns the last batch, if any, and a stage of it.
func (p *partition) hurry(stage func(*batch) <-chan struct{}) (*batch, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.outbox.newest()
	if last == nil {
		return nil, nil
	}
	last.hurried = true
	p.wantSend.Raise()
	p.wantFetch.Raise()
	return last, stage(last)
}

// send sends the first batch that is not in the log. The next waits until this
// one is, since a mark stands for all the batches up to it.
func (p *partition) send(ctx context.Context) (time.Duration, error) {
	p.mu.Lock()
	next := slices.IndexFunc(p.outbox.batches, func(b *batch) bool { return !isClosed(b.logged) })
	if next < 0 {
		p.sendFailure = failure{}
		p.mu.Unlock()
		return time.Hour, nil
	}
	b, more := p.outbox.batches[next], next < len(p.outbox.batches)-1
	if !b.sealed {
		b.sealed, b.Awaited = true, b.hurried
	}
	record := b.Encode()
	p.mu.Unlock()

	started := p.relay.options.Now()
	err := p.deliver(ctx, record)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sendFailure.note(err, started); err != nil {
		return resendAfter, err
	}
	if b.markLogged(); b.hurried || b == p.outbox.oldest() {
		p.wantFetch.Raise()
	}
	if more {
		return 0, nil
	}
	return time.Hour, nil
}

func (p *partition) deliver(ctx context.Context, record []byte) error {
	if server := p.relay.options.Server; server != nil {
		return server.Send(ctx, p.number, record)
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err := p.relay.options.Upstream.Send(ctx, p.number, record); err != nil {
		return fmt.Errorf("the log cannot be written: %w", err)
	}
	return nil
}
