package mirror

import (
	"context"
	"time"

	"github.com/reckon/reckon/internal/cell"
)

// A message that goes through a queue has a row in reckon_mirror_messages from
// before it is published until a consumer has committed it. So the queue need
// not be durable, and cannot grow without bound.

const (
	// maxQueued is where a mirror stops publishing. Further changes wait in the outbox.
	maxQueued = 256
	// overdueAfter is the age at which a message that is not in its queue counts as lost.
	overdueAfter = 5 * time.Second
)

func (d *database) expect(ctx context.Context, m *message) error {
	var ids cell.List
	for _, t := range m.Totals {
		ids = ids.Append([]byte(t.ID), nil)
	}
	_, err := d.exec(ctx, "INSERT INTO reckon_mirror_messages VALUES (?, ?, "+d.now+", ?)", d.mirror, m.Version, []byte(ids))
	return err
}

func (d *database) stopExpecting(ctx context.Context, version int64) error {
	_, err := d.exec(ctx, "DELETE FROM reckon_mirror_messages WHERE mirror = ? AND version = ?", d.mirror, version)
	return err
}

// queued returns how many messages are expected, and the age of the oldest.
func (d *database) queued(ctx context.Context) (count int64, oldest time.Duration, err error) {
	var millis int64
	err = d.query(ctx, "SELECT COUNT(*), COALESCE("+d.now+" - MIN(sent_at), 0) FROM reckon_mirror_messages WHERE mirror = ?",
		list(d.mirror), list(&count, &millis), nil)
	return count, time.Duration(millis) * time.Millisecond, err
}

// firstOverdue returns the oldest message that should have been committed by now. Its version is 0 if there is none.
func (d *database) firstOverdue(ctx context.Context) (version int64, ids []string, err error) {
	var packed []byte
	err = d.query(ctx, "SELECT version, ids FROM reckon_mirror_messages WHERE mirror = ? AND sent_at < "+d.now+" - ? ORDER BY version LIMIT 1",
		list(d.mirror, overdueAfter.Milliseconds()), list(&version, &packed), nil)
	for c := range cell.List(packed).All() {
		ids = append(ids, string(c.Name))
	}
	return version, ids, err
}
