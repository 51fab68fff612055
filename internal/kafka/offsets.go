package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Ends returns each partition's high watermark: every record that was
// acknowledged before the call lies before it.
func (l *Log) Ends(ctx context.Context) ([]int64, error) {
	listed, listErr := l.admin.ListEndOffsets(ctx, l.name)
	// Offsets are listed by name. An id never comes back, so checking it afterwards leaves no race.
	topic, err := l.layout(ctx)
	if err != nil {
		return nil, err
	}
	ends := make([]int64, topic.Partitions)
	for partition := range ends {
		if ends[partition], err = l.offsetIn(listed, listErr, partition); err != nil {
			return nil, err
		}
	}
	return ends, nil
}

// Trim deletes a partition's records that are both before the offset and older
// than the time. It keeps the last record before the offset, so that Follow
// can check its epoch.
func (l *Log) Trim(ctx context.Context, partition int, before int64, olderThan time.Time) error {
	// Negative times are requests for special offsets.
	listed, listErr := l.admin.ListOffsetsAfterMilli(ctx, max(0, olderThan.UnixMilli()), l.name)
	topic, err := l.layout(ctx)
	if err != nil {
		return err
	}
	if err := topic.has(partition); err != nil {
		return err
	}
	firstYoung, err := l.offsetIn(listed, listErr, partition)
	if err != nil {
		return err
	}
	firstKept := min(before-1, firstYoung)
	if firstKept <= 0 {
		return nil
	}
	var cut kadm.Offsets
	cut.AddOffset(l.name, int32(partition), firstKept, -1)
	deleted, err := l.admin.DeleteRecords(ctx, cut)
	if err := cmp.Or(err, deleted.Error()); err != nil {
		return fmt.Errorf("trim partition %d of Kafka topic %q: %w", partition, l.name, err)
	}
	return nil
}

// offsetIn picks one partition from a listing, which may have failed for others only.
func (l *Log) offsetIn(listed kadm.ListedOffsets, listErr error, partition int) (int64, error) {
	found, ok := listed.Lookup(l.name, int32(partition))
	if !ok {
		found.Err = cmp.Or(listErr, listed.Error(), error(kerr.UnknownTopicOrPartition))
	}
	if found.Err != nil {
		return 0, fmt.Errorf("list the offsets of partition %d of Kafka topic %q: %w", partition, l.name, found.Err)
	}
	return found.Offset, nil
}
