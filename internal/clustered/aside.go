package clustered

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/store/sql"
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
		clearing, err := receive.ListSetAside(partition, found.Pages[0].Cells, each)
		if err != nil {
			return err
		}
		// Only the worker may change a partition's cells, and a replay must do the same.
		if forget && len(clearing.Entries) > 0 {
			if _, err := e.log.Append(ctx, partition, clearing.Encode()); err != nil {
				return err
			}
		}
		span.From = found.Pages[0].Next
	}
	return nil
}
