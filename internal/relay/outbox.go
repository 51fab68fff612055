package relay

import (
	"context"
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
	ops     int
	keys    []*ownOps // each key that it has ops on, once

	// decisions has a place for each op that upstream is to decide.
	decisions []op.Result
	// applied is closed once a fetch has shown the batch applied, and decisions are filled in.
	logged, applied chan struct{}
}

func (b *batch) loggedSignal() <-chan struct{}  { return b.logged }
func (b *batch) appliedSignal() <-chan struct{} { return b.applied }

// ownOps are a key's ops in batches that are not known to be applied, in order.
type ownOps struct {
	key string
	ops []ownOp
}

type ownOp struct {
	batch *batch
	// start is where its entry is in the batch, or hidden if views leave it out.
	start int32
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
		x.sequence++
		b = &batch{created: now, logged: make(chan struct{}), applied: make(chan struct{})}
		b.Writer, b.Sequence, b.Created = x.writer, x.sequence, now.UnixMilli()
		x.batches = append(x.batches, b)
	}

	sent, start := *o, len(b.Entries)
	count.Digest(&sent)
	// A write counts on the day that it was taken. One with an id must read the same at each retry.
	if sent.At == 0 && len(sent.ID) == 0 && (sent.Code == op.View || sent.Rule.KeepsDays()) {
		sent.At = now.UnixMilli()
	}
	b.Entries = wire.AppendEntry(b.Entries, &sent, as == decided)
	b.ops, x.bytes = b.ops+1, x.bytes+len(b.Entries)-start+ownOpBytes
	if as == decided {
		b.decisions, b.hurried = append(b.decisions, op.Result{}), true
	}

	own := x.byKey[string(o.Key)]
	if own == nil {
		own = &ownOps{key: string(o.Key)}
		x.byKey[own.key] = own
	}
	if own.last() != b {
		b.keys = append(b.keys, own)
	}
	if as != shown {
		start = hidden
	}
	own.ops = append(own.ops, ownOp{b, int32(start)})
	return b
}

// last returns the batch with the key's newest op, or nil.
func (own *ownOps) last() *batch {
	if own == nil || len(own.ops) == 0 {
		return nil
	}
	return own.ops[len(own.ops)-1].batch
}

// applied lets go of the ops up to a mark, and calls outdated for each key that had hidden ones.
func (x *outbox) applied(mark int64, outdated func(key string)) {
	for _, b := range x.batches {
		if b.Sequence > mark {
			break
		}
		if b.Sequence <= x.mark {
			continue
		}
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
	x.mark = max(x.mark, mark)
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
	x.bytes -= len(b.Entries) + b.ops*ownOpBytes
	b.keys, b.Entries = nil, nil
	close(b.applied)
}

// hurry sends what there is without waiting for the next flush, and returns the last batch, if any.
func (p *partition) hurry() *batch {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.outbox.newest()
	if last != nil {
		last.hurried = true
		p.wantSend.Raise()
		p.wantFetch.Raise()
	}
	return last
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
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := p.relay.options.Upstream.Send(ctx, p.number, record)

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
