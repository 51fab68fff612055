package httpapi

import (
	"time"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/version"
)

// A snapshot is the state of the node and its fronts at one moment.
type snapshot struct {
	node.Status
	httpConnections, respConnections int
	watchers                         int64
}

func (s *Server) snapshot() snapshot {
	now := snapshot{Status: s.node.Status(), httpConnections: s.Connections(), watchers: s.watchers.open.Load()}
	if s.options.RESPConnections != nil {
		now.respConnections = s.options.RESPConnections()
	}
	if s.options.Mirrors != nil {
		now.Mirrors = s.options.Mirrors()
	}
	now.Edges = s.edges.status(time.Now())
	return now
}

// A figure is a number that both the status and the metrics give.
type figure struct {
	name  string
	value int64
	// total says that the figure only rises, from the node's start.
	total bool
	help  string
}

func (s snapshot) figures() []figure {
	const level, total = false, true
	figures := []figure{
		{"keys", s.Keys, level, "Keys stored."},
		{"writes", int64(s.Writes), total, "Write ops asked for."},
		{"reads", int64(s.Reads), total, "Read ops asked for."},
		{"refused", int64(s.Refused), total, "Ops that ended in an error."},
		{"memory_bytes", s.MemoryBytes, level, "What the cells in memory take."},
		{"memory_limit_bytes", s.MemoryLimitBytes, level, "What the cells in memory may take."},
		{"cells_in_memory", s.CellsInMemory, level, "Cells in memory."},
		{"cells_loaded", int64(s.CellsLoaded), total, "Cells read from the store because an op needed them."},
		{"cells_evicted", int64(s.CellsEvicted), total, "Clean cells that left memory."},
		{"checkpoints", int64(s.Checkpoints), total, "Checkpoints completed."},
		{"http_connections", int64(s.httpConnections), level, "Open HTTP connections."},
		{"resp_connections", int64(s.respConnections), level, "Open RESP connections."},
		{"watchers", s.watchers, level, "Open watches."},
	}
	if s.Cluster != nil {
		return figures // a node of a cluster has no disk
	}
	return append(figures, []figure{
		{"journal_position", int64(s.Position), level, "The last journal position on disk."},
		{"journal_bytes", s.JournalBytes, level, "What a restart would replay."},
		{"journal_syncs", int64(s.JournalSyncs), total, "Times that the journal was synced to disk."},
		{"disk_free_bytes", s.DiskFreeBytes, level, "Free space on the data directory's disk."},
	}...)
}

func (s *Server) status(x *exchange) *op.Error {
	now, r := s.snapshot(), &x.reply
	r.raw(`{"version":`).text(version.String())
	r.raw(`,"ready":`).boolean(now.Problem == "")
	if now.Problem != "" {
		r.raw(`,"problem":`).text(now.Problem)
	}
	r.raw(`,"started":`).text(now.Started.UTC().Format(time.RFC3339))
	if !now.LastCheckpoint.IsZero() {
		r.raw(`,"last_checkpoint":`).text(now.LastCheckpoint.UTC().Format(time.RFC3339))
	}
	for _, f := range now.figures() {
		r.raw(",").text(f.name).raw(":").number(f.value)
	}
	r.raw(`,"write_latency":[`)
	for i, calls := range now.WriteLatency {
		r.separate(i).number(int64(calls))
	}
	r.raw("]").members(now.Pipeline).raw("}")
	return x.sendJSON()
}

func health(x *exchange) *op.Error {
	x.reply.raw(`{"ok":true}`)
	return x.sendJSON()
}

func (s *Server) readiness(x *exchange) *op.Error {
	if problem := s.node.Status().Problem; problem != "" {
		return op.Errorf(op.Unavailable, "%s", problem)
	}
	return health(x)
}
