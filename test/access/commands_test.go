package access

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// completions returns what a shell offers after some words.
func completions(t *testing.T, words ...string) (offered []string) {
	for line := range strings.Lines(run(t, 0, append([]string{"__complete"}, words...)...)) {
		if word, _, described := strings.Cut(line, "\t"); described {
			offered = append(offered, word)
		}
	}
	return offered
}

func TestEveryCommandCompletesAndPrintsJSON(t *testing.T) {
	s := start(t, rules)
	backup := filepath.Join(t.TempDir(), "backup")
	calls := []string{
		"add mine:n", "set mine:n 5", "get mine:n", "expire mine:t 1h", "delete mine:t", "view mine:n", "visitors mine:n",
		"history mine:n --from TODAY", "top mine:", "members add s m", "members remove s m", "sketch add u m",
		"hold h 1h mine:n -1", "holds", "confirm h", "cancel other", "status", "backup " + backup,
		"batch " + writeFile(t, "batch", `{"op":"add","key":"n"}`), "import " + writeFile(t, "counts.csv", "key,value\nm,5\n"),
		"export --output " + filepath.Join(t.TempDir(), "export"),
	}
	local := []string{
		"version", "restore " + backup + " --data " + filepath.Join(t.TempDir(), "data"),
		"bench --ops 10 --connections 1 --resp " + s.RESP + " --token " + secretOf("flag"),
	}
	for _, call := range slices.Concat(calls, local) {
		args := strings.Fields(strings.Replace(call, "TODAY", time.Now().UTC().Format(time.DateOnly), 1) + " --json")
		if !slices.Contains(local, call) {
			args = append(args, "--server", s.URL(), "--token", secretOf("flag"))
		}
		if out := run(t, 0, args...); !jsontext.Value(out).IsValid() {
			t.Errorf("reckon %s --json printed %s", call, out)
		}
	}

	// The first of these need a database. The others print no result, or only a log.
	needDatabase, noResult := []string{"mirror rows", "mirror settle", "set-aside"}, []string{"serve", "sync", "demo", "replace-log"}
	var visit func(path ...string)
	visit = func(path ...string) {
		name := strings.Join(path, " ")
		if name == "help" || name == "completion" {
			return
		}
		children := completions(t, append(path, "")...)
		for _, child := range children {
			visit(append(slices.Clip(path), child)...)
		}
		flags := completions(t, append(path, "--")...)
		tried := slices.ContainsFunc(slices.Concat(calls, local, needDatabase), func(call string) bool { return strings.HasPrefix(call+" ", name+" ") })
		switch {
		case !slices.Contains(flags, "--help"):
			t.Errorf("the flags of %q do not complete: %v", name, flags)
		case children == nil && !slices.Contains(noResult, name) && (!tried || !slices.Contains(flags, "--json")):
			t.Errorf("%q has no --json, or is not tried with it", name)
		}
	}
	visit()
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		expectWords(t, run(t, 0, "completion", shell), "__complete")
	}
}
