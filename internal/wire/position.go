package wire

// A Position is a place between two records of one partition of the log. The
// zero Position is the start of a log that has never been trimmed.
type Position struct {
	// Offset is that of the next record.
	Offset int64
	// Epoch is the leader epoch of the record before. With it the broker can
	// tell whether that record is still the one at its offset.
	Epoch int32
}

// A TopicID is what Kafka knows a topic by. A topic that is made again gets another.
type TopicID [16]byte
