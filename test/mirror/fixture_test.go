//go:build external

package mirror

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

// A product is a database server that the tests share, started on first use.
type product struct {
	name   string
	start  func(string, ...string) (*harness.Database, error)
	once   sync.Once
	server *harness.Database
	err    error
}

var (
	mariaDB  = &product{name: "MariaDB", start: harness.StartMariaDB}
	postgres = &product{name: "PostgreSQL", start: harness.StartPostgres}
	scratch  string
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "mirror"); err != nil {
		panic(err)
	}
	m.Run()
	for _, p := range products {
		if p.server != nil {
			p.server.Kill()
		}
	}
	os.RemoveAll(scratch)
}

func (p *product) running(t *testing.T) *harness.Database {
	p.once.Do(func() { p.server, p.err = p.start(filepath.Join(scratch, p.name)) })
	check(t, p.err)
	return p.server
}

func onEachDatabase(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for _, p := range products {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, p.running(t)))
		})
	}
}

func onOneDatabase(t *testing.T) *site {
	t.Parallel()
	return newSite(t, mariaDB.running(t))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a user's database, with the table articles, and the reckon that mirrors into it.
type site struct {
	t        *testing.T
	url      string
	postgres bool
	db       *sql.DB
	config   string
	server   *harness.Server
}

func newSite(t *testing.T, server *harness.Database) *site {
	url, err := server.NewDatabase()
	check(t, err)
	s := &site{t: t, url: url, postgres: server.Scheme == "postgres"}
	s.db, err = harness.OpenSQL(url)
	check(t, err)
	t.Cleanup(func() { s.db.Close() })
	s.sql("CREATE TABLE articles (id BIGINT PRIMARY KEY, views INT NOT NULL DEFAULT 0)")
	s.config = s.mirror()
	return s
}

// mirror returns a section for the keys a:ID, in which the given lines take the place of those with their names.
func (s *site) mirror(lines ...string) string {
	given := "\n" + strings.Join(lines, "\n")
	for _, line := range []string{
		`name = "views"`, `prefix = "a:"`, fmt.Sprintf("sql = %q", s.url),
		`table = "articles"`, `id_column = "id"`, `column = "views"`, `every = "100ms"`,
	} {
		if name, _, _ := strings.Cut(line, "="); !strings.Contains(given, "\n"+name) {
			lines = append(lines, line)
		}
	}
	return "[[mirror]]\n" + strings.Join(lines, "\n") + "\n"
}

func (s *site) either(mysql, postgres string) string {
	if s.postgres {
		return postgres
	}
	return mysql
}

func (s *site) sql(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		_, err := s.db.Exec(statement)
		check(s.t, err)
	}
}

// articles inserts the rows from 1 up.
func (s *site) articles(count int) {
	rows := make([]string, count)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d)", i+1)
	}
	s.sql("INSERT INTO articles (id) VALUES " + strings.Join(rows, ","))
}

// start replaces the server by one with no data.
func (s *site) start() {
	if s.server != nil {
		s.server.Kill()
	}
	s.server = harness.Reckon(s.t, harness.Options{Config: s.config})
}

// restart is kill -9, and a start on the same data with the present config.
func (s *site) restart() {
	s.server.Options.Config = s.config
	check(s.t, s.server.Restart())
}

// do sends commands to the server, and returns the last one's reply.
func (s *site) do(commands ...string) string {
	s.t.Helper()
	client := redis.NewClient(&redis.Options{Addr: s.server.RESP, MaxRetries: -1, ReadTimeout: patience})
	defer client.Close()
	pipeline := client.Pipeline()
	var last *redis.Cmd
	for _, command := range commands {
		var words []any
		for word := range strings.SplitSeq(command, " ") {
			words = append(words, word)
		}
		last = pipeline.Do(s.t.Context(), words...)
	}
	_, err := pipeline.Exec(s.t.Context())
	check(s.t, err)
	return fmt.Sprint(last.Val())
}

func (s *site) file(name, text string) string {
	path := filepath.Join(s.t.TempDir(), name)
	check(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// try runs a reckon command that is given the server and the config.
func (s *site) try(args ...string) (string, error) {
	cmd, err := harness.Command(args...)
	check(s.t, err)
	if cmd.Env = append(cmd.Env, "RECKON_CONFIG="+s.file("reckon.toml", s.config)); s.server != nil {
		cmd.Env = append(cmd.Env, "RECKON_SERVER="+s.server.URL())
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *site) run(args ...string) string {
	s.t.Helper()
	out, err := s.try(args...)
	if err != nil {
		s.t.Fatalf("reckon %v: %v\n%s", args, err, out)
	}
	return out
}

// consumer starts reckon sync.
func (s *site) consumer() *harness.Process {
	cmd, err := harness.Command("sync", "--config", s.file("reckon.toml", s.config))
	check(s.t, err)
	p, err := harness.StartProcess(cmd)
	check(s.t, err)
	s.t.Cleanup(func() {
		if p.Kill(); s.t.Failed() {
			s.t.Logf("a consumer's log:\n%s", p.Log())
		}
	})
	_, err = p.Await(regexp.MustCompile("msg=ready"))
	check(s.t, err)
	return p
}

// query returns the first column of each row, with spaces between.
func (s *site) query(query string) string {
	rows, err := s.db.Query(query)
	if err != nil {
		return err.Error()
	}
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value sql.NullString
		check(s.t, rows.Scan(&value))
		values = append(values, value.String)
	}
	return strings.Join(values, " ")
}

const (
	patience = 60 * time.Second
	allViews = "SELECT views FROM articles ORDER BY id"
)

// await waits until what look returns matches a pattern from end to end.
func (s *site) await(pattern string, look func() string) {
	s.t.Helper()
	want := regexp.MustCompile("(?s)^(" + pattern + ")$")
	for started := time.Now(); ; time.Sleep(min(20*time.Millisecond+time.Since(started)/10, time.Second)) {
		got := look()
		if want.MatchString(got) {
			return
		}
		if time.Since(started) > patience {
			s.t.Fatalf("got %.2000q, want %.2000q", got, pattern)
		}
	}
}

func (s *site) awaitQuery(query, want string) {
	s.t.Helper()
	s.await(want, func() string { return s.query(query) })
}

func (s *site) awaitViews(want string) {
	s.t.Helper()
	s.awaitQuery(allViews, want)
}

// awaitProblems waits for the mirror's unwritten rows, as ID=REASON.
func (s *site) awaitProblems(want string) {
	s.t.Helper()
	id := s.either("id", "encode(id, 'escape')")
	s.awaitQuery("SELECT CONCAT("+id+", '=', reason) FROM reckon_mirror_problems ORDER BY id", want)
}

func (s *site) awaitStatus(pattern string) {
	s.t.Helper()
	s.await(".*"+pattern+".*", func() string { return s.run("status") })
}

func (s *site) expect(got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Fatalf("got %q, want %q", got, want)
	}
}
