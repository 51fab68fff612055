package relay

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

// A Journal keeps batches until they have been seen applied.
//
// Sending does not wait for it. A batch that was sent and lost with the process
// leaves a mark that no one looks at again, since each start is a new writer.
type Journal interface {
	// Save makes some changes durable, in order, all of them or none.
	Save(changes []Saved) error
}

// A Saved is a batch's record so far. An empty one is to be forgotten.
type Saved struct {
	Partition int
	Sequence  int64
	Record    []byte
}

// saver belongs to the goroutine that saves, but for its signal.
type saver struct {
	wanted  upkeep.Signal
	changes []Saved
	waiting []chan struct{}
}

// save writes the open batches whole each time, so that an outage fills a few
// large batches with sums, rather than one for every flush.
func (r *Relay) save(context.Context) (time.Duration, error) {
	s := &r.saver
	for _, p := range r.partitions {
		p.collectDirty(s)
	}
	if len(s.changes) == 0 {
		return time.Hour, nil
	}
	err := r.options.Journal.Save(s.changes)
	if err != nil {
		err = fmt.Errorf("the journal cannot be written: %w", err)
	}
	for _, p := range r.partitions {
		p.mu.Lock()
		p.saveFailure.err = err
		p.mu.Unlock()
	}
	if err != nil {
		return resendAfter, err
	}
	for _, saved := range s.waiting {
		close(saved)
	}
	s.changes, s.waiting = nil, nil
	return time.Hour, nil
}

func (p *partition) collectDirty(into *saver) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.saveFailure.err != nil {
		return // the last changes go first, and no copies pile up behind them
	}
	for _, b := range p.outbox.dirty {
		change := Saved{Partition: p.number, Sequence: b.Sequence}
		if b.dirty = false; !isClosed(b.applied) {
			change.Record = b.Encode()
		}
		into.changes, into.waiting = append(into.changes, change), append(into.waiting, b.saved)
	}
	p.outbox.dirty = nil
}

// Restore takes back a batch from the journal, under its own writer. The batches
// of a partition must come in order, and before any op.
func (r *Relay) Restore(saved Saved) error {
	head, err := wire.DecodeBatch(saved.Record)
	if err != nil {
		return err
	}
	if saved.Partition >= len(r.partitions) {
		return fmt.Errorf("it is for partition %d, and there are only %d", saved.Partition, len(r.partitions))
	}
	p, rules := r.partitions[saved.Partition], r.rules.Load()
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.outbox.push(head, time.UnixMilli(head.Created))
	b.sealed, b.saved = true, make(chan struct{})
	close(b.saved)
	var o op.Op
	for start := 0; start < len(b.Entries); b.ops++ {
		decide, rest, err := wire.NextEntry(b.Entries[start:], &o)
		if err != nil {
			return err
		}
		as, end := shown, len(b.Entries)-len(rest)
		if o.Rule = rules.Rule(o.Key); decide {
			as = decided
		} else if mayRepeat(&o) {
			as = unshown
		}
		k := p.keys.hold(o.Key)
		p.outbox.index(b, k, as, start, end)
		p.keys.release(k)
		start = end
	}
	return nil
}
