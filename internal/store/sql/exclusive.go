package sql

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// An advisoryLock is one of a database's locks that stand for no row.
type advisoryLock int

const (
	schemaLock advisoryLock = iota
	callersLock
)

const (
	advisoryRetry = 50 * time.Millisecond
	// The holder gives up, after a beat and its timeout, well before the server gives the lock away.
	advisoryBeat        = 500 * time.Millisecond
	advisoryBeatTimeout = 10 * time.Second
	advisoryIdle        = 15 * time.Second
)

// Exclusively calls work while no other caller on the same database does. It
// may take minutes. If the lock is lost, with its connection or because the
// node froze for 15 seconds, work's context is cancelled and the call fails.
func (db *DB) Exclusively(ctx context.Context, work func(context.Context) error) error {
	return db.holding(ctx, callersLock, work)
}

func (db *DB) holding(ctx context.Context, lock advisoryLock, work func(context.Context) error) error {
	s, err := db.acquire(ctx, lock)
	if err != nil {
		return err
	}
	defer s.abort(context.Canceled)

	workCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The lock outlives ctx, for as long as work takes to notice.
	beatCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var lost error
	var beating sync.WaitGroup
	beating.Go(func() {
		if err := s.keepAlive(beatCtx); err != nil {
			lost = fmt.Errorf("lost the database's lock: %w", err)
			cancel(lost)
		}
	})
	err = work(workCtx)
	stop()
	beating.Wait()
	if lost != nil {
		return errors.Join(lost, err)
	}
	return err
}

// acquire polls, so that a waiter holds no connection and meets no timeout.
func (db *DB) acquire(ctx context.Context, lock advisoryLock) (*session, error) {
	for {
		s, err := db.beginLocking(ctx, db.control, advisoryIdle)
		if err != nil {
			return nil, err
		}
		var got bool
		if err := s.send(ctx, command(db.dialect.tryLock, lock).into(&got)); err != nil || got {
			return s, err
		}
		s.rollback()
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("another node holds the database's lock: %w", ctx.Err())
		case <-time.After(advisoryRetry):
		}
	}
}

// keepAlive returns nil when ctx ends, or an error when the session does.
func (s *session) keepAlive(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(advisoryBeat):
		}
		beatCtx, cancel := context.WithTimeout(ctx, advisoryBeatTimeout)
		err := s.send(beatCtx, command("SELECT TRUE").into(new(bool)))
		if cancel(); err != nil && ctx.Err() == nil {
			return err
		}
	}
}
