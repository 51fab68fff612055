package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/op"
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
	t.now.Store(max(t.now.Load(), record.Time))

	batch, err := wire.DecodeBatch(record.Value)
	if errors.Is(err, wire.ErrNewerFormat) {
		return fmt.Errorf("offset %d: %w", t.position.Offset, err)
	}
	var notes []op.Op
	switch {
	case err != nil:
		notes, err = []op.Op{keep(record, 0, err, record.Value)}, nil
	case batch.Sequence == 0:
		notes, err = t.applyTick(ctx)
	default:
		notes, err = t.applyBatch(ctx, record, &batch)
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

// applyBatch applies a batch unless it is a repeat, and returns the notes to write.
func (t *tenure) applyBatch(ctx context.Context, record kafka.Record, batch *wire.Batch) (notes []op.Op, err error) {
	read := []op.Op{{Code: op.ReadNote, ID: wire.MarkID(batch.Writer), Rule: op.Unhurried}}
	if t.ledger.Apply(ctx, read); read[0].Err != nil {
		return nil, read[0].Err
	}
	mark := wire.MarkIn(read[0].Listing.Bytes)
	if notes = append(notes, wire.Mark(batch.Writer, max(mark, batch.Sequence))); batch.Sequence <= mark {
		return notes, nil
	}
	if batch.TooOld(t.now.Load()) {
		return append(notes, keep(record, 0, errTooOld, record.Value)), nil
	}

	ops, decide, err := t.decode(batch.Entries)
	if err != nil {
		return append(notes, keep(record, 0, err, record.Value)), nil
	}
	t.ledger.Apply(ctx, ops)
	var decisions []byte
	for i := range ops {
		switch o := &ops[i]; {
		case decide[i]:
			decisions = wire.AppendResult(decisions, &o.Result)
		case o.Err != nil:
			notes = append(notes, keep(record, i, o.Err, wire.AppendEntry(nil, o, false)))
		}
	}
	if decisions != nil {
		notes = append(notes, wire.Decisions(batch, decisions))
	}
	return notes, nil
}

var (
	errTooOld    = fmt.Errorf("the batch took over %v to arrive, so it may be a repeat", wire.MaxBatchAge)
	errElsewhere = errors.New("the batch is from a node with older rules, under which a key was kept here")
)

// decode returns a batch's ops, which are good until the next call, and which of them are to be decided.
func (t *tenure) decode(entries []byte) (ops []op.Op, decide []bool, err error) {
	for t.ops = t.ops[:0]; len(entries) > 0; {
		t.ops, decide = append(t.ops, op.Op{}), append(decide, false)
		o := &t.ops[len(t.ops)-1]
		if decide[len(decide)-1], entries, err = wire.NextEntry(entries, o); err != nil {
			return nil, nil, err
		}
		if o.Rule = t.options.Config.Rule(o.Key); wire.PartitionOf(o.Key, o.Rule, t.options.Partitions) != t.partition {
			return nil, nil, errElsewhere
		}
	}
	return t.ops, decide, nil
}

// keep returns the op that puts aside something that was acknowledged and cannot be applied.
func keep(record kafka.Record, index int, reason error, entry []byte) op.Op {
	return wire.Unapplied{Time: record.Time, Reason: reason.Error(), Entry: entry}.Keep(record.After.Offset-1, index)
}
