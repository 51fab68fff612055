package sql

import (
	"context"

	"github.com/reckon/reckon/internal/wire"
)

// An Instance is the cluster's one row.
type Instance struct {
	ID         string
	Partitions int
	// Topic is zero until the cluster is bound to one.
	Topic        wire.TopicID
	Rules        []byte
	RulesVersion int64
	// Changing is set while the cells are being brought in line with Rules.
	Changing bool
}

// Instance returns the stored instance, and whether there is one.
func (db *DB) Instance(ctx context.Context) (instance Instance, exists bool, err error) {
	var topic []byte
	err = db.view(ctx, db.control,
		command("SELECT TRUE, id, partition_count, topic_id, rules, rules_version, changing FROM reckon_instance").
			into(&exists, &instance.ID, &instance.Partitions, &topic, &instance.Rules, &instance.RulesVersion, &instance.Changing))
	if err != nil {
		return Instance{}, false, err
	}
	copy(instance.Topic[:], topic)
	return instance, exists, nil
}

// SetInstance stores the instance, creates the heads that are missing, and sets
// every head's Rules to its RulesVersion, all in one transaction.
func (db *DB) SetInstance(ctx context.Context, instance Instance) error {
	statements := []statement{command(
		"INSERT INTO reckon_instance (one, id, partition_count, topic_id, rules, rules_version, changing) VALUES (1, ?, ?, ?, ?, ?, ?)"+
			db.dialect.orUpdate("one", "id", "partition_count", "topic_id", "rules", "rules_version", "changing"),
		instance.ID, instance.Partitions, instance.Topic[:], blob(instance.Rules), instance.RulesVersion, instance.Changing)}
	addHead := "INSERT INTO reckon_heads (space) VALUES (?)" + db.dialect.orUpdate("space", "space")
	for space := Strong; int(space) < instance.Partitions; space++ {
		statements = append(statements, command(addHead, space))
	}
	statements = append(statements, command("UPDATE reckon_heads SET rules_version = ?", instance.RulesVersion))
	return db.transact(ctx, db.control, statements...)
}
