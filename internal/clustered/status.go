package clustered

import (
	"slices"

	"github.com/reckon/reckon/internal/node"
)

// Status joins this process's own figures to the last survey of the cluster.
func (e *engine) Status() node.Status {
	seen, relayed := e.seen.Load(), e.relay.Stats()
	cluster := seen.ClusterStatus
	cluster.Redis.Hits, cluster.SQL.Hits = int64(e.tiers.fromRedis.Load()), int64(e.tiers.fromSQL.Load())
	if cluster.Partitions = slices.Clone(cluster.Partitions); !e.relaying {
		cluster.Partitions = cluster.Partitions[:0] // none is in use, and neither Kafka nor Redis has been asked
	}
	status := node.Status{Keys: seen.keys, MemoryBytes: relayed.MemoryBytes, MemoryLimitBytes: e.options.MaxMemory}
	status.Cluster, status.Relay = &cluster, &node.RelayStatus{
		Unsent: int64(relayed.Unsent), OldestUnsentMillis: relayed.OldestUnsent.Milliseconds(), Unapplied: int64(relayed.Unapplied),
		Hits: int64(relayed.Hits), Misses: int64(relayed.Misses),
	}

	ledgers, problems := e.worker.Stats()
	for _, l := range ledgers {
		status.MemoryBytes += l.MemoryBytes
		status.CellsInMemory += l.Cells
		status.CellsLoaded += l.Loaded
		status.CellsEvicted += l.Evicted
		status.Checkpoints += l.Checkpoints
		if l.LastCheckpoint.After(status.LastCheckpoint) {
			status.LastCheckpoint = l.LastCheckpoint
		}
	}
	for partition, problem := range problems {
		cluster.Partitions[partition].Problem = problem
	}
	// An outage of a shared server leaves the node ready, even once it has filled the
	// buffer: every node would fail the check at once, and take with it all that still works.
	if problem := e.refusal.Load(); problem != nil && problem != errOnlyWorker {
		status.Problem = problem.Detail
	}
	return status
}
