package sql

import (
	"context"
	"time"

	"github.com/reckon/reckon/internal/cell"
)

// snapshotIdle is how long a silent node's snapshot keeps the server from dropping old rows.
const snapshotIdle = time.Minute

// A Tx is a transaction on one space. It is not safe for concurrent use, and
// must end in Commit or Rollback. Once a call has failed, so do all later ones.
//
// Writes may wait for the next round trip, so a later call may report their failure.
type Tx struct {
	// Head is the space's, as the transaction found it.
	Head Head
	// Now is the server's clock in Unix milliseconds, read after Head.
	Now int64

	session *session
	space   Space
	counter func(cell.Cell) (int64, bool)
}

// Snapshot begins a transaction that takes no lock, cannot write, and reads everything as of its Head.
func (db *DB) Snapshot(ctx context.Context, space Space) (*Tx, error) {
	s, err := db.beginReading(ctx, db.reads)
	if err != nil {
		return nil, err
	}
	s.queue(db.dialect.requirePrimary())
	s.limitIdle(snapshotIdle)
	return db.enter(ctx, s, space, heads.selectOne)
}

// Lock waits until it has the space to itself. The server ends the transaction
// if five seconds pass between two round trips, so that a frozen node blocks no others.
func (db *DB) Lock(ctx context.Context, space Space) (*Tx, error) {
	pool := db.checkpoints
	if space == Strong {
		pool = db.strong
	}
	s, err := db.beginLocking(ctx, pool, lockIdle)
	if err != nil {
		return nil, err
	}
	return db.enter(ctx, s, space, heads.lock)
}

func (db *DB) enter(ctx context.Context, s *session, space Space, readHead func(heads, Space) statement) (*Tx, error) {
	tx, found := &Tx{session: s, space: space, counter: db.counter}, heads{}
	// In one statement, the clock could be read before the wait for the lock.
	err := s.send(ctx, readHead(found, space), command("SELECT "+db.dialect.now).into(&tx.Now))
	if err == nil {
		tx.Head, err = found.of(space)
	}
	if err != nil {
		s.rollback()
		return nil, err
	}
	return tx, nil
}

// Read answers a query. It sees the transaction's own writes.
func (tx *Tx) Read(ctx context.Context, query cell.Query) (cell.Answer, error) {
	return tx.session.read(ctx, tx.space, query, func() error { return tx.session.send(ctx) })
}

// Commit stores next as the space's head, and commits. If it fails, nothing was
// stored, unless the error is ErrUnknown.
func (tx *Tx) Commit(ctx context.Context, next Head) error {
	tx.session.queue(tx.session.dialect.storeHead(tx.space, next))
	return tx.session.commit(ctx)
}

// Rollback undoes the transaction. It does nothing to one that has ended.
func (tx *Tx) Rollback() { tx.session.rollback() }
