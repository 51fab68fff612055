package transfer

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	store "github.com/reckon/reckon/internal/store/sql"
)

// SQL runs a query, in a transaction that cannot write.
func SQL(url, query string) Source {
	return func(ctx context.Context, in *Intake) error {
		db, _, err := store.Connect(url, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		defer db.Close()
		tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
		if err != nil {
			return fmt.Errorf("connect to the database: %w", err)
		}
		defer func() { _ = tx.Rollback() }() // it has nothing to keep
		rows, err := tx.QueryContext(ctx, query)
		if err != nil {
			return fmt.Errorf("run the query: %w", err)
		}
		defer rows.Close()
		return readRows(rows, in)
	}
}

func readRows(rows *sql.Rows, in *Intake) error {
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	var key, field, value sql.NullString
	byName := map[string]any{"key": &key, "field": &field, "value": &value}
	var columns []any
	for _, name := range names {
		columns = append(columns, byName[strings.ToLower(name)])
	}
	switch {
	case len(names) < 2 || len(names) > 3:
		return in.bad(0, "the query gives %d columns, but must give key and value, or key, field and value", len(names))
	case !slices.Contains(columns, nil) && slices.Contains(columns, byName["key"]) && slices.Contains(columns, byName["value"]):
	case len(names) == 2:
		columns = []any{&key, &value}
	default:
		columns = []any{&key, &field, &value}
	}

	in.summary.Unit = "row"
	in.RefuseRepeats()
	for line := int64(1); rows.Next(); line++ {
		if err := rows.Scan(columns...); err != nil {
			return in.bad(line, "%v", err)
		}
		if err := takeRow(in, line, key, field, value); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("read the query's rows: %w", err)
	}
	return nil
}

func takeRow(in *Intake, line int64, key, field, value sql.NullString) error {
	// A SUM is a decimal, whose places are all zeros.
	whole, decimals, _ := strings.Cut(value.String, ".")
	number, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case !key.Valid:
		return in.bad(line, "the key is NULL")
	case !value.Valid:
		in.Skip(fmt.Sprintf("%.100q in row %d", key.String, line), "its value is NULL")
		return nil
	case err != nil || strings.Trim(decimals, "0") != "":
		return in.bad(line, "the value of %.100q is %.40q, which is not an integer of 64 bits", key.String, value.String)
	case field.Valid:
		return in.Add(NumberRow(line, []byte(key.String), []byte(field.String), number))
	}
	return in.Add(NumberRow(line, []byte(key.String), nil, number))
}
