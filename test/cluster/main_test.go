//go:build external

package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/test/harness"
)

// site is for the tests that leave the broker and the database alone.
var site *harness.Site

func TestMain(m *testing.M) {
	if err := withSite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withSite(m *testing.M) error {
	dir, err := os.MkdirTemp("", "reckon-cluster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if site, err = harness.StartSite(dir, harness.KafkaOptions{}, harness.StartMariaDB); err != nil {
		return err
	}
	defer site.Kill()
	logging.Disable() // of each failed dial
	m.Run()
	return nil
}

const rules = `
[[rule]]
prefix = "views:"
class = "buffered"

[[rule]]
prefix = "orders:"
class = "eventual"
`

func as(role string) harness.Options {
	return harness.Options{Config: rules, Flags: []string{"--role", role}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustSay(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error that says %q", err, text)
	}
}

// eventually repeats a check until it passes.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// connect returns a client that never sends a command twice.
func connect(address string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: address, MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute, DisableIdentity: true})
}

// ask sends a command whose words hold no spaces, and returns the reply as text.
func ask(server *harness.Server, command string) (string, error) {
	client := connect(server.RESP)
	defer client.Close()
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	reply, err := client.Do(context.Background(), args...).Result()
	return fmt.Sprint(reply), err
}

func answers(server *harness.Server, command, want string) error {
	if got, err := ask(server, command); got != want {
		return fmt.Errorf("%s gives %s (error: %v), want %s", command, got, err, want) //nolint:errorlint // it may be nil
	}
	return nil
}

func expect(t *testing.T, server *harness.Server, command, want string) {
	t.Helper()
	must(t, answers(server, command, want))
}

func await(t *testing.T, server *harness.Server, command, want string) {
	t.Helper()
	eventually(t, func() error { return answers(server, command, want) })
}

// call makes a GET or, with a body, a POST, and returns the status and the reply.
func call(t *testing.T, server *harness.Server, path, body string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, server.URL()+path, strings.NewReader(body))
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, strings.TrimSpace(string(reply))
}

func expectHTTP(t *testing.T, server *harness.Server, path, body string, wantStatus int, wantText string) {
	t.Helper()
	if status, reply := call(t, server, path, body); status != wantStatus || !strings.Contains(reply, wantText) {
		t.Fatalf("%s %s gives %d %s, want %d and %s", path, body, status, reply, wantStatus, wantText)
	}
}

func statusOf(t *testing.T, server *harness.Server) *node.ClusterStatus {
	t.Helper()
	var status node.Pipeline
	_, reply := call(t, server, "/v1/status", "")
	must(t, json.Unmarshal([]byte(reply), &status))
	return status.Cluster
}

// run runs the reckon command, and returns all that it prints, which an error holds too.
func run(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd, err := harness.Command(args...)
	must(t, err)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	return string(out), err
}

func execute(t *testing.T, c *harness.Cluster, statements ...string) {
	t.Helper()
	db, err := harness.OpenSQL(c.SQL)
	must(t, err)
	defer db.Close()
	tx, err := db.BeginTx(t.Context(), nil)
	must(t, err)
	for _, statement := range statements {
		_, err := tx.ExecContext(t.Context(), statement)
		must(t, err)
	}
	must(t, tx.Commit())
}

// awaitStored waits until a plain SELECT gives a counter's value.
func awaitStored(t *testing.T, c *harness.Cluster, key string, want int64) {
	t.Helper()
	db, err := harness.OpenSQL(c.SQL)
	must(t, err)
	defer db.Close()
	eventually(t, func() error {
		var got int64
		err := db.QueryRowContext(t.Context(), "SELECT value FROM reckon_counters WHERE name = '"+key+"'").Scan(&got)
		if err == nil && got != want {
			err = fmt.Errorf("SQL has %d for %s, want %d", got, key, want)
		}
		return err
	})
}

func freeze(t *testing.T, server *harness.Server) { must(t, server.Signal(syscall.SIGSTOP)) }

func wake(t *testing.T, server *harness.Server) { must(t, server.Signal(syscall.SIGCONT)) }

// apart starts a cluster of one worker and some nodes, so that a test can stop the one and ask the others.
func apart(t *testing.T, nodes int) (c *harness.Cluster, worker *harness.Server) {
	t.Helper()
	t.Parallel()
	c = site.Cluster(t, 1, as("worker"))
	must(t, c.AddNodes(nodes, as("node")))
	return c, c.Nodes[0]
}

// through returns a URL with a link's address in place of its server's.
func through(link *harness.Proxy, address, url string) string {
	return strings.Replace(url, address, link.Addr, 1)
}
