package mirror

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A table is the user's, as it was when last inspected. Its names are quoted.
type table struct {
	name, id, column string
	idType           string
	numbered, binary bool
	// stamped are the columns that the server sets at each UPDATE, unless they are assigned.
	stamped []string
}

// ErrMisfit means that the table or a column that a mirror names is not there, or will not do.
var ErrMisfit = errors.New("the table does not fit")

func misfitf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMisfit, fmt.Sprintf(format, args...))
}

var (
	exactNumbers = []string{"tinyint", "smallint", "mediumint", "int", "integer", "bigint", "decimal", "numeric"}
	// integer matches the one way in which a server prints each.
	integer = regexp.MustCompile(`^(0|-?[1-9][0-9]*)$`)
)

type column struct {
	name, kind      string
	unique, stamped bool
}

func (d *database) inspect(ctx context.Context) (*table, error) {
	schema, name, qualified := strings.Cut(d.config.Table, ".")
	t := &table{name: d.quote(schema) + "." + d.quote(name)}
	if !qualified {
		schema, name, t.name = "", schema, d.quote(schema)
	}
	var c column
	var columns []column
	var names []string
	err := d.query(ctx, d.describe, list(schema, name), list(&c.name, &c.kind, &c.unique, &c.stamped), func() {
		if columns, names = append(columns, c), append(names, c.name); c.stamped {
			t.stamped = append(t.stamped, d.quote(c.name))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the database: %w", err)
	}
	if columns == nil {
		return nil, misfitf("there is no table %q, or the account may not see it", d.config.Table)
	}
	for _, wanted := range []string{d.config.IDColumn, d.config.Column} {
		if !slices.Contains(names, wanted) {
			return nil, misfitf("%q has no column %q, only %s", d.config.Table, wanted, strings.Join(names, ", "))
		}
	}
	id, count := columns[slices.Index(names, d.config.IDColumn)], columns[slices.Index(names, d.config.Column)]
	switch {
	case !id.unique:
		return nil, misfitf("id_column %q is not a primary key or a unique index by itself", id.name)
	case !slices.Contains(exactNumbers, count.kind):
		return nil, misfitf("column %q is of type %s, and must be an integer or a decimal", count.name, count.kind)
	}
	t.id, t.column, t.idType = t.name+"."+d.quote(id.name), d.quote(count.name), id.kind
	t.numbered, t.binary = slices.Contains(exactNumbers, id.kind), strings.HasSuffix(id.kind, "binary")
	return t, nil
}

// couldHave keeps from the server the ids that it would refuse or, as with 7abc, take for another.
func (t *table) couldHave(id string) bool {
	if t.numbered {
		return integer.MatchString(id)
	}
	return t.binary || utf8.ValidString(id) && !strings.Contains(id, "\x00")
}

// selectRows calls each with the id and the count of every row that meets a condition.
func (s session) selectRows(ctx context.Context, t *table, condition string, args []any, each func(id string, count sql.NullString)) error {
	var id string
	var count sql.NullString
	text := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s", fmt.Sprintf(s.asText, t.id), fmt.Sprintf(s.asText, t.column), t.name, condition)
	return s.query(ctx, text, args, list(&id, &count), func() { each(id, count) })
}

// findRows returns the counts of the rows that the table takes to have the ids, by their own ids.
func (s session) findRows(ctx context.Context, t *table, ids []string, locking string) (map[string]sql.NullString, error) {
	found := make(map[string]sql.NullString, len(ids))
	return found, inPieces(ids, func(ids []string) error {
		condition, args := s.idIn(t, ids)
		return s.selectRows(ctx, t, condition+locking, args, func(id string, count sql.NullString) { found[id] = count })
	})
}

// parseCount reads a row's count. NULL is 0.
func parseCount(count sql.NullString) (int64, error) {
	if !count.Valid {
		return 0, nil
	}
	whole, fraction, _ := strings.Cut(count.String, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || strings.Trim(fraction, "0") != "" {
		return 0, fmt.Errorf("the row has %s, which is not a 64-bit integer", count.String)
	}
	return n, nil
}
