package clustered

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
)

// setAsidePage is how many notes are read at once, and so the most that a status counts.
const setAsidePage = 1000

var errNoCluster = errors.New("the database belongs to no cluster")

// SetAside calls each for every write that was acknowledged and could not be
// applied, as of the last checkpoints. With forget, it has the workers delete those that each has taken.
func SetAside(ctx context.Context, options Options, forget bool, each func(node.SetAside) error) error {
	e, err := connect(ctx, options)
	if err != nil {
		return err
	}
	instance, known, err := e.db.Instance(ctx)
	if err == nil && !known {
		err = errNoCluster
	}
	e.log.Expect(instance.Topic)
	for partition := 0; err == nil && partition < instance.Partitions; partition++ {
		err = e.eachSetAside(ctx, partition, forget, each)
	}
	return errors.Join(err, e.disconnect())
}

func (e *engine) eachSetAside(ctx context.Context, partition int, forget bool, each func(node.SetAside) error) error {
	for span := setAsideSpan(); span.From != nil; {
		_, found, err := e.db.Read(ctx, sql.Space(partition), cell.Query{Spans: []cell.Span{span}})
		if err != nil {
			return fmt.Errorf("the database: %w", err)
		}
		var ids [][]byte
		for _, note := range found.Pages[0].Cells {
			w, writes := readSetAside(partition, note)
			for _, w.Write = range writes {
				if err := each(w); err != nil {
					return err
				}
			}
			ids = append(ids, note.Name[len(count.NoteName(nil)):])
		}
		// Only the worker may change a partition's cells, and a replay must do the same.
		if forget && ids != nil {
			if _, err := e.log.Append(ctx, partition, wire.Clearing(ids).Encode()); err != nil {
				return err
			}
		}
		span.From = found.Pages[0].Next
	}
	return nil
}

func setAsideSpan() cell.Span {
	prefix := count.NoteName(wire.UnappliedPrefix())
	return cell.Span{From: prefix, To: cell.PrefixEnd(prefix), Limit: setAsidePage}
}

// readSetAside returns a note with no Write, and its writes in words: one, or all those of a batch.
func readSetAside(partition int, note cell.Cell) (w node.SetAside, writes []string) {
	u := wire.UnappliedIn(count.NoteIn(note.Value))
	w = node.SetAside{Partition: partition, Time: time.UnixMilli(u.Time).UTC(), Reason: u.Reason}
	entries := u.Entry
	if batch, err := wire.DecodeBatch(u.Entry); err == nil {
		entries = batch.Entries
	}
	for {
		var o op.Op
		var err error
		if _, entries, err = wire.NextEntry(entries, &o); err != nil {
			return w, []string{fmt.Sprintf("a record of %d bytes that cannot be read", len(u.Entry))}
		}
		if writes = append(writes, describe(&o)); len(entries) == 0 {
			return w, writes
		}
	}
}

func describe(o *op.Op) string {
	target := fmt.Sprintf("%q", o.Key)
	if o.Kind == op.Hash {
		target = fmt.Sprintf("field %q of %q", o.Field, o.Key)
	}
	switch o.Code {
	case op.Add:
		return fmt.Sprintf("add %d to %s", o.Amount, target)
	case op.View:
		return "view " + target
	case op.Insert:
		return "add a member to " + target
	default: // which waits for its result, and so was never acknowledged
		return "another write to " + target
	}
}
