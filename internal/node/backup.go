package node

import (
	"context"
	"io"

	"github.com/reckon/reckon/internal/backup"
	"github.com/reckon/reckon/internal/op"
)

// A Keeper is an engine that holds the counts themselves, rather than relaying them to a server.
type Keeper interface {
	// Checkpoint returns once range reads see every cell that was written before the call.
	Checkpoint(ctx context.Context) error
	// Backup copies every cell as of one moment, which is after the call began.
	Backup(ctx context.Context, to *backup.Writer) error
}

func (n *Node) keeper() (Keeper, error) {
	if keeper, ok := n.engine.(Keeper); ok {
		return keeper, nil
	}
	return nil, op.Errorf(op.Invalid, "this server only relays counts; ask the one that keeps them")
}

// Checkpoint returns once range reads see every cell that was written before the call.
func (n *Node) Checkpoint(ctx context.Context) error {
	keeper, err := n.keeper()
	if err != nil {
		return err
	}
	return keeper.Checkpoint(ctx)
}

// Backup writes a consistent copy of all counts. Requests go on meanwhile.
func (n *Node) Backup(ctx context.Context, out io.Writer) error {
	keeper, err := n.keeper()
	if err != nil {
		return err
	}
	to := backup.NewWriter(out)
	if err := keeper.Backup(ctx, to); err != nil {
		return err
	}
	return to.Finish()
}
