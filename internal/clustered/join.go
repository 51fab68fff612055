package clustered

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
)

// connectTimeout is how long a start waits for Kafka and Redis.
const connectTimeout = 20 * time.Second

// join makes sure that the three servers are of one cluster, and that this has
// the node's rules. One node at a time runs it.
func (e *engine) join(ctx context.Context) error {
	if err := e.identify(ctx); err != nil {
		return err
	}
	if err := e.agreeOnRules(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// A topic with a record is never taken for a new cluster's.
	if used, err := e.topicIsUsed(ctx); err != nil {
		return err
	} else if !used {
		if _, err := e.log.Append(ctx, 0, new(wire.Batch).Encode()); err != nil {
			return fmt.Errorf("write to Kafka: %w", err)
		}
	}
	return e.announce(ctx)
}

// identify ties the three servers together by the id of the cluster's first
// topic, so that a wrong address is an error and never an empty store.
func (e *engine) identify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	instance, known, err := e.db.Instance(ctx)
	if err != nil {
		return err
	}
	topic, exists, err := e.log.Describe(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("reach Kafka: %w", err)
	case !known:
		if topic, err = e.claimTopic(ctx); err != nil {
			return err
		}
		instance = sql.Instance{ID: hex.EncodeToString(topic.ID[:]), Partitions: topic.Partitions, Topic: topic.ID, Changing: true}
	case !exists || topic.ID != instance.Topic:
		return fmt.Errorf("the database belongs to the cluster %s, whose topic is not on this Kafka: "+
			"one of the two addresses is wrong, or the topic has been deleted. If it is lost for good, see reckon replace-log --help", instance.ID)
	}
	e.instance = instance
	e.log.Expect(instance.Topic)
	e.cache, err = redis.Open(ctx, redis.Options{URL: e.options.Redis, Instance: instance.ID, Logger: e.options.Logger})
	return err
}

// claimTopic returns an unused topic for a new cluster.
func (e *engine) claimTopic(ctx context.Context) (kafka.Topic, error) {
	topic, err := e.log.Create(ctx, e.options.Partitions)
	if err != nil {
		return topic, fmt.Errorf("create the topic: %w", err)
	}
	used, err := e.topicIsUsed(ctx)
	if used {
		return topic, fmt.Errorf("the topic %q is in use, and the database knows nothing of it: "+
			"one of the two addresses is wrong, or a second cluster needs a topic of its own", topic.Name)
	}
	return topic, err
}

func (e *engine) topicIsUsed(ctx context.Context) (bool, error) {
	ends, err := e.log.Ends(ctx)
	if err != nil {
		return false, fmt.Errorf("read the log's end: %w", err)
	}
	return slices.Max(ends) > 0, nil
}
