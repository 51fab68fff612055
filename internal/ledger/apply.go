package ledger

import (
	"context"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

// groupOps is how many ops run in one hold of the lock, unless a unit is longer.
const groupOps = 128

// Apply runs ops in order and fills in their results. Each must have passed
// its Check and have its Rule. The results of all but buffered keys may be
// shown only after the ticket's Wait, for they may rest on writes, their own
// or others', that are not on disk yet.
func (l *Ledger) Apply(ctx context.Context, ops []op.Op) Ticket {
	var ticket Ticket
	for len(ops) > 0 {
		end := min(groupOps, len(ops))
		end += len(op.Unit(ops[end-1:])) - 1
		ticket = ticket.And(l.applyGroup(ctx, ops[:end]))
		ops = ops[end:]
	}
	return ticket
}

func (l *Ledger) applyGroup(ctx context.Context, ops []op.Op) Ticket {
	var hashSpace [groupOps]uint64
	hashes := hashSpace[:min(len(ops), groupOps)]
	l.hashHeaders(ops, hashes)
	now := l.options.Now().UnixMilli()

	l.mu.Lock()
	defer l.mu.Unlock()
	full := l.awaitRoom(ctx, ops)
	if l.stopped != nil {
		op.Refuse(ops, l.stopped)
		return Ticket{}
	}
	l.now = max(l.now, now)
	l.prefetch(ops, hashes)
	ops, seen := l.run(ops, full)
	if len(ops) > 0 {
		seen = max(seen, l.runRest(ops, full))
	}
	if l.stopped == nil {
		l.reclaim()
	}
	if len(l.open.record) > syncBytes {
		l.wantSync.Raise()
	}
	return l.ticketFor(seen)
}

// hashHeaders fills hashes with those of the first ops' headers. It needs no lock.
func (l *Ledger) hashHeaders(ops []op.Op, hashes []uint64) {
	var nameSpace [64]byte
	for i := range hashes {
		hashes[i] = l.table.Hash(count.AppendHeaderName(nameSpace[:0], ops[i].Key))
	}
}

// prefetch pulls the ops' headers, whose hashes are given, into the CPU's
// cache, and then the cells that those lead to.
func (l *Ledger) prefetch(ops []op.Op, headers []uint64) {
	if len(ops) == 1 {
		return
	}
	l.table.Prefetch(headers)

	hashes := l.prefetching[:0]
	expect := func(name []byte) { hashes = append(hashes, l.table.Hash(name)) }
	var nameSpace [64]byte
	for i, hash := range headers {
		if o := &ops[i]; count.MayReadChildren(o) {
			header, _, _ := l.table.Get(hash, count.AppendHeaderName(nameSpace[:0], o.Key))
			l.step.Foresee(o, header, expect)
		}
	}
	l.table.Prefetch(hashes)
	l.prefetching = hashes
}

// run applies units until one needs something from the store, or waits for many
// holds to expire. It returns the ops from that unit on, and the last position
// that the results so far rest on.
func (l *Ledger) run(ops []op.Op, full *op.Error) (rest []op.Op, seen Position) {
	for len(ops) > 0 {
		next := op.Unit(ops)
		l.unit.seen = 0
		l.step.Apply(next, l.now, full)
		if l.unit.Missing() {
			// The later units run too, for nothing, so that one trip to the store serves them all.
			for later := ops[len(next):]; len(later) > 0; later = later[len(next):] {
				next = op.Unit(later)
				l.step.Apply(next, l.now, full)
			}
			l.unit.Discard()
			return ops, seen
		}
		if l.step.MetOverdue() {
			if l.unit.Discard(); !l.expireSome() {
				return ops, seen
			}
			continue
		}
		l.unit.commit()
		if l.unit.seen > seen && mustBeDurable(next) {
			seen = l.unit.seen
		}
		ops = ops[len(next):]
	}
	return nil, seen
}

func mustBeDurable(unit []op.Op) bool {
	for i := range unit {
		if unit[i].Rule.Class != config.Buffered {
			return true
		}
	}
	return false
}
