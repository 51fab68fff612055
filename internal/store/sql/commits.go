package sql

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// trimRows is about how many rows one transaction deletes.
const trimRows = 1000

// Record leaves a trace of the transaction, by which Settle can tell its fate. The
// sequence and the commit are the Position.Offset and the Commit of the head that it will store.
func (tx *Tx) Record(sequence int64, commit uint64) {
	s := tx.session
	s.queue(command("INSERT INTO reckon_commits (sequence, commit_id, written_ms) VALUES (?, ?, "+s.dialect.now+")", sequence, int64(commit)))
}

// Settle reports whether the transaction that recorded a sequence and a commit has
// been committed. It takes the strong space's lock, so it waits for one still in flight.
func (db *DB) Settle(ctx context.Context, sequence int64, commit uint64) (committed bool, err error) {
	found := heads{}
	var recorded sql.NullInt64
	err = db.transact(ctx, db.strong, found.lock(Strong),
		command("SELECT commit_id FROM reckon_commits WHERE sequence = ?", sequence).into(&recorded))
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
		return false, fmt.Errorf("the record of commit %d has been trimmed", sequence)
	}
	return false, nil
}

// TrimCommits deletes the records older than an age by the server's clock, oldest first and a piece at a time.
func (db *DB) TrimCommits(ctx context.Context, olderThan time.Duration) error {
	for {
		var count, last int64
		err := db.view(ctx, db.control, command(`
			SELECT COUNT(*), COALESCE(MAX(sequence), 0)
			FROM (SELECT sequence, written_ms FROM reckon_commits ORDER BY sequence LIMIT ?) oldest
			WHERE written_ms <= `+db.dialect.now+" - ?", trimRows, olderThan.Milliseconds()).into(&count, &last))
		if err == nil && count > 0 {
			err = db.transact(ctx, db.control, command("DELETE FROM reckon_commits WHERE sequence <= ?", last))
		}
		if err != nil || count < trimRows {
			return err
		}
	}
}
