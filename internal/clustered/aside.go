package clustered

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
)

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
	for span := receive.SetAsideSpan(); span.From != nil; {
		_, found, err := e.db.Read(ctx, sql.Space(partition), cell.Query{Spans: []cell.Span{span}})
		if err != nil {
			return fmt.Errorf("the database: %w", err)
		}
		var ids [][]byte
		for _, note := range found.Pages[0].Cells {
			w, writes := receive.ReadSetAside(partition, count.NoteIn(note.Value))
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
