package sql

import (
	"strconv"
	"strings"
)

// These build the text of statements, here and for the mirrors.

// Repeat returns an item one or more times, with commas between.
func Repeat(item string, count int) string { return strings.Repeat(","+item, count)[1:] }

// Numbered turns each ? into $1, $2 and so on.
func Numbered(text string) string {
	parts := strings.Split(text, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// MySQLOrUpdate turns an INSERT into an upsert of the columns, in the form that MariaDB takes too.
func MySQLOrUpdate(_ string, columns ...string) string {
	return " ON DUPLICATE KEY UPDATE " + assignments("COLUMN = VALUES(COLUMN)", columns)
}

// PostgresOrUpdate turns an INSERT into an upsert of the columns.
func PostgresOrUpdate(key string, columns ...string) string {
	return " ON CONFLICT (" + key + ") DO UPDATE SET " + assignments("COLUMN = excluded.COLUMN", columns)
}

func assignments(format string, columns []string) string {
	each := make([]string, len(columns))
	for i, column := range columns {
		each[i] = strings.ReplaceAll(format, "COLUMN", column)
	}
	return strings.Join(each, ", ")
}
