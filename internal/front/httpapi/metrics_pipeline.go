package httpapi

import (
	"strconv"

	"github.com/reckon/reckon/internal/node"
)

const hitsHelp = "Ops that the local cache served, and cells that Redis and SQL did."

func (c collector) pipeline(p node.Pipeline) {
	if p.Relay != nil {
		c.relay(p.Relay)
	}
	if p.Cluster != nil {
		c.cluster(p.Cluster)
	}
	if p.SetAside != nil {
		c.setAside(p.SetAside.Writes, "partition", "0")
	}
	for _, m := range p.Mirrors {
		c.mirror(m)
	}
}

func (c collector) mirror(m node.MirrorStatus) {
	var unwritten int64
	for _, u := range m.Unwritten {
		unwritten += u.Rows
	}
	c.flag("mirror_up", "1 if the mirror can work, otherwise 0.", m.Problem == "", "mirror", m.Name)
	c.level("mirror_queued_messages", "Messages that no consumer has committed yet.", m.Queued, "mirror", m.Name)
	c.level("mirror_unwritten_rows", "Rows that the mirror has left as they are.", unwritten, "mirror", m.Name)
	c.moment("mirror_last_sync", "When the last finished sync began; 0 if never.", m.LastSync, "mirror", m.Name)
}

func (c collector) relay(r *node.RelayStatus) {
	c.level("buffer_writes", "Accepted writes that are not yet durable upstream.", r.Unsent)
	c.duration("buffer_age", "How long the oldest of those has waited.", r.OldestUnsentMillis)
	c.total("tier_hits", hitsHelp, r.Hits, "tier", "local")
	c.total("local_misses", "Ops that had to go past the local cache.", r.Misses)
}

func (c collector) cluster(s *node.ClusterStatus) {
	c.total("tier_hits", hitsHelp, s.Redis.Hits, "tier", "redis")
	c.total("tier_hits", hitsHelp, s.SQL.Hits, "tier", "sql")
	for name, server := range map[string]node.ServerStatus{"kafka": s.Kafka, "redis": s.Redis, "sql": s.SQL} {
		c.flag("server_up", "1 if this node can use the server, otherwise 0.", server.Problem == "", "server", name)
		c.level("server_risks", "Settings by which the server could lose an acknowledged write.", int64(len(server.Risks)), "server", name)
	}
	for i, p := range s.Partitions {
		label := []string{"partition", strconv.Itoa(i)}
		c.level("partition_lag_records", "Records of the log that readers cannot see yet.", p.Lag, label...)
		c.level("partition_unstored_records", "Records of the log that are not in SQL yet.", p.Unstored, label...)
		c.moment("partition_checkpoint", "When the partition was last stored in SQL; 0 if never.", p.Checkpoint, label...)
		c.setAside(p.SetAside, label...)
		c.flag("partition_halted", "1 if this process owns the partition and cannot go on with it.", p.Problem != "", label...)
	}
}

func (c collector) setAside(writes int64, label ...string) {
	c.level("partition_set_aside_writes", "Acknowledged writes that could not be applied, up to 1000.", writes, label...)
}
