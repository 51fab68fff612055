package mirror

import (
	"fmt"
	"strings"

	store "github.com/reckon/reckon/internal/store/sql"
)

// mysqlDialect serves MariaDB too.
var mysqlDialect = &dialect{
	identifierQuote: "`",
	types:           strings.NewReplacer("{id}", "VARBINARY(512)", "{blob}", "MEDIUMBLOB"),
	tableOptions:    " ENGINE = InnoDB",
	now:             "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
	settings:        fmt.Sprintf("SET SESSION innodb_lock_wait_timeout = 1, time_zone = DEFAULT, wait_timeout = %.0f", serverIdle.Seconds()),
	describe: `SET @reckon_schema = COALESCE(NULLIF(?, ''), DATABASE()), @reckon_table = ?;
		SELECT column_name, data_type, column_name IN (
			SELECT MAX(column_name) FROM information_schema.statistics
			WHERE table_schema = @reckon_schema AND table_name = @reckon_table AND non_unique = 0
			GROUP BY index_name HAVING COUNT(*) = 1 AND MAX(column_name) IS NOT NULL
		), LOWER(extra) LIKE '%on update%'
		FROM information_schema.columns WHERE table_schema = @reckon_schema AND table_name = @reckon_table`,
	asText:    "%s",
	forUpdate: " FOR UPDATE",

	ownIDIn: func(ids []string) (string, []any) {
		args := make([]any, len(ids))
		for i, id := range ids {
			args[i] = []byte(id)
		}
		return "id IN (" + store.Repeat("?", len(ids)) + ")", args
	},
	idIn: mysqlIDIn,
	idAfter: func(t *table, id string) (string, []any) {
		literal, args := mysqlID(t, id, nil)
		return t.id + " > " + literal, args
	},
	update:   mysqlUpdate,
	orUpdate: store.MySQLOrUpdate,
	putRecords: func(mirror, version int64, totals []total) (string, []any) {
		args := make([]any, 0, 2*len(totals))
		for _, t := range totals {
			args = append(args, []byte(t.ID), t.Value)
		}
		return "VALUES " + store.Repeat(fmt.Sprintf("(%d,%d,?,?)", mirror, version), len(totals)), args
	},
}

// mysqlID writes a number as one. As text it would be compared as a float, and large ids would merge.
func mysqlID(t *table, id string, args []any) (literal string, moreArgs []any) {
	if t.numbered && integer.MatchString(id) {
		return id, args
	}
	return "?", append(args, id)
}

func mysqlIDIn(t *table, ids []string) (condition string, args []any) {
	literals := make([]string, len(ids))
	for i, id := range ids {
		literals[i], args = mysqlID(t, id, args)
	}
	return t.id + " IN (" + strings.Join(literals, ",") + ")", args
}

func mysqlUpdate(t *table, totals []total) (text string, args []any) {
	var b strings.Builder
	fmt.Fprintf(&b, "UPDATE %s SET %s = CASE %s", t.name, t.column, t.id)
	for _, total := range totals {
		var literal string
		literal, args = mysqlID(t, total.ID, args)
		fmt.Fprintf(&b, " WHEN %s THEN %d", literal, total.Value)
	}
	b.WriteString(" END")
	for _, column := range t.stamped {
		fmt.Fprintf(&b, ", %s = %[1]s", column)
	}
	condition, ids := mysqlIDIn(t, idsOf(totals))
	return b.String() + " WHERE " + condition, append(args, ids...)
}
