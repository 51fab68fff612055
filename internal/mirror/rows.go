package mirror

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"github.com/reckon/reckon/internal/config"
)

// Rows streams the counts in a mirror's table, for an import, and changes nothing.
// It leaves out NULLs, and skips the rows that the mirror has written, whose
// counts are reckon's own. field is nil unless the mirror has one.
func Rows(ctx context.Context, m *config.Mirror, each func(key, field []byte, value int64) error) (skipped int64, err error) {
	if m.Visitors {
		return 0, errors.New("the mirror is of visitors, and a number cannot be imported as those")
	}
	d, err := openDatabase(m, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	defer d.pool.Close()
	t, err := d.inspect(ctx)
	if err != nil {
		return 0, err
	}
	for condition, args := t.id+" IS NOT NULL", []any(nil); ; {
		var ids []string
		var counts []sql.NullString
		err := d.selectRows(ctx, t, fmt.Sprintf("%s ORDER BY %s LIMIT %d", condition, t.id, maxMessageTotals), args, func(id string, count sql.NullString) {
			ids, counts = append(ids, id), append(counts, count)
		})
		if err != nil || len(ids) == 0 {
			return skipped, err
		}
		// The records are read second, so they show every write that the rows did.
		written, err := d.records(ctx, d.session, ids)
		if err != nil && !isMissingTable(err) {
			return skipped, err
		}
		for i, id := range ids {
			if written[id] != nil {
				skipped++
			} else if err := yieldRow(m, id, counts[i], each); err != nil {
				return skipped, err
			}
		}
		condition, args = d.idAfter(t, ids[len(ids)-1])
	}
}

func yieldRow(m *config.Mirror, id string, count sql.NullString, each func(key, field []byte, value int64) error) error {
	if !count.Valid || id == "" {
		return nil
	}
	value, err := parseCount(count)
	if err != nil {
		return fmt.Errorf("id %q: %w", id, err)
	}
	var field []byte
	if m.Field != "" {
		field = []byte(m.Field)
	}
	return each([]byte(m.Prefix+id), field, value)
}
