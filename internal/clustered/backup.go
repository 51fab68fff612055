package clustered

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/backup"
	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
)

// checkpointPatience is many times the pause between a worker's checkpoints.
const checkpointPatience = time.Minute

var _ node.Keeper = (*engine)(nil)

// Checkpoint waits for SQL to hold all that is in the log now.
func (e *engine) Checkpoint(ctx context.Context) error {
	if refusal := e.refusal.Load(); refusal != nil {
		return refusal
	}
	if !e.relaying {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkpointPatience)
	defer cancel()
	if err := e.Flush(ctx); err != nil {
		return err
	}
	ends, err := e.log.Ends(ctx)
	if err != nil {
		return fmt.Errorf("read the log's end: %w", err)
	}
	for partition := 0; partition < e.instance.Partitions; {
		switch heads, err := e.db.Heads(ctx); {
		case err == nil && heads[sql.Space(partition)].Position.Offset >= ends[partition]:
			partition++
		case err != nil && ctx.Err() == nil:
			return fmt.Errorf("the database: %w", err)
		case !upkeep.Sleep(ctx, 100*time.Millisecond):
			return fmt.Errorf("the database has not caught up with partition %d: its worker is behind or missing", partition)
		}
	}
	return nil
}

// Backup joins all spaces, from one snapshot of SQL, into what a single node would hold.
func (e *engine) Backup(ctx context.Context, to *backup.Writer) error {
	if err := e.Checkpoint(ctx); err != nil {
		return err
	}
	var joiner count.Joiner
	err := e.db.EachCell(ctx, e.spaces(), func(space sql.Space, c cell.Cell) error {
		if !joiner.Keeps(c, space == sql.Strong) {
			return nil
		}
		return to.Add(backup.Store, c.Name, c.Value)
	})
	for c := range joiner.Rest().All() {
		if err == nil {
			err = to.Add(backup.Store, c.Name, c.Value)
		}
	}
	return err
}
