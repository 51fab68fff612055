package queue

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reckon/reckon/internal/kafka"
)

// kafkaSession is how long a dead consumer keeps its partitions. Brokers allow no less than 6 seconds.
const kafkaSession = 6 * time.Second

type kafkaTopic struct {
	client         *kgo.Client
	address, topic string
}

func (k kafkaTopic) group() string { return "reckon-sync-" + k.topic }

func newKafkaTopic(address string) (k kafkaTopic, err error) {
	k.address = address
	// A repeat is harmless, and only without idempotence can a publish be given up on.
	k.client, k.topic, err = kafka.NewClient(address, func(string) []kgo.Opt {
		return []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0)}
	})
	return k, err
}

func parseKafka(address string) (dialer, error) {
	k, err := newKafkaTopic(address)
	if err != nil {
		return nil, err
	}
	if k.close(); k.topic == "reckon" {
		return nil, errors.New(`want kafka://host:port/TOPIC, with a topic other than "reckon", which is a cluster's log`)
	}
	return func(ctx context.Context) (link, error) {
		k, err := newKafkaTopic(address)
		if err != nil {
			return nil, err
		}
		if err := k.create(ctx); err != nil {
			k.close()
			return nil, err
		}
		return k, nil
	}, nil
}

func (k kafkaTopic) close() { k.client.Close() }

// create asks first, which spares a user who is given a topic the right to create one.
func (k kafkaTopic) create(ctx context.Context) error {
	admin := kadm.NewClient(k.client)
	topics, err := admin.ListTopics(ctx, k.topic)
	if err != nil || topics.Has(k.topic) {
		return err
	}
	const brokersDefault = -1
	if _, err := admin.CreateTopic(ctx, brokersDefault, brokersDefault, nil, k.topic); !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return nil
}

func (k kafkaTopic) publish(ctx context.Context, message []byte) error {
	return k.client.ProduceSync(ctx, &kgo.Record{Topic: k.topic, Value: message}).FirstErr()
}

func (k kafkaTopic) empty(ctx context.Context) (bool, error) {
	admin := kadm.NewClient(k.client)
	starts, startErr := admin.ListStartOffsets(ctx, k.topic)
	ends, endErr := admin.ListEndOffsets(ctx, k.topic)
	committed, err := admin.FetchOffsets(ctx, k.group())
	if errors.Is(err, kerr.GroupIDNotFound) {
		err = nil
	}
	if err := errors.Join(startErr, endErr, err, starts.Error(), ends.Error()); err != nil {
		return false, err
	}
	for partition, end := range ends[k.topic] {
		if end.Offset > max(starts[k.topic][partition].Offset, committed[k.topic][partition].At) {
			return false, nil
		}
	}
	return true, nil
}

func (k kafkaTopic) consume(ctx context.Context, handle Handler) error {
	client, _, err := kafka.NewClient(k.address, func(topic string) []kgo.Opt {
		return []kgo.Opt{
			kgo.ConsumeTopics(topic), kgo.ConsumerGroup(k.group()), kgo.DisableAutoCommit(),
			kgo.SessionTimeout(kafkaSession), kgo.HeartbeatInterval(kafkaSession / 6), kgo.FetchMaxBytes(4 << 20),
			// Otherwise a topic that has been made anew is waited for in silence.
			kgo.KeepRetryableFetchErrors(),
		}
	})
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollRecords(ctx, 1)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := handle(ctx, record.Value); err != nil {
				return err
			}
			if err := client.CommitRecords(ctx, record); err != nil {
				return err
			}
		}
	}
}
