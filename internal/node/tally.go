package node

import (
	"context"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// Buffer returns the buffer, on which to try an add before calling Tally.
func (n *Node) Buffer() *buffer.Buffer { return n.buffer }

// Tally adds to a counter without giving its total. If the key is buffered, the
// buffer may take the adds that follow.
func (n *Node) Tally(ctx context.Context, key string, delta int64) *op.Error {
	ops := []op.Op{{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}}
	if n.check(&ops[0], false) == nil && ops[0].Rule.Class == config.Buffered {
		return n.buffer.Add(ctx, key, delta)
	}
	n.Do(ctx, ops)
	return ops[0].Err
}

// Flush returns once every write acknowledged before the call is on disk.
func (n *Node) Flush(ctx context.Context) error {
	if err := n.buffer.Flush(ctx); err != nil {
		return err
	}
	return n.ledger.Sync().Wait(ctx)
}

// applyBuffered is the buffer's sink. Its ops have been checked.
func (n *Node) applyBuffered(ctx context.Context, ops []op.Op) {
	for i := range ops {
		ops[i].Rule = n.config.Rule(ops[i].Key)
	}
	n.ledger.Apply(ctx, ops)
	n.count(ops)
}
