package relay

import (
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// maxBatchBytes leaves room for one more op within what a broker takes.
	maxBatchBytes = 512 << 10
	// sumBytes is how far past that a batch may grow, as its sums outgrow their entries.
	sumBytes = 128 << 10
	// ownOpBytes is about what it takes to find an op from its key, and the key from its batch.
	ownOpBytes = 40
	// decisionBytes is what the place for a decision takes.
	decisionBytes = 48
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
	keys    []*key // each key that it has ops on, once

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

func (b *batch) isFull() bool { return len(b.Entries) > maxBatchBytes }

// An ownOp is a write in a batch, as its key knows it.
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

// read decodes an op that is not hidden. This relay wrote it, or has checked it.
func (o *ownOp) read(into *op.Op, rule *config.Rule) {
	_, _, _ = wire.NextEntry(o.batch.Entries[o.start:], into)
	into.Rule = rule
}

// lastBatch returns the batch with the key's newest op, or nil.
func (k *key) lastBatch() *batch {
	if len(k.own) == 0 {
		return nil
	}
	return k.own[len(k.own)-1].batch
}

// An outbox holds batches until a fetch at the partition's floor includes
// them. No later view can then be built without them.
type outbox struct {
	writer   wire.WriterID
	batches  []*batch // in order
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

// add puts a write in an open batch, and returns that.
func (x *outbox) add(t task, as role, now time.Time) *batch {
	sent := *t.Op
	count.Digest(&sent)
	// A write counts on the day that it was taken. One with an id must read the same at each retry.
	if sent.At == 0 && len(sent.ID) == 0 && (sent.Code == op.View || sent.Rule.KeepsDays()) {
		sent.At = now.UnixMilli()
	}
	b, spent := t.key.lastBatch(), false
	if as == shown && x.takesSums(b) {
		spent = t.key.own[len(t.key.own)-1].absorbs(&sent)
	}
	if !spent {
		// A write that has taken over an earlier one's amount must be durable as soon as that would have been.
		if sent.Amount == t.Amount {
			b = x.open(now)
		}
		start := len(b.Entries)
		b.Entries = wire.AppendEntry(b.Entries, &sent, as == decided)
		x.index(b, t.key, as, start, len(b.Entries))
	}
	x.touch(b)
	b.ops++
	return b
}

// takesSums reports whether later adds may still join a batch's. So the further
// behind upstream is, the less it has to do for each. A journal would have to
// save every such batch again at each flush, and makes do with the newest.
func (x *outbox) takesSums(b *batch) bool {
	return b != nil && !b.sealed && len(b.Entries) <= maxBatchBytes+sumBytes && (!x.journalled || b == x.newest())
}

// absorbs is wire.Sum for a key's last op.
func (o *ownOp) absorbs(write *op.Op) bool {
	return o.start != hidden && wire.Sum(o.batch.Entries[o.start:], write)
}

// open returns the batch for new entries.
func (x *outbox) open(now time.Time) *batch {
	if b := x.newest(); b != nil && !b.sealed && !b.isFull() {
		return b
	}
	return x.push(wire.Batch{Writer: x.writer, Sequence: x.sequence + 1, Created: now.UnixMilli(), Lasting: x.journalled}, now)
}

// push is given a time that has a monotonic reading if it can be had, so that a step of the clock ages no batch.
func (x *outbox) push(head wire.Batch, created time.Time) *batch {
	b := &batch{Batch: head, created: created, logged: make(chan struct{}), applied: make(chan struct{})}
	x.batches, x.sequence = append(x.batches, b), b.Sequence
	return b
}

// touch notes that the journal, if there is one, must hear of a batch.
func (x *outbox) touch(b *batch) {
	if x.journalled && !b.dirty {
		b.dirty, b.saved, x.dirty = true, make(chan struct{}), append(x.dirty, b)
	}
}

// index files the entry that is between two places in a batch.
func (x *outbox) index(b *batch, k *key, as role, start, end int) {
	size := end - start + ownOpBytes
	if as == decided {
		b.decisions, b.hurried, size = append(b.decisions, op.Result{}), true, size+decisionBytes
	}
	if k.lastBatch() != b {
		b.keys = append(b.keys, k)
	}
	if len(k.own) == 0 {
		x.bytes += keyBytes // once, however many batches come to have the key
	}
	b.bytes, x.bytes = b.bytes+size, x.bytes+size
	if as != shown {
		start = hidden
	}
	k.own = append(k.own, ownOp{batch: b, start: int32(start), turn: x.turn})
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

// applied lets go of the ops up to their writers' marks. It calls done for
// each of their keys, and tells it whether upstream may have decided any.
func (x *outbox) applied(marks map[wire.WriterID]int64, done func(k *key, decided bool)) {
	for _, b := range x.batches {
		if b.Sequence <= x.mark {
			continue
		}
		if b.Sequence > marks[b.Writer] {
			break
		}
		x.mark = b.Sequence
		for _, k := range b.keys {
			anyHidden := false
			for ; len(k.own) > 0 && k.own[0].batch == b; k.own = k.own[1:] {
				anyHidden = anyHidden || k.own[0].start == hidden
			}
			if len(k.own) == 0 {
				k.own, k.ownSpace = k.ownSpace[:0], [1]ownOp{}
				x.bytes -= keyBytes
			}
			done(k, anyHidden && len(b.decisions) > 0)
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
