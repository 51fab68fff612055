package sql

import (
	"context"
	"time"
)

// forgetAfter is how long the row of a node that died without leaving is kept.
const forgetAfter = 24 * time.Hour

// A Node is a running process of the cluster.
type Node struct {
	// ID has at most 255 bytes.
	ID, Description string
	// Rules is the version that it runs with.
	Rules int64
}

// Announce notes that a node is alive now, by the server's clock.
func (db *DB) Announce(ctx context.Context, node Node) error {
	return db.transact(ctx, db.control, command(
		"INSERT INTO reckon_nodes (id, description, rules_version, seen_ms) VALUES (?, ?, ?, "+db.dialect.now+")"+
			db.dialect.orUpdate("id", "description", "rules_version", "seen_ms"),
		node.ID, node.Description, node.Rules))
}

// Leave forgets a node.
func (db *DB) Leave(ctx context.Context, id string) error {
	return db.transact(ctx, db.control, command("DELETE FROM reckon_nodes WHERE id = ?", id))
}

// Nodes returns the nodes that were announced lately, in the order of their ids.
// It forgets those that have been silent for a day.
func (db *DB) Nodes(ctx context.Context, seenWithin time.Duration) ([]Node, error) {
	var nodes []Node
	age := db.dialect.now + " - seen_ms"
	err := db.transact(ctx, db.control,
		command("DELETE FROM reckon_nodes WHERE "+age+" > ?", max(forgetAfter, seenWithin).Milliseconds()),
		command("SELECT id, description, rules_version FROM reckon_nodes WHERE "+age+" <= ? ORDER BY id", seenWithin.Milliseconds()).
			forEach(func(r row) error {
				var node Node
				err := r.Scan(&node.ID, &node.Description, &node.Rules)
				nodes = append(nodes, node)
				return err
			}))
	if err != nil {
		return nil, err
	}
	return nodes, nil
}
