package sql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

var postgresDialect = &dialect{
	name:  goose.DialectPostgres,
	send:  postgresSend,
	begin: func(isolation, access string) string { return "BEGIN ISOLATION LEVEL " + isolation + " " + access },
	limitIdle: func(limit time.Duration) string {
		return fmt.Sprint("SET LOCAL idle_in_transaction_session_timeout = ", limit.Milliseconds())
	},
	now:      "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint",
	cells:    "reckon_cells",
	nameIn:   func(names [][]byte) (string, []any) { return "name = ANY(?)", []any{names} },
	orUpdate: postgresOrUpdate,
	write:    postgresWrite,
	tryLock:  "SELECT pg_try_advisory_xact_lock(hashtext('reckon'), ?)",
	settings: "SELECT name, setting FROM pg_settings",
}

// postgresSession sets up each connection. Plans are kept, and one made while a
// table was small must not scan it once it is large. The idle timeout does not
// run in the middle of a round trip, so there TCP has to notice a lost node.
var postgresSession = fmt.Sprintf(`
	SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
	SET lock_timeout = %d; SET tcp_user_timeout = %d; SET tcp_keepalives_idle = 3; SET tcp_keepalives_interval = 1`,
	lockWait.Milliseconds(), lockIdle.Milliseconds())

func postgresOrUpdate(key string, columns ...string) string {
	return " ON CONFLICT (" + key + ") DO UPDATE SET " + assignments("COLUMN = excluded.COLUMN", columns)
}

func postgresWrite(space Space, p piece) []statement {
	return []statement{command(`
		WITH deleted AS (DELETE FROM reckon_cells WHERE space = ? AND name = ANY(?))
		INSERT INTO reckon_cells (space, name, value, number)
		SELECT ?, * FROM unnest(?::bytea[], ?::bytea[], ?::bigint[])`+postgresOrUpdate("space, name", "value", "number"),
		space, p.deleted, space, p.names, p.values, p.numbers)}
}

// postgresSend sends a pipeline of statements, which the driver prepares once for each connection.
func postgresSend(ctx context.Context, conn *sql.Conn, statements []statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		if queued := batch.Queue(numbered(s.text), s.args...); s.each != nil {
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
	return conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}

// numbered turns each ? into $1, $2 and so on.
func numbered(text string) string {
	parts := strings.Split(text, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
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
	return stdlib.GetConnector(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, postgresSession)
		return err
	})), nil
}
