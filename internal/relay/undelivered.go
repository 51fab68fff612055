package relay

import (
	"fmt"
	"iter"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// An UndeliveredError is a flush that did not finish.
type UndeliveredError struct {
	entries []byte
	count   int
	refusal *op.Error
}

func (r *Relay) undelivered(cause error) *UndeliveredError {
	e := &UndeliveredError{refusal: op.Outage(cause)}
	e.refusal.OutcomeUnknown = true
	for _, p := range r.partitions {
		p.mu.Lock()
		for _, b := range p.outbox.batches {
			if !isClosed(b.durable()) && !isClosed(b.logged) {
				e.entries, e.count = append(e.entries, b.Entries...), e.count+b.ops
			}
		}
		p.mu.Unlock()
	}
	return e
}

func (e *UndeliveredError) Error() string {
	return fmt.Sprintf("%d accepted writes may not have reached the log: %v", e.count, e.refusal)
}

func (e *UndeliveredError) Unwrap() error { return e.refusal }

// Writes yields the writes that are not known to be durable, with adds to one counter summed in part.
func (e *UndeliveredError) Writes() iter.Seq[op.Op] {
	return func(yield func(op.Op) bool) {
		for rest := e.entries; len(rest) > 0; {
			var o op.Op
			_, rest, _ = wire.NextEntry(rest, &o) // this relay wrote it
			if (o.Code != op.Add || o.Amount != 0) && !yield(o) {
				return
			}
		}
	}
}
