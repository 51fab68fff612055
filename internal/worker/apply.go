package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/wire"
)

// sweepRounds bounds how long one tick keeps the records after it waiting.
const sweepRounds = 16

// apply takes the ledger past one record.
func (t *tenure) apply(ctx context.Context, record kafka.Record) (err error) {
	t.between.Lock()
	defer t.between.Unlock()
	// Half of a record must never be seen, so the tenure ends before anyone else gets to look.
	defer func() {
		if err != nil {
			t.end(err)
		}
	}()
	t.now.Store(record.Advance(t.now.Load()))

	batch, err := wire.DecodeBatch(record.Value)
	if errors.Is(err, format.ErrNewer) {
		return fmt.Errorf("offset %d: %w", t.position.Offset, err)
	}
	var notes []op.Op
	received := receive.Record{Value: record.Value, Offset: record.After.Offset - 1, Time: t.now.Load()}
	switch {
	case err != nil:
		notes, err = []op.Op{received.SetAside(0, err, record.Value)}, nil
	case batch.Sequence == 0:
		notes, err = t.applyTick(ctx)
		notes = append(notes, batch.Cleared()...)
	default:
		notes, err = t.receiver.Apply(t.run(ctx), &batch, received)
	}
	// Every record leaves a note, so that it is worth a checkpoint even if it changes no count.
	t.ledger.Apply(ctx, notes)
	// The store fails an op only by ending the tenure.
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	if t.position = record.After; batch.Awaited {
		t.wantPublish.Raise()
	}
	return nil
}

func (t *tenure) applyTick(ctx context.Context) (notes []op.Op, err error) {
	result := op.Result{Found: true}
	for round := 0; round < sweepRounds && result.Found; round++ {
		if result, err = t.sweep.Round(t.run(ctx)); err != nil {
			return nil, err
		}
	}
	if result.Changed {
		t.wantTick.Raise() // it may have filed its own sequel
	}
	return []op.Op{wire.Mark(wire.WriterID{}, 0)}, nil
}

// keeps reports whether a key is this partition's. A relay with older rules may have thought so.
func (t *tenure) keeps(o *op.Op) bool {
	return wire.PartitionOf(o.Key, o.Rule, t.options.Partitions) == t.partition
}
