package standalone

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
)

const (
	flushInterval = 100 * time.Millisecond
	sweepInterval = 100 * time.Millisecond
	diskInterval  = 100 * time.Millisecond

	// A twentieth of the disk, within these limits, is kept free. Pebble needs
	// room to checkpoint and compact, and deletes need room in the journal.
	minDiskReserve = 64 << 20
	maxDiskReserve = 512 << 20
)

func (e *engine) startUpkeep() error {
	if err := e.adoptRules(); err != nil {
		return err
	}
	if err := e.checkDisk(); err != nil {
		return err
	}
	e.upkeep.Every(diskInterval, "check the disk", func(context.Context) (time.Duration, error) { return diskInterval, e.checkDisk() })
	e.upkeep.Every(flushInterval, "flush the buffer", e.flushBuffer)
	e.upkeep.Every(0, "sweep", e.job(op.Sweep, sweepInterval))
	e.upkeep.Every(0, "read the writes that were set aside", e.readSetAside)
	e.upkeep.Every(op.FirstPrune, "prune", e.job(op.Prune, op.PruneInterval))
	return nil
}

// applyOwn applies the engine's own ops, and waits for no disk.
func (e *engine) applyOwn(ops []op.Op) { e.ledger.Apply(context.Background(), ops) }

func (e *engine) job(code op.Code, interval time.Duration) upkeep.Work {
	job := op.Job{Code: code}
	return func(context.Context) (time.Duration, error) {
		switch result, err := job.Round(e.applyOwn); {
		case result.Found:
			return 0, nil
		case result.Changed && code == op.Sweep:
			return time.Millisecond, nil // it may have filed its own sequel
		default:
			return interval, err
		}
	}
}

func (e *engine) adoptRules() error {
	slow := time.AfterFunc(time.Second, func() { e.logger.Info("applying the changed rules to the stored keys") })
	defer slow.Stop()
	if err := (&op.Job{Code: op.Adopt}).Finish(e.applyOwn); err != nil {
		return fmt.Errorf("apply the changed rules to the stored keys: %w", err)
	}
	return nil
}

func (e *engine) flushBuffer(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	e.buffer.Refuse(e.ledger.Stats().Problem != nil)
	if err := e.buffer.Tick(ctx); err != nil {
		return flushInterval, err
	}
	e.ledger.Sync()
	return flushInterval - time.Since(started), nil
}

func (e *engine) checkDisk() error {
	free, total, err := e.disk.Space()
	if err != nil {
		return fmt.Errorf("read the disk's free space: %w", err)
	}
	reserve := min(max(total/20, minDiskReserve), maxDiskReserve)
	e.diskFree.Store(free)
	var refusal *op.Error
	if free < reserve {
		refusal = op.Errorf(op.Full, "the disk is nearly full: %d MiB are free, and writes need %d MiB", free>>20, reserve>>20)
	}
	switch wasFull := e.ledger.SetFull(refusal); {
	case refusal != nil && !wasFull:
		e.logger.Error("refusing writes", "error", refusal)
	case refusal == nil && wasFull:
		e.logger.Info("the disk has room again; taking writes")
	}
	return nil
}
