// Package sql keeps a cluster's cells in MySQL, MariaDB or PostgreSQL. It knows
// nothing of ops. What differs between the servers is in mysql.go, postgres.go
// and their schemas.
//
// Every call ends with its context, and besides gives up on a server that
// leaves one round trip unanswered for a minute.
package sql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/reckon/reckon/internal/cell"
)

// A Space is a set of cells with a Head of its own. The log's partitions are the spaces from 0 up.
type Space int32

// Strong is the space of all strong keys.
const Strong Space = -1

// Options say how to open a DB.
type Options struct {
	// URL is one of these, where mariadb:// is the same as mysql://:
	//
	//	mysql://user:password@host:port/database?tls=true&ca=FILE&cert=FILE&key=FILE
	//	postgres://user:password@host:port/database?sslmode=verify-full&sslrootcert=FILE
	//
	// For MySQL, tls is true, skip-verify, false or preferred. It defaults to
	// true if a file is named, else to preferred. PostgreSQL takes libpq's settings.
	URL string
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// Counter picks the cells that the view reckon_counters shows, and their values. It may be nil.
	Counter func(cell.Cell) (value int64, ok bool)
}

// A DB is a database with reckon's tables. It is safe for concurrent use, and opens at most 15 connections.
type DB struct {
	dialect *dialect
	counter func(cell.Cell) (int64, bool)
	// Each kind of work has its own pool, so that none can starve another.
	reads, checkpoints, strong, control *sql.DB

	sharing sharing
}

// Open connects, and creates or migrates the tables. Several nodes may do so at once.
func Open(ctx context.Context, options Options) (*DB, error) {
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	dialect, connector, err := parseURL(options.URL, logger)
	if err != nil {
		return nil, fmt.Errorf("the database's URL: %w", err)
	}
	pool := func(size int) *sql.DB {
		pool := sql.OpenDB(connector)
		pool.SetMaxOpenConns(size)
		pool.SetMaxIdleConns(size)
		pool.SetConnMaxIdleTime(time.Minute)
		return pool
	}
	db := &DB{
		dialect: dialect, counter: options.Counter,
		reads: pool(6), checkpoints: pool(4), strong: pool(2), control: pool(3),
	}
	if err = db.checkServer(ctx); err == nil {
		err = db.holding(ctx, schemaLock, func(ctx context.Context) error { return db.migrate(ctx, logger) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), db.Close())
	}
	return db, nil
}

// Close closes the idle connections, and each of the others when its Tx ends.
func (db *DB) Close() error {
	return errors.Join(db.reads.Close(), db.checkpoints.Close(), db.strong.Close(), db.control.Close())
}

// Connect returns a plain handle on the database at a URL, as Options describes
// it, and whether that is PostgreSQL. It contacts no server and makes no table.
func Connect(url string, logger *slog.Logger) (db *sql.DB, postgres bool, err error) {
	dialect, connector, err := parseURL(url, logger)
	if err != nil {
		return nil, false, err
	}
	return sql.OpenDB(connector), dialect == postgresDialect, nil
}
