package clustered

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
)

// ReplaceLog binds a stopped cluster to a new topic, and goes on from the counts
// that are in SQL. Whatever was only in the old log is given up.
func ReplaceLog(ctx context.Context, options Options) error {
	e, err := connect(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(e.db.Exclusively(ctx, e.replaceLog), e.disconnect())
}

func (e *engine) replaceLog(ctx context.Context) error {
	instance, known, err := e.db.Instance(ctx)
	if err != nil {
		return err
	}
	if !known {
		return errNoCluster
	}
	if err := e.awaitAlone(ctx); err != nil {
		return fmt.Errorf("stop every process of the cluster first: %w", err)
	}
	e.options.Partitions = instance.Partitions
	topic, err := e.claimTopic(ctx)
	if err != nil {
		return fmt.Errorf("name a new topic, as in kafka://HOST:PORT/reckon-2: %w", err)
	}
	if topic.Partitions < instance.Partitions {
		return fmt.Errorf("the topic %q has %d partitions, and the cluster needs %d", topic.Name, topic.Partitions, instance.Partitions)
	}
	// A new version fences any process that is only frozen, and voids what Redis holds.
	// Until the last step no topic fits, so that a run that is cut short must be repeated.
	instance.Topic, instance.RulesVersion = wire.TopicID{}, instance.RulesVersion+1
	if err := e.db.SetInstance(ctx, instance); err != nil {
		return err
	}
	for partition := range instance.Partitions {
		err := e.rewrite(ctx, sql.Space(partition), func(tx *sql.Tx) error {
			tx.Head.Position = wire.Position{}
			return nil
		})
		if err != nil {
			return err
		}
	}
	instance.Topic = topic.ID
	return e.db.SetInstance(ctx, instance)
}
