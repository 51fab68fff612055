package standalone

import (
	"context"

	"github.com/reckon/reckon/internal/backup"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
)

var _ node.Keeper = (*engine)(nil)

func (e *engine) Checkpoint(ctx context.Context) error { return e.afterFlush(ctx, e.ledger.Checkpoint) }

func (e *engine) Backup(ctx context.Context, to *backup.Writer) error {
	return e.afterFlush(ctx, func(ctx context.Context) error { return e.disk.Backup(ctx, to) })
}

// afterFlush does some work as part of the upkeep, so that Close ends it and waits for it.
func (e *engine) afterFlush(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	e.upkeep.Go(func(open context.Context) {
		if open.Err() != nil {
			done <- op.Errorf(op.Unavailable, "the node has been closed")
			return
		}
		defer context.AfterFunc(open, cancel)()
		err := e.Flush(ctx)
		if err == nil {
			err = work(ctx)
		}
		done <- err
	})
	return <-done
}
