package main

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/test/harness"
)

func mirroring() []line {
	const peer = "against one UPDATE a row, ten a transaction"
	return []line{
		{"mirror of 1M changed rows, MariaDB", atLeast(10), withArticles(mariaDB, (*articles).raceSync).remarking(peer)},
		{"mirror of 1M changed rows, PostgreSQL", atLeast(10), withArticles(postgres, (*articles).raceSync).remarking(peer)},
		{"durable INCR, Zipf, beside an idle mirror", atLeast(0.9), withArticles(mariaDB, (*articles).raceIdle)},
	}
}

// articles is a database with two like tables: mirrored for reckon, and updated for its peer.
type articles struct {
	lab      *lab
	db       *sql.DB
	url      string
	postgres bool
	rows     int
}

func withArticles(d database, measure func(*articles) (comparison, error)) measurement {
	return func(l *lab) (_ comparison, err error) {
		if err := l.backEnd.use(d); err != nil {
			return comparison{}, err
		}
		defer l.backEnd.stop()
		a := &articles{lab: l, postgres: d == postgres}
		if a.url, err = l.backEnd.database.NewDatabase(); err != nil {
			return comparison{}, err
		}
		if a.db, err = harness.OpenSQL(a.url); err != nil {
			return comparison{}, err
		}
		defer a.db.Close()
		for _, table := range []string{"mirrored", "updated"} {
			if _, err := a.db.Exec("CREATE TABLE " + table + " (id BIGINT PRIMARY KEY, views BIGINT NOT NULL DEFAULT 0)"); err != nil {
				return comparison{}, err
			}
		}
		return measure(a)
	}
}

// mirrored returns a dataset like data, with a mirror of a prefix after its rule.
func (a *articles) mirrored(data *dataset, prefix, every string) *dataset {
	with := *data
	with.rule += fmt.Sprintf("\n[[mirror]]\nname = 'views'\nprefix = %q\nsql = %q\nevery = %q\n"+
		"table = 'mirrored'\nid_column = 'id'\ncolumn = 'views'", prefix, a.url, every)
	return &with
}

func (a *articles) raceIdle() (comparison, error) {
	return raceVariant(a.mirrored(counters, "article:", "5s"), counters, "reckon without it")(a.lab)
}

func (a *articles) raceSync() (comparison, error) {
	// With an hour between syncs, each starts only when the run says so.
	data := countersNamed("article:{n}", keyShare(10, 1))
	ours := setup{reckon, durable, a.mirrored(data, "article:", "1h")}
	a.rows = data.size(a.lab.keys).keys
	if err := a.fill(); err != nil {
		return comparison{}, err
	}
	defer a.lab.discard(ours)
	s, err := a.lab.server(ours)
	if err != nil {
		return comparison{}, err
	}
	if err := s.awake(func() error { _, err := a.awaitSync(); return err }); err != nil {
		return comparison{}, err
	}
	round, next := 0, 0
	return compare(opsPerSecond, a.lab.runs, []contender{
		s.contender(func() (sample, error) { round++; return a.sync(s, round) }),
		{name: "UPDATEs", run: func() (sample, error) { return a.updateRowByRow(&next) }},
	})
}

func (a *articles) fill() error {
	ids := fmt.Sprint("SELECT seq FROM seq_0_to_", a.rows-1)
	if a.postgres {
		ids = fmt.Sprintf("SELECT generate_series(0, %d)", a.rows-1)
	}
	var filling errgroup.Group
	for _, table := range []string{"mirrored", "updated"} {
		filling.Go(func() error {
			_, err := a.db.Exec("INSERT INTO " + table + " (id) " + ids)
			return err
		})
	}
	return filling.Wait()
}

// sync changes every key, and times the sync that follows.
func (a *articles) sync(s *server, round int) (sample, error) {
	s.loaded = false
	if err := s.preload(); err != nil {
		return sample{}, err
	}
	var took time.Duration
	cpu, err := timed(s.PID(), func() (err error) {
		if _, err = a.db.Exec("UPDATE reckon_mirrors SET synced_at = 0"); err == nil {
			took, err = a.awaitSync()
		}
		return err
	})
	if err != nil {
		return sample{}, err
	}
	var right int
	if err := a.db.QueryRow(fmt.Sprint("SELECT COUNT(*) FROM mirrored WHERE views = ", round)).Scan(&right); err != nil || right != a.rows {
		return sample{}, errors.Join(fmt.Errorf("%d of %d rows are right", right, a.rows), err)
	}
	return sample{value: float64(a.rows) / took.Seconds(), cpuPerOp: cpu / time.Duration(a.rows)}, nil
}

// awaitSync returns how long a sync has taken, which on ending stores when it began.
func (a *articles) awaitSync() (time.Duration, error) {
	const limit = 10 * time.Minute
	var err error
	for started := time.Now(); time.Since(started) < limit && a.lab.sleep(10*time.Millisecond) == nil; {
		var began int64
		// Until the first sync there is no such table.
		if err = a.db.QueryRow("SELECT synced_at FROM reckon_mirrors").Scan(&began); began != 0 {
			return time.Since(time.UnixMilli(began)), nil
		}
	}
	return 0, errors.Join(fmt.Errorf("no sync has ended in %s", limit), err)
}

// updateRowByRow goes on through the rows from next, for the length of a run.
func (a *articles) updateRowByRow(next *int) (sample, error) {
	const perTransaction = 10
	text := "UPDATE updated SET views = ? WHERE id = ?"
	if a.postgres {
		text = "UPDATE updated SET views = $1 WHERE id = $2"
	}
	update, err := a.db.Prepare(text)
	if err != nil {
		return sample{}, err
	}
	defer update.Close()
	first, started := *next, time.Now()
	for time.Since(started) < a.lab.runLength {
		tx, err := a.db.BeginTx(a.lab.ctx, nil)
		if err != nil {
			return sample{}, err
		}
		statement := tx.Stmt(update)
		for i := 0; i < perTransaction && err == nil; i++ {
			*next++
			_, err = statement.Exec(*next, *next%a.rows)
		}
		if err := errors.Join(err, tx.Commit()); err != nil {
			return sample{}, err
		}
	}
	return sample{value: float64(*next-first) / time.Since(started).Seconds()}, nil
}
