package sql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

var postgresDialect = &dialect{
	name: goose.DialectPostgres,
	send: postgresSend,
	begin: func(isolation, access string) []statement {
		return []statement{command("BEGIN ISOLATION LEVEL " + isolation + " " + access), postgresPlans}
	},
	// The idle timeout does not run in the middle of a round trip, so there TCP has to notice a lost node.
	limitIdle: func(limit time.Duration) statement {
		return setLocal(
			fmt.Sprint("idle_in_transaction_session_timeout=", limit.Milliseconds()), fmt.Sprint("lock_timeout=", lockWait.Milliseconds()),
			fmt.Sprint("tcp_user_timeout=", lockIdle.Milliseconds()), "tcp_keepalives_idle=3", "tcp_keepalives_interval=1")
	},
	readOnly:   "pg_is_in_recovery()",
	maxRequest: "1 << 30",
	now:        "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint",
	cells:      "reckon_cells",
	nameIn:     func(names [][]byte) (string, []any) { return "name = ANY(?)", []any{names} },
	orUpdate:   PostgresOrUpdate,
	write:      postgresWrite,
	tryLock:    "SELECT pg_try_advisory_xact_lock(hashtext('reckon'), ?)",
	settings:   "SELECT name, setting FROM pg_settings",
}

// Plans are kept, and one made while a table was small must not scan it once it is large.
var postgresPlans = setLocal("plan_cache_mode=force_generic_plan", "enable_seqscan=off", "enable_bitmapscan=off", "jit=off")

// setLocal takes name=value settings for one transaction. Behind a pooler, those
// of a session would be missing from our next transaction, and reach other programs'.
func setLocal(settings ...string) statement {
	calls := make([]string, len(settings))
	for i, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		calls[i] = "set_config('" + name + "', '" + value + "', TRUE)"
	}
	return command("SELECT " + strings.Join(calls, ", ")).forEach(func(row) error { return nil })
}

func postgresWrite(space Space, p piece) (statements []statement) {
	const insert = "INSERT INTO reckon_cells (space, name, value, number) SELECT ?, * FROM unnest(?::bytea[], ?::bytea[], ?::bigint[])"
	if len(p.deleted) > 0 {
		statements = append(statements, command("DELETE FROM reckon_cells WHERE space = ? AND name = ANY(?)", space, p.deleted))
	}
	if r := p.put; len(r.names) > 0 {
		statements = append(statements, command(insert+PostgresOrUpdate("space, name", "value", "number"), space, r.names, r.values, r.numbers))
	}
	if r := p.added; len(r.names) > 0 {
		statements = append(statements, command(insert, space, r.names, r.values, r.numbers))
	}
	return statements
}

// postgresSend sends a pipeline of statements, which the driver prepares once for each connection.
func postgresSend(ctx context.Context, conn *sql.Conn, statements []statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		if queued := batch.Queue(Numbered(s.text), s.args...); s.each != nil {
			queued.Query(func(rows pgx.Rows) error {
				for rows.Next() {
					if err := s.each(rows); err != nil {
						return err
					}
				}
				return rows.Err()
			})
		}
	}
	err := conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
	if code, _ := serverCode(err); code == "42P05" || code == "26000" { // a prepared statement is there twice, or missing
		return fmt.Errorf("%w; behind a pooler that keeps no prepared statements, add default_query_exec_mode=cache_describe to the URL", err)
	}
	return err
}

func postgresConnector(url string) (driver.Connector, error) {
	config, err := pgx.ParseConfig(url)
	if refusal, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		refusal.ConnString = "postgres://…" // the driver's masking of passwords is only a best effort
	}
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return stdlib.GetConnector(*config), nil
}
