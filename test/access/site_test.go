package access

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

// The tokens with prefixes have "mine:" and "mine2:", between which "mine3:" sorts. Every other key has "secret" in it.
const rules = `
[[rule]]
prefix = "mine:"
history = true
top = true

[[rule]]
prefix = "mine2:"
class = "buffered"

[[rule]]
prefix = "secret:"
history = true
top = true

[[rule]]
prefix = "secret:views:"
class = "buffered"

[[rule]]
prefix = "open:"
public = true

[[rule]]
prefix = "open:secret:"
`

// token returns a section, whose secret is that of secretOf.
func token(name, access string, limited bool) string {
	text := fmt.Sprintf("\n[[token]]\nname = %q\nsecret = %q\naccess = %q\n", name, secretOf(name), access)
	if limited {
		text += "prefixes = ['mine2:', 'mine:']\n"
	}
	return text
}

func secretOf(name string) string { return "pa55-" + name }

var tokens = token("read", "read", false) + token("write", "write", false) + token("admin", "admin", false) +
	token("my-read", "read", true) + token("my-write", "write", true) + token("my-admin", "admin", true)

// A site is a server, with the means to call it. The caller "" gives no token, and "flag" that of --token.
type site struct {
	*harness.Server
	t       *testing.T
	reloads int
}

func start(t *testing.T, config string, flags ...string) *site {
	t.Parallel()
	options := harness.Options{Config: config, Flags: flags, Env: []string{"RECKON_TOKEN=" + secretOf("flag")}}
	return &site{Server: harness.Reckon(t, options), t: t}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open makes a request such as "GET /healthz", with headers such as "Origin: null".
func (s *site) open(caller, line, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+target, strings.NewReader(body))
	check(s.t, err)
	if caller != "" {
		request.Header.Set("Authorization", "Bearer "+secretOf(caller))
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	return response
}

// expect makes a request that must get a status, and returns the body.
func (s *site) expect(status int, caller, line, body string, headers ...string) string {
	s.t.Helper()
	response := s.open(caller, line, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	if response.StatusCode != status {
		s.t.Errorf("%q: %s %s\n got %d %.300s\nwant %d", caller, line, body, response.StatusCode, text, status)
	}
	return string(text)
}

// A connection is one to the RESP port, which is never made again.
type connection struct {
	t    *testing.T
	conn *redis.Conn
}

func (s *site) connect(caller string) connection {
	s.t.Helper()
	client := redis.NewClient(&redis.Options{Addr: s.RESP, Protocol: 2, DisableIdentity: true, MaxRetries: -1, ReadTimeout: -1})
	c := connection{s.t, client.Conn()}
	s.t.Cleanup(func() { _ = client.Close() })
	if caller != "" {
		c.expect("AUTH "+secretOf(caller), "OK")
	}
	return c
}

func (c connection) do(command string) *redis.Cmd {
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	return c.conn.Do(context.Background(), args...)
}

// ask returns a reply or an error as text.
func (c connection) ask(command string) string {
	reply, err := c.do(command).Result()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply)
}

// expect takes a reply, or its start and "...".
func (c connection) expect(command, want string) {
	c.t.Helper()
	start, open := strings.CutSuffix(want, "...")
	if got := c.ask(command); got != want && (!open || !strings.HasPrefix(got, start)) {
		c.t.Errorf("%s\n got %.300s\nwant %s", command, got, want)
	}
}

// reload gives the server another config file, and returns the line that it logs about it.
func (s *site) reload(config string) string {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(filepath.Dir(s.Data), "reckon.toml"), []byte(config), 0o600))
	check(s.t, s.Signal(syscall.SIGHUP))
	s.reloads++
	match, err := s.Await(regexp.MustCompile(fmt.Sprintf(`(?:(?s:.*?)msg=("?(?:not )?reloaded.*)\n){%d}`, s.reloads)))
	check(s.t, err)
	return match[1]
}

// run runs the program, and returns all that it has printed.
func run(t *testing.T, exitCode int, args ...string) string {
	t.Helper()
	cmd, err := harness.Command(args...)
	check(t, err)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		check(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != exitCode {
		t.Errorf("reckon %s: exit code %d, want %d\n%s", strings.Join(args, " "), got, exitCode, out)
	}
	return string(out)
}

// run runs a command that calls the server.
func (s *site) run(exitCode int, caller string, args ...string) string {
	s.t.Helper()
	return run(s.t, exitCode, append(args, "--server", s.URL(), "--token", secretOf(caller))...)
}

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%.2000s", word, text)
		}
	}
}

func expectNoWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%.2000s", word, text)
		}
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}
