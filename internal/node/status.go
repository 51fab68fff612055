package node

import (
	"cmp"
	"context"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// Status is a node's state at one moment. Its totals count from the node's start.
type Status struct {
	Started time.Time
	// Problem says why the node refuses writes, and is empty when it takes them.
	Problem string

	Keys    int64
	Writes  uint64 // write ops asked for
	Reads   uint64 // read ops asked for
	Refused uint64 // ops of either sort that ended in an error

	MemoryBytes      int64 // what the cells in memory take
	MemoryLimitBytes int64 // what they may take
	CellsInMemory    int64
	CellsLoaded      uint64 // read from the store because an op needed them
	CellsEvicted     uint64

	Position       uint64 // the last journal position on disk
	JournalBytes   int64  // what a restart would replay
	JournalSyncs   uint64
	Checkpoints    uint64
	LastCheckpoint time.Time // zero before the first
	DiskFreeBytes  int64
}

// Status returns the node's present state. It never waits for the disk to sync.
func (n *Node) Status() Status {
	keys := []op.Op{{Code: op.KeyCount, Rule: unhurried}}
	n.ledger.Apply(context.Background(), keys)
	stats := n.ledger.Stats()
	status := Status{
		Started: n.started,
		Keys:    keys[0].Value, Writes: n.writes.Load(), Reads: n.reads.Load(), Refused: n.refused.Load(),
		MemoryBytes: stats.MemoryBytes, MemoryLimitBytes: stats.MemoryLimitBytes,
		CellsInMemory: stats.Cells, CellsLoaded: stats.Loaded, CellsEvicted: stats.Evicted,
		Position: uint64(stats.Position), JournalBytes: stats.JournalBytes, JournalSyncs: stats.Syncs,
		Checkpoints: stats.Checkpoints, LastCheckpoint: stats.LastCheckpoint, DiskFreeBytes: n.diskFree.Load(),
	}
	if problem := cmp.Or(stats.Problem, keys[0].Err); problem != nil {
		status.Problem = problem.Detail
	}
	return status
}
