package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/reckon/reckon/internal/config"
)

// Written knows, without a config, which numbers any mirror has written to a
// database. To import one of those from there would count it twice.
type Written struct {
	db      *database
	mirrors []registered
}

type registered struct {
	mirror        int64
	prefix, field string
}

// OpenWritten changes nothing in the database.
func OpenWritten(ctx context.Context, url string) (*Written, error) {
	d, err := openDatabase(&config.Mirror{SQL: url}, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	w := &Written{db: d}
	// To an account with rights on single tables, MySQL denies even one that is not there.
	var c column
	if err = d.query(ctx, d.describe, list("", "reckon_mirrors"), list(&c.name, &c.kind, &c.unique, &c.stamped), nil); err == nil && c.name != "" {
		var r registered
		err = d.query(ctx, "SELECT mirror, prefix, field FROM reckon_mirrors WHERE prefix IS NOT NULL", nil,
			list(&r.mirror, &r.prefix, &r.field), func() { w.mirrors = append(w.mirrors, r) })
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("look for mirrors in the database: %w", err)
	}
	return w, nil
}

// Close ends its connections.
func (w *Written) Close() { w.db.pool.Close() }

// Has says of each key, with the field beside it, whether a mirror has written its row.
// Asked after the rows have been read, it knows of every write that they show.
func (w *Written) Has(ctx context.Context, keys, fields []string) ([]bool, error) {
	written := make([]bool, len(keys))
	for _, r := range w.mirrors {
		var ids []string
		var places []int
		for i, key := range keys {
			if id, covered := strings.CutPrefix(key, r.prefix); covered && fields[i] == r.field {
				ids, places = append(ids, id), append(places, i)
			}
		}
		w.db.mirror = r.mirror
		records, err := w.db.records(ctx, w.db.session, ids)
		if err != nil {
			return nil, fmt.Errorf("look for rows that a mirror has written: %w", err)
		}
		for i, id := range ids {
			written[places[i]] = written[places[i]] || records[id] != nil
		}
	}
	return written, nil
}
