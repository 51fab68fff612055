package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reckon/reckon/internal/wire"
)

const (
	fetchBytes = 1 << 20
	fetchWait  = 2 * time.Second // the broker answers at once when a record comes
	noEpoch    = -1
)

// A Record is one entry of a partition.
type Record struct {
	// Value is the callee's to keep, though it pins the fetch that it came in.
	Value []byte
	// Time is when the broker appended it, and Sent its sender's time, in Unix milliseconds.
	Time, Sent int64
	// After is the position from which Follow yields the next record.
	After wire.Position
}

// Follow calls each for every record of a partition from a position on, in
// order, waiting out any outage. It returns ctx's cause when that ends, or the
// error from each. Nothing is fetched while each runs, so it may block for long.
//
// A gap, a truncation, or a topic that was deleted or recreated gives [ErrBroken].
func (l *Log) Follow(ctx context.Context, partition int, from wire.Position, each func(Record) error) error {
	if from.Offset < 0 {
		return fmt.Errorf("cannot follow partition %d from offset %d", partition, from.Offset)
	}
	ctx, cancel := l.whileOpen(ctx)
	defer cancel()
	// A broker serves a connection's requests in turn, so a fetch that waits needs one to itself.
	client, err := l.newClient()
	if err != nil {
		return err
	}
	defer client.Close()

	f := follower{log: l, client: client, partition: partition, at: from}
	for healthy := true; ctx.Err() == nil; {
		records, err := f.next(ctx)
		for _, record := range records {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := each(record); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, ErrBroken), errors.Is(err, errAbsent):
			return err
		case err != nil && ctx.Err() == nil:
			if healthy {
				l.logger.Warn("cannot read from Kafka; retrying", "partition", partition, "error", err)
			}
			f.leader = nil
			_ = pause(ctx) // the loop looks at ctx
		case err == nil && !healthy:
			l.logger.Info("reading from Kafka again", "partition", partition)
		}
		healthy = err == nil
	}
	return context.Cause(ctx)
}

// A follower makes its own fetch requests. The client's consumer moves its
// cursor when the log changes under it, and checks epochs only now and then;
// here every fetch names the topic's id and the last epoch for the broker to check.
type follower struct {
	log       *Log
	client    *kgo.Client
	partition int
	at        wire.Position

	id          *wire.TopicID // nil until the topic is first found
	leader      *kgo.Broker   // nil when it has to be found
	leaderEpoch int32
}

// next returns the following records, if any come soon. Those that it returns
// with an error are good, and precede it.
func (f *follower) next(ctx context.Context) ([]Record, error) {
	if id := f.log.expected.Load(); id != nil && (f.id == nil || *f.id != *id) {
		if f.id != nil {
			return nil, f.broken("is of another topic than the one now expected")
		}
		f.id = id
	}
	if f.leader == nil {
		if err := f.locate(ctx); err != nil {
			return nil, err
		}
		if err := f.verify(ctx); err != nil {
			return nil, err
		}
	}
	fetched, end, err := f.fetch(ctx, f.at, fetchBytes, fetchWait)
	if err != nil {
		return nil, f.explain(ctx, err)
	}
	records := make([]Record, 0, len(fetched.Records))
	for _, r := range fetched.Records {
		if r.Offset != f.at.Offset {
			end = r.Offset
			break
		}
		f.at = wire.Position{Offset: r.Offset + 1, Epoch: r.LeaderEpoch}
		records = append(records, Record{Value: r.Value, Time: r.Timestamp.UnixMilli(), Sent: sentAt(r), After: f.at})
	}
	if end != f.at.Offset {
		return records, f.broken("has a gap: its offsets jump from %d to %d", f.at.Offset, end)
	}
	return records, nil
}

func (f *follower) locate(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		topic, err := f.log.find(ctx, f.client, f.id)
		if err != nil {
			return err
		}
		if err := topic.has(f.partition); err != nil {
			return err
		}
		f.id = &topic.ID
		p := topic.partitions[f.partition]
		if p.Leader < 0 {
			return kerr.LeaderNotAvailable
		}
		// A deposed leader would call a position of its successor's a truncation.
		if p.LeaderEpoch >= f.at.Epoch || attempt == secondOpinions {
			f.leader, f.leaderEpoch = f.client.Broker(int(p.Leader)), p.LeaderEpoch
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// verify reads the record before the position. The broker's own check is only
// that the epoch had not ended by then, not that it had begun.
func (f *follower) verify(ctx context.Context) error {
	if f.at.Offset == 0 {
		return nil
	}
	fetched, _, err := f.fetch(ctx, f.at, 1, 0)
	if err != nil {
		return f.explain(ctx, err)
	}
	if fetched.LogStartOffset == f.at.Offset {
		return nil // nothing is missing, though someone trimmed closer than Trim does
	}
	fetched, _, err = f.fetch(ctx, wire.Position{Offset: f.at.Offset - 1, Epoch: noEpoch}, 1, 0)
	if err != nil {
		return err
	}
	if len(fetched.Records) == 0 && fetched.HighWatermark < f.at.Offset {
		return kerr.OffsetNotAvailable // a new leader's watermark is still catching up
	}
	if len(fetched.Records) == 0 || fetched.Records[0].Offset != f.at.Offset-1 {
		return f.broken("has a gap: record %d is missing", f.at.Offset-1)
	}
	if fetched.Records[0].LeaderEpoch != f.at.Epoch {
		return f.rewritten()
	}
	return nil
}

// fetch returns the records from a position on, and the offset that the reply
// reaches. The broker sends one batch even if that is over maxBytes.
func (f *follower) fetch(ctx context.Context, from wire.Position, maxBytes int32, wait time.Duration) (kgo.FetchPartition, int64, error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition = int32(f.partition)
	wanted.CurrentLeaderEpoch = f.leaderEpoch
	wanted.FetchOffset = from.Offset
	wanted.PartitionMaxBytes = maxBytes
	if from.Offset > 0 {
		wanted.LastFetchedEpoch = from.Epoch
	}
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes = 1, maxBytes
	request.MaxWaitMillis = int32(wait.Milliseconds())
	request.Topics = []kmsg.FetchRequestTopic{{Topic: f.log.name, TopicID: *f.id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}

	response, err := request.RequestWith(ctx, f.leader)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return kgo.FetchPartition{}, 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return kgo.FetchPartition{}, 0, errors.New("the broker's reply lacks the partition") // as when it throttles
	}
	reply := &response.Topics[0].Partitions[0]
	if reply.DivergingEpoch.EndOffset >= 0 {
		return kgo.FetchPartition{}, 0, kerr.OffsetOutOfRange
	}
	fetched, end := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from.Offset}, reply, decompressor, nil)
	return fetched, end, fetched.Err
}

var decompressor = kgo.DefaultDecompressor()

// explain says why the broker refused the position. Other errors pass through.
func (f *follower) explain(ctx context.Context, refusal error) error {
	if !errors.Is(refusal, kerr.OffsetOutOfRange) {
		return refusal
	}
	// The refusal stands even if the bounds cannot be had: asking again could find the log regrown.
	starts, err := f.log.admin.ListStartOffsets(ctx, f.log.name)
	if start, err := f.log.offsetIn(starts, err, f.partition); err == nil && start > f.at.Offset {
		return f.broken("has a gap: offset %d is wanted, but it starts at %d", f.at.Offset, start)
	}
	ends, err := f.log.admin.ListEndOffsets(ctx, f.log.name)
	end, err := f.log.offsetIn(ends, err, f.partition)
	switch {
	case err != nil:
		return f.broken("has a gap or was truncated: the broker refuses offset %d after epoch %d", f.at.Offset, f.at.Epoch)
	case end < f.at.Offset:
		return f.broken("was truncated: it had reached offset %d, but ends at %d", f.at.Offset, end)
	default:
		return f.rewritten()
	}
}

func (f *follower) rewritten() error {
	return f.broken("was truncated and written again: record %d is not of epoch %d", f.at.Offset-1, f.at.Epoch)
}

func (f *follower) broken(format string, args ...any) error {
	return broken("partition %d of topic %q %s", f.partition, f.log.name, fmt.Sprintf(format, args...))
}
