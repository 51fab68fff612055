package node

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

const (
	flushInterval = 100 * time.Millisecond
	sweepInterval = 100 * time.Millisecond
	// pruneInterval is the pause between walks over all request ids. It is
	// short enough that a node which is restarted daily still gets to one.
	pruneInterval = 30 * time.Minute
	diskInterval  = 100 * time.Millisecond

	// A twentieth of the disk, within these limits, is kept free. Pebble needs
	// room to checkpoint and compact, and deletes need room in the journal.
	minDiskReserve = 64 << 20
	maxDiskReserve = 512 << 20
)

// unhurried is the rule of the node's own ops: no one waits for them to be on disk.
var unhurried = &config.Rule{Class: config.Buffered}

func (n *Node) startUpkeep(ctx context.Context) error {
	if err := n.adoptRules(ctx); err != nil {
		return err
	}
	if err := n.checkDisk(); err != nil {
		return err
	}
	n.every(ctx, diskInterval, "check the disk", func() (time.Duration, error) { return diskInterval, n.checkDisk() })
	n.every(ctx, flushInterval, "flush the buffer", func() (time.Duration, error) { return n.flushBuffer(ctx) })
	n.every(ctx, 0, "sweep", n.job(ctx, op.Sweep, sweepInterval))
	n.every(ctx, pruneInterval, "prune", n.job(ctx, op.Prune, pruneInterval))
	return nil
}

// every calls work after first, and then after the pause that it returns.
func (n *Node) every(ctx context.Context, first time.Duration, what string, work func() (time.Duration, error)) {
	n.upkeep.Go(func() {
		timer := time.NewTimer(first)
		defer timer.Stop()
		for failing := false; ; {
			select {
			case <-ctx.Done():
				return
			case <-timer.C:
			}
			pause, err := work()
			if err != nil && !failing && ctx.Err() == nil {
				n.logger.Error("cannot "+what+"; will keep trying", "error", err)
			}
			failing = err != nil
			timer.Reset(pause)
		}
	})
}

// round runs one round of a long job, and moves its cursor on.
func (n *Node) round(ctx context.Context, code op.Code, cursor *[]byte) (op.Result, error) {
	ops := []op.Op{{Code: code, Field: *cursor, Rule: unhurried}}
	n.ledger.Apply(ctx, ops)
	if ops[0].Err != nil {
		return op.Result{}, ops[0].Err
	}
	if ops[0].Listing != nil {
		*cursor = ops[0].Listing.Next
	}
	return ops[0].Result, nil
}

func (n *Node) job(ctx context.Context, code op.Code, interval time.Duration) func() (time.Duration, error) {
	var cursor []byte
	return func() (time.Duration, error) {
		switch result, err := n.round(ctx, code, &cursor); {
		case result.Found:
			return 0, nil
		case result.Changed && code == op.Sweep:
			return time.Millisecond, nil // it may have filed its own sequel
		default:
			return interval, err
		}
	}
}

func (n *Node) adoptRules(ctx context.Context) error {
	var cursor []byte
	for rounds := 1; ; rounds++ {
		result, err := n.round(ctx, op.Adopt, &cursor)
		if err != nil {
			return fmt.Errorf("apply the changed rules to the stored keys: %w", err)
		}
		if !result.Found {
			return nil
		}
		if rounds == 10 {
			n.logger.Info("applying the changed rules to the stored keys")
		}
	}
}

func (n *Node) flushBuffer(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	n.buffer.Refuse(n.ledger.Stats().Problem != nil)
	if err := n.buffer.Tick(ctx); err != nil {
		return flushInterval, err
	}
	n.ledger.Sync()
	return flushInterval - time.Since(started), nil
}

func (n *Node) checkDisk() error {
	free, total, err := n.disk.Space()
	if err != nil {
		return fmt.Errorf("read the disk's free space: %w", err)
	}
	reserve := min(max(total/20, minDiskReserve), maxDiskReserve)
	n.diskFree.Store(free)
	var refusal *op.Error
	if free < reserve {
		refusal = op.Errorf(op.Full, "the disk is nearly full: %d MiB are free, and writes need %d MiB", free>>20, reserve>>20)
	}
	switch wasFull := n.ledger.SetFull(refusal); {
	case refusal != nil && !wasFull:
		n.logger.Error("refusing writes", "error", refusal)
	case refusal == nil && wasFull:
		n.logger.Info("the disk has room again; taking writes")
	}
	return nil
}
