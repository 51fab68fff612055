package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reckon/reckon/internal/wire"
)

const (
	wantedReplicas = 3
	wantedInSync   = 2

	// Brokers learn of changes a moment apart. An answer that would halt a
	// partition is believed only when it has been given this many times.
	secondOpinions = 5

	// leastMetadataVersion came with Kafka 3.1, the first whose fetches name a topic by its id.
	leastMetadataVersion = 12
)

// errAbsent is a topic or partition that the caller named and that never was.
var errAbsent = errors.New("does not exist")

// A Topic is what the brokers say of the log.
type Topic struct {
	Name       string
	ID         wire.TopicID
	Partitions int
}

// Expect ties the log to one topic. From then on no call writes to or reads
// from a topic with another id: it gives [ErrBroken].
//
// Brokers before Kafka 4.1 take writes by name only, so there Append may need ten
// seconds to notice.
func (l *Log) Expect(id wire.TopicID) { l.expected.Store(&id) }

// Describe asks the brokers for the topic. It never creates it.
func (l *Log) Describe(ctx context.Context) (t Topic, exists bool, err error) {
	found, err := l.lookUp(ctx, l.client, l.expected.Load())
	if errors.Is(err, errAbsent) {
		return Topic{}, false, nil
	}
	return found.Topic, err == nil, err
}

// Create makes the topic unless it exists, and returns once every partition
// has a leader. A topic that exists keeps its settings and its partitions.
// After Expect it makes nothing, since a new topic would have another id.
func (l *Log) Create(ctx context.Context, partitions int) (Topic, error) {
	if partitions < 1 || partitions > math.MaxInt32 {
		return Topic{}, fmt.Errorf("a Kafka topic cannot have %d partitions", partitions)
	}
	// Asking first spares a user who is given a topic the right to create one.
	_, exists, err := l.Describe(ctx)
	if err != nil {
		return Topic{}, err
	}
	if !exists && l.expected.Load() == nil {
		if err := l.create(ctx, int32(partitions)); err != nil {
			return Topic{}, fmt.Errorf("create Kafka topic %q: %w", l.name, err)
		}
	}
	for {
		_, err := l.Ends(ctx)
		if err == nil {
			found, err := l.layout(ctx)
			return found.Topic, err
		}
		if passing := kerr.IsRetriable(err) || errors.Is(err, errAbsent); !passing || pause(ctx) != nil {
			return Topic{}, err
		}
	}
}

func (l *Log) create(ctx context.Context, partitions int32) error {
	cluster, err := l.admin.BrokerMetadata(ctx)
	if err != nil {
		return err
	}
	replicas, inSync := min(wantedReplicas, len(cluster.Brokers)), 1
	if replicas == wantedReplicas {
		inSync = wantedInSync
	}
	configs := map[string]*string{"min.insync.replicas": new(fmt.Sprint(inSync))}
	for _, s := range safeSettings {
		configs[s.name] = &s.value
	}
	configs["max.message.bytes"] = new(fmt.Sprint(maxMessageBytes))

	response, err := l.admin.CreateTopic(ctx, partitions, int16(replicas), configs, l.name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	if err != nil && response.ErrMessage != "" {
		return fmt.Errorf("%w (%s)", err, response.ErrMessage)
	}
	return err
}

// A layout is a topic with the leader and the replicas of each partition.
type layout struct {
	Topic
	partitions map[int]kmsg.MetadataResponseTopicPartition
}

func (t layout) has(partition int) error {
	if _, ok := t.partitions[partition]; !ok {
		return fmt.Errorf("partition %d of Kafka topic %q %w", partition, t.Name, errAbsent)
	}
	return nil
}

// layout finds the topic, which must exist and be the expected one.
func (l *Log) layout(ctx context.Context) (layout, error) {
	return l.find(ctx, l.client, l.expected.Load())
}

// find is lookUp for a topic that should exist.
func (l *Log) find(ctx context.Context, client *kgo.Client, id *wire.TopicID) (layout, error) {
	for attempt := 1; ; attempt++ {
		found, err := l.lookUp(ctx, client, id)
		switch {
		case !errors.Is(err, errAbsent):
			return found, err
		case attempt < secondOpinions:
			if err := pause(ctx); err != nil {
				return layout{}, err
			}
		case id != nil:
			return layout{}, broken("topic %q was deleted", l.name)
		default:
			return layout{}, err
		}
	}
}

// lookUp asks a broker, not a cache as kadm would. A nil id accepts any topic.
func (l *Log) lookUp(ctx context.Context, client *kgo.Client, id *wire.TopicID) (layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &l.name}}
	response, err := request.RequestWith(ctx, client)
	if err == nil && response.Version < leastMetadataVersion {
		err = fmt.Errorf("the broker is older than Kafka 3.1, which reckon needs (its Metadata API has version %d, not %d)", response.Version, leastMetadataVersion)
	}
	if err == nil && len(response.Topics) != 1 {
		err = fmt.Errorf("the broker described %d topics", len(response.Topics))
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return layout{}, fmt.Errorf("the Kafka topic %q %w", l.name, errAbsent)
	}
	if err != nil {
		return layout{}, fmt.Errorf("describe Kafka topic %q: %w", l.name, err)
	}

	topic := response.Topics[0]
	if id != nil && *id != topic.TopicID {
		return layout{}, broken("topic %q was recreated, or this is another Kafka cluster: its id is %s, not %s",
			l.name, kadm.TopicID(topic.TopicID), kadm.TopicID(*id))
	}
	found := layout{
		Topic:      Topic{Name: l.name, ID: topic.TopicID, Partitions: len(topic.Partitions)},
		partitions: make(map[int]kmsg.MetadataResponseTopicPartition, len(topic.Partitions)),
	}
	for _, p := range topic.Partitions {
		found.partitions[int(p.Partition)] = p
	}
	return found, nil
}
