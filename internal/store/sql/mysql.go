package sql

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"

	"github.com/reckon/reckon/internal/trust"
)

// mysqlDialect serves MariaDB too.
var mysqlDialect = &dialect{
	name: goose.DialectMySQL,
	send: mysqlSend,
	begin: func(isolation, access string) []statement {
		return []statement{command("SET TRANSACTION ISOLATION LEVEL " + isolation), command("START TRANSACTION " + access)}
	},
	// MySQL has no timeout for idle transactions, only one for idle sessions.
	limitIdle:   func(limit time.Duration) statement { return command("SET SESSION wait_timeout = " + seconds(limit)) },
	unlimitIdle: []statement{command("SET SESSION wait_timeout = DEFAULT")},
	now:         "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)",
	// MariaDB 12 gives read_only as a word.
	readOnly:   "CAST(@@read_only AS BINARY) NOT IN ('0', 'OFF') OR @@innodb_read_only",
	maxRequest: "@@max_allowed_packet",
	cells:      mysqlCells,
	nameIn:     mysqlNameIn,
	orUpdate:   MySQLOrUpdate,
	write:      mysqlWrite,
	// A lock's name is known to the whole server, and has at most 64 characters.
	tryLock:  "SELECT GET_LOCK(CONCAT('reckon', ?, SHA2(DATABASE(), 224)), 0)",
	settings: "SHOW GLOBAL VARIABLES",
}

const mysqlCells = "reckon_cells FORCE INDEX (PRIMARY)"

func mysqlNameIn(names [][]byte) (string, []any) {
	args := make([]any, len(names))
	for i, name := range names {
		args[i] = name
	}
	return "name IN (" + Repeat("?", len(names)) + ")", args
}

func mysqlWrite(space Space, p piece) (statements []statement) {
	if len(p.deleted) > 0 {
		// Only this form of DELETE takes an index hint. A scan would wait for other spaces' rows.
		condition, names := mysqlNameIn(p.deleted)
		statements = append(statements,
			command("DELETE reckon_cells FROM "+mysqlCells+" WHERE "+condition+" AND space = ?", append(names, int64(space))...))
	}
	if len(p.put.names) > 0 {
		statements = append(statements, mysqlInsert(space, p.put, MySQLOrUpdate("", "value", "number")))
	}
	if len(p.added.names) > 0 {
		statements = append(statements, mysqlInsert(space, p.added, ""))
	}
	return statements
}

// mysqlInsert writes its values out, since handing them to the driver costs several allocations for each.
func mysqlInsert(space Space, r cellRows, orUpdate string) statement {
	text := append(make([]byte, 0, 128*len(r.names)), "INSERT INTO reckon_cells (space, name, value, number) VALUES "...)
	for i, name := range r.names {
		text = strconv.AppendInt(append(text, '('), int64(space), 10)
		text = hex.AppendEncode(append(text, ",x'"...), name)
		text = hex.AppendEncode(append(text, "',x'"...), r.values[i])
		if number := r.numbers[i]; number.Valid {
			text = append(strconv.AppendInt(append(text, "',"...), number.Int64, 10), "),"...)
		} else {
			text = append(text, "',NULL),"...)
		}
	}
	return command(string(text[:len(text)-1]) + orUpdate)
}

func seconds(d time.Duration) string { return fmt.Sprint(int(d.Seconds())) }

// mysqlSend sends one text, into which the driver has put the arguments.
func mysqlSend(ctx context.Context, conn *sql.Conn, statements []statement) error {
	var texts []string
	var args []any
	var readers []func(row) error
	for _, s := range statements {
		s = withNumbersInline(s)
		texts, args = append(texts, s.text), append(args, s.args...)
		if s.each != nil {
			readers = append(readers, s.each)
		}
	}
	text := strings.Join(texts, ";")
	if len(readers) == 0 {
		_, err := conn.ExecContext(ctx, text, args...)
		return err
	}
	rows, err := conn.QueryContext(ctx, text, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for _, each := range readers {
		for rows.Next() {
			if err := each(rows); err != nil {
				return err
			}
		}
		// This reads past the statements that select nothing, the last ones too.
		if rows.Err() != nil || !rows.NextResultSet() {
			break
		}
	}
	return rows.Err()
}

// withNumbersInline writes out the integers that a statement's arguments start with. A
// commit then has no arguments, which spares the driver a slow search of all its rows.
func withNumbersInline(s statement) statement {
	for ; len(s.args) > 0; s.args = s.args[1:] {
		switch number := s.args[0].(type) {
		case int64, int32, Space:
			s.text = strings.Replace(s.text, "?", fmt.Sprint(number), 1)
		default:
			return s
		}
	}
	return s
}

func mysqlConnector(u *url.URL, logger *slog.Logger) (driver.Connector, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", u.Host, strings.TrimPrefix(u.Path, "/")
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	if config.Addr == "" || config.DBName == "" {
		return nil, errors.New("it must name a host and a database, as in mysql://user:password@host:3306/database")
	}
	config.Timeout = connectTimeout
	config.InterpolateParams, config.MultiStatements = true, true
	// A server can ignore the handshake's character set, and in GBK and its like the driver's escapes do not hold. This sends SET NAMES.
	if err := config.Apply(mysql.Charset("utf8mb4", "utf8mb4_general_ci")); err != nil {
		return nil, err
	}
	config.Logger = slog.NewLogLogger(logger.Handler(), slog.LevelDebug)
	config.Params = map[string]string{
		"sql_mode":                 "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
		"time_zone":                "'+00:00'", // no hour comes twice
		"autocommit":               "1",
		"innodb_lock_wait_timeout": seconds(lockWait),
		// These two catch a node that freezes in the middle of a request or a reply.
		"net_read_timeout":  seconds(lockIdle),
		"net_write_timeout": seconds(lockIdle),
	}
	if err := mysqlTLS(config, u.RawQuery); err != nil {
		return nil, err
	}
	return mysql.NewConnector(config)
}

func mysqlTLS(config *mysql.Config, query string) error {
	settings, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("its settings are not of the form name=value&name=value")
	}
	for name := range settings {
		if !slices.Contains([]string{"tls", "ca", "cert", "key"}, name) {
			return fmt.Errorf("unknown setting %q: there are tls, ca, cert and key", name)
		}
	}
	mode, ca, cert, key := settings.Get("tls"), settings.Get("ca"), settings.Get("cert"), settings.Get("key")
	files := ca+cert+key != ""
	switch {
	case mode == "false" && !files:
		return nil
	case (mode == "" || mode == "preferred") && !files:
		config.TLSConfig = "preferred"
		return nil
	case mode == "" || mode == "true" || mode == "skip-verify" && ca == "":
		config.TLS = &tls.Config{InsecureSkipVerify: mode == "skip-verify"}
	default:
		return errors.New("tls must be true, skip-verify (without ca), or preferred or false (without ca, cert and key)")
	}
	return trust.Files{CA: ca, Cert: cert, Key: key}.AddTo(config.TLS)
}
