package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// A running is a `reckon serve` in this process.
type running struct {
	addresses map[string]string
	// stop ends it as a signal would, and returns its log.
	stop func() string
}

func startServing(t *testing.T, dir string, flags ...string) running {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	reader, writer := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		exited <- run(ctx, append([]string{"serve", "--data", dir, "--resp", "127.0.0.1:0", "--http", "localhost:0"}, flags...), writer, writer)
		_ = writer.Close()
	}()

	var log strings.Builder
	lines := bufio.NewScanner(io.TeeReader(reader, &log))
	server := running{addresses: map[string]string{}}
	for len(server.addresses) == 0 && lines.Scan() {
		if _, rest, ok := strings.Cut(lines.Text(), "msg=ready "); ok {
			for _, pair := range regexp.MustCompile(`(\w+)=(\S+)`).FindAllStringSubmatch(rest, -1) {
				server.addresses[pair[1]] = pair[2]
			}
		}
	}
	logged := make(chan struct{})
	go func() {
		_, _ = io.Copy(&log, reader)
		close(logged)
	}()
	server.stop = sync.OnceValue(func() string {
		cancel()
		<-logged
		if code := <-exited; code != 0 {
			t.Errorf("serve exited with %d:\n%s", code, &log)
		}
		return log.String()
	})
	t.Cleanup(func() { server.stop() })
	if len(server.addresses) == 0 {
		t.FailNow()
	}
	t.Setenv("RECKON_SERVER", "http://"+server.addresses["http"])
	return server
}

// expectRun runs a command line, split at spaces. If it is to succeed, want is
// a pattern for all of its output; otherwise for a part of its error.
func expectRun(t *testing.T, line string, code int, want string) {
	t.Helper()
	var stdout, stderr strings.Builder
	gotCode := run(t.Context(), strings.Split(line, " "), &stdout, &stderr)
	got := stderr.String()
	if code == 0 {
		got, want = stdout.String(), `(?s)\A`+want+`\n\z`
	}
	if gotCode != code || !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("reckon %q\n got %d %q %q\nwant %d %q", line, gotCode, &stdout, &stderr, code, want)
	}
}

func writeConfig(t *testing.T, text string) string { return writeFile(t, "reckon.toml", text) }

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAddAndGet(t *testing.T) {
	startServing(t, t.TempDir())
	expectRun(t, "add a", 0, "1")
	expectRun(t, "add a -3", 0, "-2")
	expectRun(t, "add --min -5 a -1 --id -1", 0, "-3")
	expectRun(t, "--json=true add --id=-1 --min=-5 a -1", 0, `\{"value":-3\}`)
	expectRun(t, "add --json -- --a 9007199254740993", 0, `\{"value":9007199254740993\}`)
	expectRun(t, "add h 2 --field likes", 0, "2")
	expectRun(t, "add h --field \x1b[2J", 0, "1")

	expectRun(t, "get a", 0, "-3")
	expectRun(t, "get -- --a", 0, "9007199254740993")
	expectRun(t, "get h --field likes", 0, "2")
	expectRun(t, "get a new h", 0, regexp.QuoteMeta("a\t-3\nnew\t0\nh\t\"\\x1b[2J\"\t1\nh\tlikes\t2"))
	expectRun(t, "status", 0, "state +ready\n.*keys +3\n.*")
	expectRun(t, "status --json", 0, `\{.*"keys":3,.*\}`)

	expectRun(t, "add a 9 --max 0", exitRefused, "out_of_bounds")
	expectRun(t, "add a 1 --id -1", exitRefused, "id_reused")
	expectRun(t, "add a 1.5", exitUsage, "must be an integer")
	expectRun(t, "add a --id=", exitUsage, "the id is empty")
	expectRun(t, "add a --id", exitUsage, "needs an argument")
	expectRun(t, "add \xff", exitUsage, "UTF-8")
	expectRun(t, "get a", 0, "-3")
}

func TestUsage(t *testing.T) {
	expectRun(t, "version", 0, `reckon \S+ \(go.*\)`)
	expectRun(t, "add --help", 0, ".*reckon add KEY.*")
	expectRun(t, "nonsense", exitUsage, "unknown command")
	expectRun(t, "members add --help", 0, ".*reckon members add KEY MEMBER.*")
	expectRun(t, "members", exitUsage, "needs a command")
	expectRun(t, "members ad likes u1", exitUsage, "unknown command")
	expectRun(t, "get", exitUsage, "reckon get --help")
	expectRun(t, "add a --bogus", exitUsage, "unknown flag")
	expectRun(t, "get a --server localhost:1", exitUsage, "must be a URL")
}

func TestStoppingFlushesAndARestartRemembers(t *testing.T) {
	dir, rules := t.TempDir(), writeConfig(t, "[[rule]]\nprefix = \"video:\"\nclass = \"buffered\"")
	first := startServing(t, dir, "--config", rules, "--max-memory", "256MiB")
	expectRun(t, "serve --resp 127.0.0.1:0 --http 127.0.0.1:0 --data "+dir, exitFailed, regexp.QuoteMeta(dir))
	expectRun(t, "serve --http 127.0.0.1:0 --resp "+first.addresses["resp"]+" --data "+t.TempDir(), exitFailed, "--resp: ")

	conn, err := net.Dial("tcp", first.addresses["resp"])
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "INCRBY video:1 5\r\n")
	if got, err := bufio.NewReader(conn).ReadString('\n'); got != ":5\r\n" {
		t.Fatalf("got %q, %v", got, err)
	}
	expectRun(t, "status", 0, ".*1 RESP.*")
	expectRun(t, "add video:1", 0, "6")
	first.stop()

	startServing(t, dir, "--config", rules)
	expectRun(t, "get video:1", 0, "6")
}

func TestTheTokenIsNeededAndNeverShown(t *testing.T) {
	t.Setenv("RECKON_TOKEN", "s3cret")
	server := startServing(t, t.TempDir(), "--profile", "127.0.0.1:0")
	expectRun(t, "add a", 0, "1")
	expectRun(t, "add a --token wrong", exitDenied, "does not know the token in --token or RECKON_TOKEN")
	expectRun(t, "add a --token=", exitDenied, "needs a token")

	for path, want := range map[string]int{"heap": http.StatusOK, "cmdline": http.StatusNotFound} {
		response, err := http.Get("http://" + server.addresses["profile"] + "/debug/pprof/" + path)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("the profile %s gave %s", path, response.Status)
		}
	}

	var shown strings.Builder
	shown.WriteString(server.stop())
	for _, command := range []string{"serve", "get", "add", "status"} {
		run(t.Context(), []string{command, "--help"}, &shown, &shown)
	}
	if strings.Contains(shown.String(), "s3cret") {
		t.Errorf("the token is shown:\n%s", &shown)
	}
}

func TestServeRefusesBadOptionsBeforeTouchingTheDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	serve := "serve --resp 127.0.0.1:0 --http 127.0.0.1:0 --data " + dir
	for flags, want := range map[string]string{
		"--resp 0.0.0.0:0":       "needs --token",
		"--http :0":              "needs --token",
		"--http [::]:0":          "needs --token",
		"--http 7380":            "not a known host and a port",
		"--profile :0 --token t": "not a loopback address",
		"--token t\n":            "line break",
		"--max-memory lots":      "must be a size",
		"--max-connections 0":    "at least 1",
		"--config=":              "--config is empty",
		"--token=":               "--token is empty",
		"--max-memory 512":       "at least 64 MiB",
		"--config " + dir:        "cannot read the config file",
		"--config " + writeConfig(t, "\ncolour = 1"): `reckon.toml:2: unknown setting "colour"`,
	} {
		expectRun(t, serve+" "+flags, exitUsage, want)
	}
	t.Setenv("RECKON_MAX_MEMORY", "-1")
	expectRun(t, serve, exitUsage, "RECKON_MAX_MEMORY: must be a size")
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the data directory was made: %v", err)
	}
}

func TestExitCodesOfAServerThatCannotServe(t *testing.T) {
	against := func(handler http.HandlerFunc) {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		t.Setenv("RECKON_SERVER", server.URL)
	}
	answering := func(status int, body string) {
		against(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}

	answering(503, `{"code":"full","detail":"the disk is full","outcome":"not_applied"}`)
	expectRun(t, "add a", exitUnavailable, "the disk is full")
	answering(200, `{"ready":false,"problem":"the disk is full"}`)
	expectRun(t, "status", exitUnavailable, "the disk is full")
	answering(200, `<html>`)
	expectRun(t, "status", exitFailed, "not as reckon does")
	expectRun(t, "add a", exitUnavailable, "not answer as a reckon server does")

	against(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	expectRun(t, "add a", exitUnavailable, "cannot be used")
	expectRun(t, "status", exitUnavailable, "cannot reach")
}
