//go:build external

package transfer

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

const patience = time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A server is reckon or Redis, with a client.
type server struct {
	*redis.Client
	t *testing.T
	// node is nil for Redis.
	node *harness.Server
}

func connect(t *testing.T, addr string) *server {
	client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, MaxRetries: -1, ReadTimeout: patience})
	t.Cleanup(func() { client.Close() })
	return &server{Client: client, t: t}
}

func attach(t *testing.T, node *harness.Server) *server {
	s := connect(t, node.RESP)
	s.node = node
	return s
}

func startReckon(t *testing.T, config string) *server {
	return attach(t, harness.Reckon(t, harness.Options{Config: config}))
}

// ask returns a command's reply, or its error, as text.
func (s *server) ask(words ...any) string {
	reply, err := s.Do(s.t.Context(), words...).Result()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply)
}

func words(command string) (list []any) {
	for word := range strings.FieldsSeq(command) {
		list = append(list, word)
	}
	return list
}

func (s *server) must(commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		check(s.t, s.Do(s.t.Context(), words(command)...).Err())
	}
}

func (s *server) expect(command string, want any) {
	s.t.Helper()
	if got := s.ask(words(command)...); got != fmt.Sprint(want) {
		s.t.Errorf("%s gave %s, want %v", command, got, want)
	}
}

// run runs the command, which must end with an exit code, and returns both its outputs.
func (s *server) run(code int, stdin string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	cmd, err := harness.Command(args...)
	check(s.t, err)
	var out, errs bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &out, &errs, append(cmd.Env, "RECKON_SERVER="+s.node.URL())
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("reckon %v: %v, want exit code %d\n%.500s\n%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

// says is run for a command whose outputs must hold some text.
func (s *server) says(code int, want string, args ...string) {
	s.t.Helper()
	if stdout, stderr := s.run(code, "", args...); !strings.Contains(stderr+stdout, want) {
		s.t.Errorf("reckon %v said:\n%s%swant: %s", args, stderr, stdout, want)
	}
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newDatabase(t *testing.T, start func(string, ...string) (*harness.Database, error), statements ...string) (url string, _ *sql.DB) {
	url, err := harness.DatabaseFor(t, start).NewDatabase()
	check(t, err)
	db, err := harness.OpenSQL(url)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		check(t, err)
	}
	return url, db
}

// traffic repeats steps side by side until it is stopped.
type traffic struct {
	t       *testing.T
	stopped atomic.Bool
	running sync.WaitGroup
}

func newTraffic(t *testing.T) *traffic {
	tr := &traffic{t: t}
	t.Cleanup(tr.stop)
	return tr
}

func (tr *traffic) repeat(step func() error) {
	tr.running.Go(func() {
		for ; !tr.stopped.Load(); time.Sleep(time.Millisecond) {
			if err := step(); err != nil {
				tr.t.Error(err)
				return
			}
		}
	})
}

func (tr *traffic) stop() {
	tr.stopped.Store(true)
	tr.running.Wait()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitMore waits for a count to grow by some.
func awaitMore(t *testing.T, count *atomic.Int64, more int64) {
	t.Helper()
	goal := count.Load() + more
	eventually(t, "more traffic", func() bool { return count.Load() >= goal })
}
