//go:build external && linux

package soak

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/harness"
)

// newMirror makes a user's table with a row for each lasting tally, and returns the config that mirrors into it.
func (d *deployment) newMirror() string {
	url, err := d.database.NewDatabase()
	must(d.t, err)
	d.table, err = harness.OpenSQL(url)
	must(d.t, err)
	d.t.Cleanup(func() { d.table.Close() })
	for _, statement := range []string{
		"CREATE TABLE totals (id VARCHAR(64) PRIMARY KEY, total BIGINT NOT NULL DEFAULT 0)",
		"INSERT INTO totals (id) VALUES ('strong:total'), ('eventual:total'), ('buffered:total')",
	} {
		_, err := d.table.ExecContext(d.t.Context(), statement)
		must(d.t, err)
	}
	return fmt.Sprintf(`
[[mirror]]
name = "totals"
prefix = "%s:"
sql = %q
table = "totals"
id_column = "id"
column = "total"
every = "500ms"
`, mirrored, d.linkTo("the mirror's database", d.database.Addr, url))
}

func (d *deployment) row(t *tally) (total int64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	err = d.table.QueryRowContext(ctx, "SELECT total FROM totals WHERE id = '"+strings.TrimPrefix(t.key, mirrored+":")+"'").Scan(&total)
	return total, err
}

// watchRows holds the table to what a process is held to, except that it may lag.
func (d *deployment) watchRows(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		for _, t := range d.lasting {
			// A sight of its own, since the table has acknowledged nothing.
			before := t.look(&d.mirror, op.Dump)
			total, err := d.row(t)
			if err != nil {
				break
			}
			t.mu.Lock()
			before.least = t.shown[before.sight]
			t.mu.Unlock()
			if broken, why := before.judge(total); why != "" {
				d.fail(broken, "the mirror's row for %s is %d, %s", t.key, total, why)
			}
		}
	}
}

// awaitRows returns once the table is exact. The lasting tallies' writes all have ids, so none is in doubt.
func (d *deployment) awaitRows() {
	for _, t := range d.lasting {
		d.await(func() error {
			if total, err := d.row(t); total != t.owed() {
				return fmt.Errorf("the mirror's row for %s is %d (error: %v), and not %d", t.key, total, err, t.owed()) //nolint:errorlint // it may be nil
			}
			return nil
		})
	}
}
