//go:build external

package sql_test

import (
	stdsql "database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/test/harness"
)

const (
	partitions = 2
	patience   = time.Minute
)

// A product is a kind of server, with one that the tests share.
type product struct {
	name  string
	start func(string, ...string) (*harness.Database, error)

	once   sync.Once
	dir    string
	shared *harness.Database
	err    error
}

var products = append([]*product{
	{name: "MariaDB", start: harness.StartMariaDB},
	{name: "PostgreSQL", start: harness.StartPostgres},
}, slowProducts...)

func TestMain(m *testing.M) {
	m.Run()
	for _, p := range products {
		if p.shared != nil {
			p.shared.Kill()
		}
		if err := os.RemoveAll(p.dir); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// A fixture is an empty database.
type fixture struct {
	testing.TB
	server *harness.Database
	url    string
}

func (p *product) fixture(tb testing.TB) fixture {
	p.once.Do(func() {
		if p.dir, p.err = os.MkdirTemp("", "reckon-sql-"); p.err == nil {
			p.shared, p.err = p.start(p.dir)
		}
	})
	check(tb, p.err)
	return fixtureOn(tb, p.shared)
}

func fixtureOn(tb testing.TB, server *harness.Database) fixture {
	url, err := server.NewDatabase()
	check(tb, err)
	return fixture{TB: tb, server: server, url: url}
}

func eachProduct(t *testing.T, test func(*testing.T, *product)) {
	t.Parallel()
	for _, p := range products {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

func onEach(t *testing.T, test func(fixture)) {
	eachProduct(t, func(t *testing.T, p *product) { test(p.fixture(t)) })
}

func (f fixture) isPostgres() bool { return f.server.Scheme == "postgres" }

// pick chooses between a text for MySQL and MariaDB, and one for PostgreSQL.
func (f fixture) pick(mysql, postgres string) string {
	if f.isPostgres() {
		return postgres
	}
	return mysql
}

// with returns the same database under a changed URL.
func (f fixture) with(change func(*url.URL)) fixture {
	u, err := url.Parse(f.url)
	check(f, err)
	change(u)
	f.url = u.String()
	return f
}

func (f fixture) via(addr string) fixture { return f.with(func(u *url.URL) { u.Host = addr }) }

// counterIn takes cells of the family c for counters, in decimal.
func counterIn(c cell.Cell) (int64, bool) {
	value, err := strconv.ParseInt(string(c.Value), 10, 64)
	return value, c.Name[0] == 'c' && err == nil
}

func (f fixture) tryOpen() (*sql.DB, error) {
	db, err := sql.Open(f.Context(), sql.Options{URL: f.url, Counter: counterIn})
	if err == nil {
		f.Cleanup(func() { _ = db.Close() }) // fails if the test has broken its connections
	}
	return db, err
}

func (f fixture) openAsIs() *sql.DB {
	f.Helper()
	db, err := f.tryOpen()
	check(f, err)
	return db
}

// open also creates the heads.
func (f fixture) open() *sql.DB {
	f.Helper()
	db := f.openAsIs()
	check(f, db.SetInstance(f.Context(), sql.Instance{ID: "test", Partitions: partitions}))
	return db
}

// plain is an operator's client.
func (f fixture) plain() *stdsql.DB {
	db, err := harness.OpenSQL(f.url)
	check(f, err)
	f.Cleanup(func() { db.Close() })
	return db
}

func (f fixture) exec(statements ...string) {
	f.Helper()
	db := f.plain()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		check(f, err)
	}
}

func (f fixture) lock(db *sql.DB, space sql.Space) *sql.Tx {
	f.Helper()
	tx, err := db.Lock(f.Context(), space)
	check(f, err)
	f.Cleanup(tx.Rollback)
	return tx
}

func (f fixture) store(db *sql.DB, space sql.Space, cells cell.Sorted) {
	f.Helper()
	tx := f.lock(db, space)
	check(f, tx.Write(f.Context(), cells))
	check(f, tx.Commit(f.Context(), after(tx.Head)))
}

// wantValue checks the cell ca.
func (f fixture) wantValue(db *sql.DB, space sql.Space, want string) {
	f.Helper()
	_, answer, err := db.Read(f.Context(), space, names("ca"))
	check(f, err)
	if got := string(answer.Values[0]); got != want {
		f.Fatalf("ca is %q, want %q", got, want)
	}
}

// increment adds one to two cells, and records the commit. Both cells, the
// head's offset and the last recorded sequence thus always agree.
func (f fixture) increment(db *sql.DB) error {
	ctx := f.Context()
	tx, err := db.Lock(ctx, sql.Strong)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	found, err := tx.Read(ctx, names("ca"))
	if err != nil {
		return err
	}
	count, _ := strconv.Atoi(string(found.Values[0]))
	value, next := strconv.Itoa(count+1), after(tx.Head)
	err = tx.Write(ctx, cells("ca", value, "cz", value))
	tx.Record(next.Position.Offset, next.Commit)
	return errors.Join(err, tx.Commit(ctx, next))
}

func after(head sql.Head) sql.Head {
	head.Position.Offset++
	head.Commit-- // so that its high bit is set
	return head
}

func cells(namesAndValues ...string) cell.Sorted {
	var list cell.List
	for i := 0; i < len(namesAndValues); i += 2 {
		list = list.Append([]byte(namesAndValues[i]), []byte(namesAndValues[i+1]))
	}
	return cell.Sort(list)
}

func names(texts ...string) (query cell.Query) {
	for _, text := range texts {
		query.Names = append(query.Names, []byte(text))
	}
	return query
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// inBackground starts work, and returns how to wait for its error.
func inBackground(work func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return func() error { return <-done }
}

// together runs n calls at once.
func together(n int, work func(i int) error) (wait func() error) {
	var waits []func() error
	for i := range n {
		waits = append(waits, inBackground(func() error { return work(i) }))
	}
	return func() (err error) {
		for _, wait := range waits {
			err = errors.Join(err, wait())
		}
		return err
	}
}
