//go:build external

package manual

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (.*?)```")

// Each page's examples run in order, on a server of the page's own.
func TestExamplesPrintWhatTheyShow(t *testing.T) {
	for page, rules := range map[string]string{
		"README.md":            "",
		"docs/redis.md":        "",
		"docs/http.md":         "",
		"docs/command-line.md": "[[rule]]\nprefix = 'video:'\ntop = true",
	} {
		t.Run(page, func(t *testing.T) {
			blocks := consoleBlock.FindAllStringSubmatch(read(t, page), -1)
			if blocks == nil {
				t.Fatal("the page has no example")
			}
			server, dir := harness.Reckon(t, harness.Options{Config: rules}), t.TempDir()
			for _, block := range blocks {
				for step := range strings.SplitSeq(block[1], "\n$ ") {
					command, want, _ := strings.Cut(step, "\n")
					if got := run(t, server, dir, command, want); strings.TrimSpace(got) != strings.TrimSpace(want) {
						t.Fatalf("%s\n got %q\nwant %q", command, got, want)
					}
				}
			}
		})
	}
}

// run returns what a command prints on a terminal. A file that an example shows with cat is made first.
func run(t *testing.T, server *harness.Server, dir, command, shown string) string {
	if name, ok := strings.CutPrefix(command, "cat "); ok {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(shown), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, port, _ := net.SplitHostPort(server.RESP)
	command = strings.NewReplacer("redis-cli", "redis-cli --no-raw", "7379", port, "localhost:7380", server.HTTP).Replace(command)
	shell := exec.CommandContext(t.Context(), "sh", "-c", `reckon() { "$0" "$@"; }; `+command, harness.Binary(t))
	shell.Dir, shell.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "RECKON_SERVER=" + server.URL()}
	var complaints strings.Builder
	shell.Stderr = &complaints
	printed, err := shell.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &complaints)
	}
	return string(printed)
}
