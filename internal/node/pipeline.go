package node

import "time"

// A Pipeline is the parts of a Status that only some deployments have. Its JSON is that of GET /v1/status.
type Pipeline struct {
	Relay   *RelayStatus   `json:"relay,omitzero"`
	Cluster *ClusterStatus `json:"cluster,omitzero"`
	Mirrors []MirrorStatus `json:"mirrors,omitempty"`
	Edges   []EdgeStatus   `json:"edges,omitempty"`
	// SetAside is a single node's. A cluster's is in Cluster.
	SetAside *SetAsideStatus `json:"set_aside,omitzero"`
}

// SetAsideStatus is the writes that relays had acknowledged and a single node could not apply.
type SetAsideStatus struct {
	// Writes counts them up to a thousand.
	Writes int64      `json:"writes"`
	Latest []SetAside `json:"latest"`
}

// EdgeStatus is what an edge last said of itself to this node.
type EdgeStatus struct {
	Name string `json:"name"`
	// Token is the name of the one that it calls with.
	Token string `json:"token"`
	// SilentMillis is how long ago that was. An edge reports every two seconds.
	SilentMillis       int64 `json:"silent_ms"`
	Unsent             int64 `json:"unsent"`
	OldestUnsentMillis int64 `json:"oldest_unsent_ms"`
	// Problem says why it refuses writes.
	Problem string `json:"problem,omitzero"`
}

// RelayStatus is the state of a node that counts in front of ledgers elsewhere.
type RelayStatus struct {
	// Unsent counts the accepted writes that are not known to be durable upstream.
	Unsent             int64 `json:"unsent"`
	OldestUnsentMillis int64 `json:"oldest_unsent_ms"`
	// Unapplied counts those, and the ones that have not been seen applied.
	Unapplied int64 `json:"unapplied"`
	// Hits and Misses count the ops that the local cache could and could not serve.
	Hits   int64 `json:"hits"`
	Misses int64 `json:"misses"`
	// Outage is why an edge cannot use its centre.
	Outage string `json:"outage,omitzero"`
}

// ClusterStatus is a cluster as one of its nodes last saw it.
type ClusterStatus struct {
	ID string `json:"id"`
	// Process is the name of this one, among Processes.
	Process    string            `json:"process"`
	Processes  []string          `json:"processes"`
	Seen       time.Time         `json:"seen"`
	Kafka      ServerStatus      `json:"kafka"`
	Redis      ServerStatus      `json:"redis"`
	SQL        ServerStatus      `json:"sql"`
	Partitions []PartitionStatus `json:"partitions"`
	// SetAside is the oldest few of each partition's.
	SetAside []SetAside `json:"set_aside"`
}

// ServerStatus is the state of Kafka, Redis or the database.
type ServerStatus struct {
	// Problem says why it cannot be used.
	Problem string `json:"problem,omitzero"`
	// Risks are the settings by which it could lose an acknowledged write.
	Risks []string `json:"risks"`
	// Hits counts the cells that it has given this node's readers.
	Hits int64 `json:"hits"`
}

// PartitionStatus is the state of one partition of the log.
type PartitionStatus struct {
	// Owner is the process that works on it, if any.
	Owner string `json:"owner,omitzero"`
	// Lag counts the records that readers cannot see yet, and Unstored those that are not in SQL.
	Lag        int64     `json:"lag"`
	Unstored   int64     `json:"unstored"`
	Checkpoint time.Time `json:"checkpoint,omitzero"`
	// SetAside counts the writes that could not be applied, up to a thousand.
	SetAside int64 `json:"set_aside"`
	// Problem says why it stands still. Only its owner knows.
	Problem string `json:"problem,omitzero"`
}

// SetAside is a write that was acknowledged and then could not be applied.
type SetAside struct {
	Partition int       `json:"partition"`
	Time      time.Time `json:"time"`
	// Write is the write in words, with its texts quoted.
	Write  string `json:"write"`
	Reason string `json:"reason"`
}

// MirrorStatus is how a mirror stands, as of this node's last look at its database.
type MirrorStatus struct {
	Name string `json:"name"`
	// Problem says why the mirror cannot work, and is empty when it can.
	Problem string `json:"problem,omitempty"`
	// LastSync is when any node last began a sync that it finished.
	LastSync time.Time `json:"last_sync,omitzero"`
	// Queued counts the messages that no consumer has committed yet.
	Queued    int64           `json:"queued"`
	Unwritten []UnwrittenRows `json:"unwritten,omitempty"`
}

// UnwrittenRows are the rows that a mirror has left as they are for one reason.
type UnwrittenRows struct {
	Reason string `json:"reason"`
	Rows   int64  `json:"rows"`
	// Key is that of the first, and Detail says what is the matter with it.
	Key    string `json:"key"`
	Detail string `json:"detail"`
	Advice string `json:"advice"`
}
