package mirror

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// A dialect is all that differs between servers.
type dialect struct {
	identifierQuote string
	// types and tableOptions complete the definitions of ownTables.
	types        *strings.Replacer
	tableOptions string
	// now is the server's clock in Unix milliseconds.
	now string
	// settings start a transaction. They limit its wait for a lock to a second,
	// and give the user's triggers the server's own settings back.
	settings string

	// describe takes a schema, which may be empty, and a table. It selects each column's name and
	// type, whether it is unique by itself, and whether the server sets it at every UPDATE.
	describe string
	// asText formats a column so that it is selected as text, and forUpdate locks what is selected.
	asText, forUpdate string

	// ownIDIn and idIn give the condition that a row, of ours or of the user's, has one of the ids.
	ownIDIn func(ids []string) (condition string, args []any)
	idIn    func(t *table, ids []string) (condition string, args []any)
	// idAfter gives the condition that a row of the user's comes after an id.
	idAfter func(t *table, id string) (condition string, args []any)
	// update sets the column in the user's rows.
	update func(t *table, totals []total) (text string, args []any)
	// orUpdate turns an INSERT into an upsert of the columns.
	orUpdate func(key string, columns ...string) string
	// putRecords inserts rows of reckon_mirror_rows.
	putRecords func(mirror, version int64, totals []total) (text string, args []any)
}

// quote makes an identifier of any text.
func (d *dialect) quote(name string) string {
	q := d.identifierQuote
	return q + strings.ReplaceAll(name, q, q+q) + q
}

// hasCode reports whether a server has sent an error with one of MySQL's numbers, or a SQLSTATE that starts as one of the states.
func hasCode(err error, numbers []uint16, states ...string) bool {
	var state string
	if sent, ok := errors.AsType[*mysql.MySQLError](err); ok {
		if state = string(sent.SQLState[:]); slices.Contains(numbers, sent.Number) {
			return true
		}
	} else if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		state = sent.Code
	}
	return slices.ContainsFunc(states, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}

func isMissingTable(err error) bool { return hasCode(err, []uint16{1146}, "42P01") }

func isLockTimeout(err error) bool { return hasCode(err, []uint16{1205}, "55P03") }

// isAboutARow reports whether other rows could still be written: after a bad
// value, a broken constraint, a trigger's objection, or text that the column's character set lacks.
func isAboutARow(err error) bool {
	return hasCode(err, []uint16{1267, 1270, 1271, 1300, 1366, 1644, 3819, 3854, 3988}, "22", "23", "P0")
}
