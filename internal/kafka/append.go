package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// MaxRecordBytes is the most that Append takes.
	MaxRecordBytes = 960 << 10

	// maxMessageBytes is Kafka's default limit. It leaves room for framing,
	// and for the growth of a record that does not compress.
	maxMessageBytes = 1<<20 + 12
)

func producerOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		// Duplicates are harmless, and an idempotent producer can never give a record up.
		kgo.DisableIdempotentWrite(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.ProduceRequestTimeout(replyTimeout),
		kgo.RecordDeliveryTimeout(30 * time.Second),
	}
}

type producer struct {
	binding chan struct{}          // a lock that can be waited for under a context
	bound   atomic.Pointer[layout] // the topic that the client writes to

	mu        sync.Mutex
	abandoned map[int]*flight // by partition, the last record that its caller gave up on
}

// A flight is a record in the client's hands.
type flight struct {
	landed chan struct{}
	offset int64 // this and err are set before landed is closed
	err    error
}

// Append adds a record to a partition, and returns its offset once all in-sync
// replicas have it. It returns when ctx ends even if the record is still on
// its way, so value must never be changed.
//
// After an error the outcome is unknown. Send the same bytes again for as long
// as it takes: the log may get duplicates, but they do not pile up in memory.
func (l *Log) Append(ctx context.Context, partition int, value []byte) (offset int64, err error) {
	if len(value) > MaxRecordBytes {
		return 0, fmt.Errorf("a record of %d bytes is over the log's limit of %d", len(value), MaxRecordBytes)
	}
	topic, err := l.bind(ctx)
	if err != nil {
		return 0, err
	}
	if err := topic.has(partition); err != nil {
		return 0, err
	}
	offset, err = l.produce(ctx, partition, value)
	if errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.UnknownTopicOrPartition) {
		if _, err := l.find(ctx, l.client, &topic.ID); errors.Is(err, ErrBroken) {
			return 0, err
		}
	}
	if err != nil {
		return 0, fmt.Errorf("append to partition %d of Kafka topic %q: %w", partition, l.name, err)
	}
	return offset, nil
}

// produce sends a record, but not while an abandoned one is stuck before it.
func (l *Log) produce(ctx context.Context, partition int, value []byte) (int64, error) {
	p := &l.producer
	p.mu.Lock()
	stuck := p.abandoned[partition]
	p.mu.Unlock()
	if stuck != nil {
		if err := await(ctx, stuck.landed); err != nil {
			return 0, err
		}
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}

	f := &flight{landed: make(chan struct{})}
	record := &kgo.Record{Topic: l.name, Partition: int32(partition), Value: value, Headers: stamp(l.now())}
	// Not ctx: when a record's context ends, the client fails the other callers' records behind it too.
	l.client.TryProduce(context.Background(), record, func(r *kgo.Record, err error) {
		f.offset, f.err = r.Offset, err
		close(f.landed)
	})
	if err := await(ctx, f.landed); err != nil {
		p.mu.Lock()
		p.abandoned[partition] = f
		p.mu.Unlock()
		return 0, err
	}
	return f.offset, f.err
}

// bind ties the client to the expected topic, or else to the present one.
//
// The client keeps to the first id that it sees under a name, but cannot be
// told which. A record for no partition makes it look without writing; if the
// topic has the same id before and after, that is the id it saw.
func (l *Log) bind(ctx context.Context) (*layout, error) {
	if topic := l.boundTopic(); topic != nil {
		return topic, nil
	}
	select {
	case l.producer.binding <- struct{}{}:
		defer func() { <-l.producer.binding }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if topic := l.boundTopic(); topic != nil {
		return topic, nil
	}

	topic, err := l.layout(ctx)
	if err != nil {
		return nil, err
	}
	l.producer.bound.Store(nil)
	if err := l.look(ctx); err != nil {
		return nil, fmt.Errorf("find the leaders of Kafka topic %q: %w", l.name, err)
	}
	if _, err := l.find(ctx, l.client, &topic.ID); err != nil {
		return nil, err
	}
	l.producer.bound.Store(&topic)
	return &topic, nil
}

// look makes the client find the topic afresh. It may ask a broker that has yet to hear of a new one.
func (l *Log) look(ctx context.Context) (err error) {
	l.client.PurgeTopicsFromProducing(l.name)
	for range secondOpinions {
		const noPartition = -1
		_, err = l.produce(ctx, noPartition, nil)
		// The client fails the record a moment before it shows what it has seen.
		if leader, epoch, _ := l.client.PartitionLeader(l.name, 0); leader >= 0 || epoch >= 0 {
			return nil
		}
		if pause(ctx) != nil {
			break
		}
	}
	return err
}

func (l *Log) boundTopic() *layout {
	topic, id := l.producer.bound.Load(), l.expected.Load()
	if topic == nil || id != nil && *id != topic.ID {
		return nil
	}
	return topic
}
