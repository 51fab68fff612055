package sql

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	// ErrUnknown marks the failure of a Commit that may have happened all the same.
	ErrUnknown = errors.New("the database did not say whether it has committed")
	// errReadOnly ends its connection, so that the next one can find the address moved to a new primary.
	errReadOnly = errors.New("the server is read-only, as a replica is, and reckon needs the primary")
	// ErrOtherRules is for callers that find a Head's or the Instance's rules not to be theirs.
	ErrOtherRules = errors.New("the cluster's rules have been changed: restart this node with the new ones")
)

// passingCodes are MySQL's error numbers and PostgreSQL's SQLSTATEs.
var passingCodes = []string{
	"1213", "40P01", // deadlock
	"1205", "55P03", // lock wait timeout
	"1020", "40001", // serialization failure
	"4031", "25P03", "57P05", // the session was idle for too long
	"1053", "1927", "57P01", "57P02", // the session was ended by a shutdown or an operator
}

// Retryable reports whether a transaction left no trace and may well succeed if it is run again at
// once: after a deadlock, a lock wait timeout, a serialization failure or the death of its connection.
func Retryable(err error) bool {
	if errors.Is(err, ErrUnknown) {
		return false
	}
	if code, ok := serverCode(err); ok {
		return slices.Contains(passingCodes, code)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op != "dial"
	}
	return slices.ContainsFunc(
		[]error{driver.ErrBadConn, mysql.ErrInvalidConn, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF, errReadOnly},
		func(dead error) bool { return errors.Is(err, dead) })
}

// NotNew reports whether a transaction failed because a cell that it took for new was there.
func NotNew(err error) bool {
	code, _ := serverCode(err)
	return code == "1062" || code == "23505"
}

// serverCode returns the code of an error that the server has sent.
func serverCode(err error) (code string, ok bool) {
	if sent, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return strconv.Itoa(int(sent.Number)), true
	}
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code, true
	}
	return "", false
}
