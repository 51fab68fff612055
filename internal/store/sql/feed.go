package sql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"
)

// trimRows is about how many rows one transaction deletes.
const trimRows = 1000

// A Change is one commit in the strong space's feed.
type Change struct {
	Sequence int64
	Changed  []byte
}

// Record adds the transaction to the strong space's feed. The sequence and the
// commit are the Position.Offset and the Commit of the head that it will store.
func (tx *Tx) Record(ctx context.Context, sequence int64, commit uint64, changed []byte) error {
	s := tx.session
	// A long record takes several rows, because a server limits the size of a request.
	for part := 0; ; part++ {
		size := min(len(changed), maxPieceBytes)
		s.queue(command("INSERT INTO reckon_changes (sequence, part, commit_id, changed, written_ms) VALUES (?, ?, ?, ?, "+s.dialect.now+")",
			sequence, part, int64(commit), blob(slices.Clone(changed[:size]))))
		if changed = changed[size:]; len(changed) == 0 {
			return s.ended
		}
		if err := s.send(ctx); err != nil {
			return err
		}
	}
}

// Settle reports whether the transaction that recorded a sequence and a commit has
// been committed. It takes the strong space's lock, so it waits for one still in flight.
func (db *DB) Settle(ctx context.Context, sequence int64, commit uint64) (committed bool, err error) {
	found := heads{}
	var recorded sql.NullInt64
	err = db.transact(ctx, db.strong, found.lock(Strong),
		command("SELECT commit_id FROM reckon_changes WHERE sequence = ? AND part = 0", sequence).into(&recorded))
	if err != nil {
		return false, err
	}
	head, err := found.of(Strong)
	switch {
	case err != nil:
		return false, err
	case recorded.Valid:
		return uint64(recorded.Int64) == commit, nil
	case head.Position.Offset >= sequence:
		return false, fmt.Errorf("change %d has been trimmed from the feed", sequence)
	}
	return false, nil
}

// Changes returns the first changes after a sequence, in order.
func (db *DB) Changes(ctx context.Context, after int64, limit int) ([]Change, error) {
	var changes []Change
	const text = `
		SELECT sequence, part, changed FROM reckon_changes WHERE sequence > ? AND sequence <= (
			SELECT MAX(sequence)
			FROM (SELECT sequence FROM reckon_changes WHERE sequence > ? AND part = 0 ORDER BY sequence LIMIT ?) wanted)
		ORDER BY sequence, part`
	err := db.view(ctx, db.reads, command(text, after, after, limit).forEach(func(r row) error {
		var c Change
		var part int
		err := r.Scan(&c.Sequence, &part, &c.Changed)
		if last := len(changes) - 1; part > 0 && last >= 0 {
			changes[last].Changed = append(changes[last].Changed, c.Changed...)
		} else {
			changes = append(changes, c)
		}
		return err
	}))
	if err != nil {
		return nil, err
	}
	return changes, nil
}

// TrimChanges deletes the changes older than an age by the server's clock, oldest first and a piece at a time.
func (db *DB) TrimChanges(ctx context.Context, olderThan time.Duration) error {
	for {
		var count, last int64
		err := db.view(ctx, db.control, command(`
			SELECT COUNT(*), COALESCE(MAX(sequence), 0)
			FROM (SELECT sequence, written_ms FROM reckon_changes ORDER BY sequence LIMIT ?) oldest
			WHERE written_ms <= `+db.dialect.now+" - ?", trimRows, olderThan.Milliseconds()).into(&count, &last))
		if err == nil && count > 0 {
			err = db.transact(ctx, db.control, command("DELETE FROM reckon_changes WHERE sequence <= ?", last))
		}
		if err != nil || count < trimRows {
			return err
		}
	}
}
