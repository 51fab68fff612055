package transfer

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/op"
	store "github.com/reckon/reckon/internal/store/sql"
)

// siftedRows is how many rows a Written is asked about at a time.
const siftedRows = 2000

// Written says of each key, with the field beside it, whether the database has its number from a mirror.
type Written func(ctx context.Context, keys, fields []string) ([]bool, error)

// SQL runs a query, in a transaction that cannot write, and skips the rows that are written.
func SQL(url, query string, written Written) Source {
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
		s := &sieve{in: in, written: written}
		if err := readRows(ctx, rows, s); err != nil {
			return err
		}
		err = s.flush(ctx)
		in.SkipMany(s.skipped, fmt.Sprintf("%d of the rows", s.skipped), "a mirror has written reckon's own totals there")
		return err
	}
}

// A sieve holds rows back until it is known which of them are reckon's own.
type sieve struct {
	in      *Intake
	written Written
	rows    []Row
	skipped int64
}

func (s *sieve) add(ctx context.Context, row Row) error {
	if s.rows = append(s.rows, row); len(s.rows) < siftedRows && len(row.Key)+len(row.Name) <= op.MaxKeyBytes+op.MaxFieldBytes {
		return nil
	}
	return s.flush(ctx)
}

func (s *sieve) flush(ctx context.Context) error {
	keys, fields := make([]string, len(s.rows)), make([]string, len(s.rows))
	for i, row := range s.rows {
		keys[i], fields[i] = string(row.Key), string(row.Name)
	}
	written, err := s.written(ctx, keys, fields)
	for i := 0; i < len(s.rows) && err == nil; i++ {
		if written[i] {
			s.skipped++
		} else {
			err = s.in.Add(s.rows[i])
		}
	}
	s.rows = s.rows[:0]
	return err
}

func readRows(ctx context.Context, rows *sql.Rows, s *sieve) error {
	in := s.in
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
		if err := s.take(ctx, line, key, field, value); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("read the query's rows: %w", err)
	}
	return nil
}

func (s *sieve) take(ctx context.Context, line int64, key, field, value sql.NullString) error {
	in := s.in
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
		return s.add(ctx, NumberRow(line, []byte(key.String), []byte(field.String), number))
	}
	return s.add(ctx, NumberRow(line, []byte(key.String), nil, number))
}
