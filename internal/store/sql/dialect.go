package sql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
)

const (
	connectTimeout = 10 * time.Second
	// lockWait is how long the server lets a statement wait for a row.
	lockWait = 30 * time.Second
)

// A dialect is all that differs between servers.
type dialect struct {
	// name is also that of the schema's directory.
	name goose.Dialect
	// send runs statements in one round trip, up to the first that fails.
	send func(context.Context, *sql.Conn, []statement) error
	// begin starts a transaction.
	begin func(isolation, access string) []statement
	// limitIdle has the server end the session, and so its locks, if it hears nothing
	// for that long. It holds until the transaction has ended and unlimitIdle has run.
	limitIdle   func(time.Duration) statement
	unlimitIdle []statement
	// now is the server's clock in Unix milliseconds.
	now string
	// readOnly is true on a replica, and on a primary that has stepped down.
	readOnly string
	// maxRequest is the most bytes that the server takes in one round trip.
	maxRequest string
	// cells is the table of cells, to be read by its primary key.
	cells string
	// nameIn is the condition that a cell has one of the names.
	nameIn func(names [][]byte) (condition string, args []any)
	// orUpdate turns an INSERT into an upsert of the columns.
	orUpdate func(key string, columns ...string) string
	write    func(Space, piece) []statement
	// tryLock selects whether it got the advisory lock of some number. Closing the connection releases it.
	tryLock string
	// settings selects the names and values of the server's settings.
	settings string
}

// A statement is SQL with a ? for each argument.
type statement struct {
	text string
	args []any
	// each is called for each row. It is set exactly if the statement selects.
	each func(row) error
}

type row interface{ Scan(into ...any) error }

func command(text string, args ...any) statement { return statement{text: text, args: args} }

func (s statement) forEach(each func(row) error) statement {
	s.each = each
	return s
}

// into stores the statement's row, if it selects one.
func (s statement) into(columns ...any) statement {
	return s.forEach(func(r row) error { return r.Scan(columns...) })
}

// blob keeps nil from being sent as NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// parseURL quotes nothing in its errors that could be part of a password.
func parseURL(text string, logger *slog.Logger) (*dialect, driver.Connector, error) {
	u, err := url.Parse(text)
	// An @ after the host means that a password's / or ? was taken for the host's end.
	if err != nil || u.Opaque != "" || strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, nil, errors.New("want SCHEME://user:password@host:port/database, with special characters percent-encoded")
	}
	switch u.Scheme {
	case "mysql", "mariadb":
		connector, err := mysqlConnector(u, logger)
		return mysqlDialect, connector, err
	case "postgres", "postgresql":
		connector, err := postgresConnector(text)
		return postgresDialect, connector, err
	}
	return nil, nil, errors.New("it must start with mysql://, mariadb:// or postgres://")
}
