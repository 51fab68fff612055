package node

import "time"

// Status is a node's state at one moment. Its totals count from the node's start.
type Status struct {
	Started time.Time
	// Problem says why the node refuses writes, and is empty when it takes them.
	Problem string

	Keys    int64
	Writes  uint64 // write ops asked for
	Reads   uint64 // read ops asked for
	Refused uint64 // ops of either sort that ended in an error
	// WriteLatency times the calls of Do that begin with a write.
	WriteLatency Latencies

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

	Pipeline
}

// Status returns the node's present state. It does not wait for a disk or a server.
func (n *Node) Status() Status {
	status := n.engine.Status()
	status.Started, status.Writes, status.Reads, status.Refused = n.started, n.writes.Load(), n.reads.Load(), n.refused.Load()
	status.WriteLatency = n.writeLatency.load()
	return status
}
