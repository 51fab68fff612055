package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"
)

const (
	// tripTimeout bounds a round trip, and the wait for a connection. It outlasts lockWait.
	tripTimeout = time.Minute
	// rollbackTimeout is short, since closing the connection rolls back as well.
	rollbackTimeout = time.Second
	// lockIdle is how long a silent node keeps the rows that it has locked.
	lockIdle = 5 * time.Second
)

// A session is one transaction on one connection. Its statements are queued
// until an answer is needed, and then share a round trip. Any failure ends it.
type session struct {
	dialect *dialect
	conn    *sql.Conn
	queued  []statement
	// cleanUp follows the COMMIT or ROLLBACK.
	cleanUp []statement
	// ended says why the connection is no longer ours.
	ended error
}

func (db *DB) begin(ctx context.Context, pool *sql.DB, isolation, access string) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &session{dialect: db.dialect, conn: conn, queued: db.dialect.begin(isolation, access)}, nil
}

func (db *DB) beginReading(ctx context.Context, pool *sql.DB) (*session, error) {
	return db.begin(ctx, pool, "REPEATABLE READ", "READ ONLY")
}

// beginLocking starts a transaction that loses its locks if it is silent for longer than idle.
func (db *DB) beginLocking(ctx context.Context, pool *sql.DB, idle time.Duration) (*session, error) {
	s, err := db.begin(ctx, pool, "READ COMMITTED", "READ WRITE")
	if err == nil {
		s.queue(db.dialect.requirePrimary())
		s.limitIdle(idle)
	}
	return s, err
}

// view runs statements on one snapshot, in one round trip.
func (db *DB) view(ctx context.Context, pool *sql.DB, statements ...statement) error {
	s, err := db.beginReading(ctx, pool)
	if err != nil {
		return err
	}
	s.queue(statements...)
	return s.end(ctx, "COMMIT")
}

// transact runs statements in one transaction. The COMMIT travels apart, so
// that one given up on while it waits for a lock does not happen later.
func (db *DB) transact(ctx context.Context, pool *sql.DB, statements ...statement) error {
	s, err := db.beginLocking(ctx, pool, lockIdle)
	if err != nil {
		return err
	}
	if err := s.send(ctx, statements...); err != nil {
		return err
	}
	return s.end(ctx, "COMMIT")
}

func (s *session) limitIdle(limit time.Duration) {
	s.queue(s.dialect.limitIdle(limit))
	s.cleanUp = s.dialect.unlimitIdle
}

func (s *session) queue(statements ...statement) { s.queued = append(s.queued, statements...) }

// send runs the queued statements and these.
func (s *session) send(ctx context.Context, statements ...statement) error {
	statements, s.queued = append(s.queued, statements...), nil
	if s.ended != nil || len(statements) == 0 {
		return s.ended
	}
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	err := s.dialect.send(ctx, s.conn, statements)
	if err != nil {
		if _, answered := serverCode(err); !answered && ctx.Err() != nil {
			err = ctx.Err() // rather than what the interruption did to the connection
		}
		s.abort(err)
	}
	return err
}

// end sends the queued statements and a COMMIT or ROLLBACK, and gives the connection back.
func (s *session) end(ctx context.Context, verb string) error {
	s.queue(command(verb))
	if err := s.send(ctx, s.cleanUp...); err != nil {
		return err
	}
	s.ended = sql.ErrTxDone
	_ = s.conn.Close() // fails only if it is closed already
	return nil
}

// commit is end for a caller who must know whether a failure left anything behind.
func (s *session) commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		s.abort(err)
	}
	if s.ended != nil {
		return s.ended
	}
	// Replies come in order, so an error that comes before this one's has kept the COMMIT from running.
	var reached bool
	s.queue(command("SELECT TRUE").into(&reached))
	err := s.end(ctx, "COMMIT")
	_, answered := serverCode(err)
	if unsent := errors.Is(err, driver.ErrBadConn); err == nil || unsent || answered && !reached {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnknown, err)
}

func (s *session) rollback() {
	if s.ended == nil {
		ctx, cancel := context.WithTimeout(context.Background(), rollbackTimeout)
		defer cancel()
		s.queued = nil
		_ = s.end(ctx, "ROLLBACK") // a failure closes the connection
	}
}

// abort closes the connection, which undoes the transaction whatever state it is in.
func (s *session) abort(cause error) {
	if s.ended == nil {
		s.ended = cause
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) // how a pool is told to drop one
	}
}
