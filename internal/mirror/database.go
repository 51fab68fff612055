package mirror

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	store "github.com/reckon/reckon/internal/store/sql"
)

const (
	// callTimeout bounds each statement and each transaction.
	callTimeout = 30 * time.Second
	// statementRows keeps a list of ids under the length at which MariaDB makes a join of it.
	statementRows = 500
	// A connection leaves the pool well before the server, to free a frozen process's locks, would end it.
	poolIdle, serverIdle = 10 * time.Second, 30 * time.Second
	// poolLife is how long a failover can leave the mirror on the old primary, whose refusals end no connection.
	poolLife = 15 * time.Second
)

// A database is the one that holds a mirror's table, and beside that the mirror's own.
type database struct {
	session
	pool   *sql.DB
	config *config.Mirror
	// mirror stands for the user's column in our tables.
	mirror int64
}

// openDatabase contacts no server.
func openDatabase(m *config.Mirror, logger *slog.Logger) (*database, error) {
	if strings.ContainsAny(m.Table+m.IDColumn+m.Column, "?\x00") {
		return nil, misfitf("the name of a table or a column may not hold a question mark or a NUL")
	}
	pool, isPostgres, err := store.Connect(m.SQL, logger)
	if err != nil {
		return nil, fmt.Errorf("sql: %w", err)
	}
	pool.SetMaxOpenConns(4)
	pool.SetMaxIdleConns(4)
	pool.SetConnMaxIdleTime(poolIdle)
	pool.SetConnMaxLifetime(poolLife)
	d := &database{session: session{mysqlDialect, pool}, pool: pool, config: m}
	if d.mirror = int64(xxhash.Sum64String(m.Table+"\x00"+m.Column) >> 1); isPostgres {
		d.dialect = postgresDialect
	}
	return d, nil
}

// ownTables are the mirrors' tables, which docs/mirror.md describes.
var ownTables = [][2]string{
	{"reckon_mirrors", `mirror BIGINT PRIMARY KEY, name VARCHAR(64) NOT NULL, version BIGINT NOT NULL,
		holder BIGINT NOT NULL, held_until BIGINT NOT NULL, synced_at BIGINT NOT NULL, prefix {id}, field {id}, format INT NOT NULL`},
	{"reckon_mirror_rows", `mirror BIGINT, id {id}, version BIGINT NOT NULL, written BIGINT NOT NULL, PRIMARY KEY (mirror, id)`},
	{"reckon_mirror_problems", `mirror BIGINT, id {id}, version BIGINT NOT NULL, reason VARCHAR(16) NOT NULL, detail {blob} NOT NULL,
		in_row BIGINT NOT NULL, keep_both BIGINT NOT NULL, keep_row BIGINT NOT NULL, verdict VARCHAR(8) NOT NULL DEFAULT '',
		PRIMARY KEY (mirror, id), UNIQUE (verdict, mirror, id)`},
	{"reckon_mirror_messages", `mirror BIGINT, version BIGINT, sent_at BIGINT NOT NULL, ids {blob} NOT NULL, PRIMARY KEY (mirror, version)`},
}

// checkFit fails unless the server and the user's table will do.
func (d *database) checkFit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := store.CheckVersion(ctx, d.pool); err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	_, err := d.inspect(ctx)
	return err
}

// prepare checks the user's table, and makes those of ours that are missing.
func (d *database) prepare(ctx context.Context) error {
	if err := d.checkFit(ctx); err != nil {
		return err
	}
	if err := d.checkFormat(ctx); err != nil {
		return err
	}
	// Looking first spares an account that is given the tables the right to create them.
	for _, table := range ownTables {
		exists, err := d.has(ctx, table[0])
		if err == nil && !exists {
			_, err = d.exec(ctx, "CREATE TABLE IF NOT EXISTS "+table[0]+" ("+d.types.Replace(table[1])+")"+d.tableOptions)
		}
		if err != nil {
			return fmt.Errorf("make the table %s: %w", table[0], err)
		}
	}
	return nil
}

// checkFormat refuses our tables if a newer reckon has registered any mirror in them.
func (d *database) checkFormat(ctx context.Context) error {
	var newest sql.NullInt32
	switch err := d.query(ctx, "SELECT MAX(format) FROM reckon_mirrors", nil, list(&newest), nil); {
	case isMissingTable(err):
		return nil
	case err != nil || !newest.Valid:
		return err
	}
	return format.MirrorTables.Check(int(newest.Int32))
}

func (d *database) has(ctx context.Context, ownTable string) (bool, error) {
	_, err := d.exec(ctx, "SELECT 1 FROM "+ownTable+" WHERE FALSE")
	if isMissingTable(err) {
		return false, nil
	}
	return err == nil, err
}

// transaction runs work until it commits, or fails in a way that a repeat would too.
func (d *database) transaction(ctx context.Context, work func(context.Context, session) error) (err error) {
	for attempt := 1; ; attempt++ {
		if err = d.attempt(ctx, work); attempt == 3 || !store.Retryable(err) || isLockTimeout(err) {
			return err
		}
	}
}

func (d *database) attempt(ctx context.Context, work func(context.Context, session) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tx, err := d.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it follows either a commit or a better error
	s := session{d.dialect, tx}
	if _, err := s.exec(ctx, d.settings); err != nil {
		return err
	}
	if err := work(ctx, s); err != nil {
		return err
	}
	return tx.Commit()
}

// A session runs statements that have a ? for each argument, in a transaction or each by itself.
type session struct {
	*dialect
	conn interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (s session) bind(text string) string {
	if s.dialect != postgresDialect {
		return text
	}
	return store.Numbered(text)
}

func (s session) exec(ctx context.Context, text string, args ...any) (changed int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := s.conn.ExecContext(ctx, s.bind(text), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// query scans each row into columns, and then calls each unless that is nil.
func (s session) query(ctx context.Context, text string, args, columns []any, each func()) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	rows, err := s.conn.QueryContext(ctx, s.bind(text), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if each != nil {
			each()
		}
	}
	return rows.Err()
}

func list(items ...any) []any { return items }

// inPieces calls do for as many items at a time as one statement should name.
func inPieces[T any](items []T, do func([]T) error) error {
	for piece := range slices.Chunk(items, statementRows) {
		if err := do(piece); err != nil {
			return err
		}
	}
	return nil
}
