package clustered

import (
	"cmp"

	"github.com/reckon/reckon/internal/node"
)

func (e *engine) Status() node.Status {
	stats := e.relay.Stats()
	status := node.Status{MemoryBytes: stats.MemoryBytes, MemoryLimitBytes: e.options.MaxMemory}
	if problem := cmp.Or(e.refusal.Load(), stats.Problem); problem != nil {
		status.Problem = problem.Detail
	}
	return status
}
