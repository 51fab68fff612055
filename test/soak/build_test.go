//go:build external && linux

package soak

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

// An edit changes the one place in a package under internal/ that matches a pattern.
// It goes into the soak's binary through go build's overlay, and leaves the source alone.
type edit struct{ pkg, pattern, replacement string }

const weatherImport = `; import "github.com/reckon/reckon/test/soak/weather"`

// underWeather hands the ledgers and relays a clock and a disk that the soak steers.
var underWeather = []edit{
	{"standalone", `time\.Now([^(])`, "weather.Clock(time.Now)$1"},
	{"clustered", `time\.Now([^(])`, "weather.Clock(time.Now)$1"},
	{"remote", `time\.Now([^(])`, "weather.Clock(time.Now)$1"},
	{"standalone", `vfs\.Default`, "weather.Disk($0)"},
	{"edge", `vfs\.Default`, "weather.Disk($0)"},
}

// forgetful keeps for minutes what reckon keeps for days. Only then can its use
// of memory and disk level off within a run, and pruning and trimming meet faults.
// Ids must still outlast the soak's patience.
var forgetful = []edit{
	constant("count", "requestMemory", "3 * time.Minute"),
	constant("count", "holdMemory", "config.Day / 480"),
	constant("wire", "decisionsLife", "3 * time.Minute"),
	constant("op", "PruneInterval", "20 * time.Second"),
	constant("clustered", "keepCommits", "2 * time.Minute"),
	constant("worker", "keepLog", "2 * time.Minute"),
	constant("worker", "trimInterval", "10 * time.Second"),
	constant("ledger", "maxCheckpointAge", "30 * time.Second"),
	constant("store/pebble", "keptJournalBytes", "1 << 20"),
	// The soak's light traffic would otherwise never take these short cuts.
	constant("strong", "minGuessed", "2"),
	constant("relay", "busyUses", "2"),
}

func constant(pkg, name, value string) edit {
	return edit{pkg, `(?m)^(\s*(?:const )?` + name + ` += ).*`, "${1}" + value}
}

// breaks has a way to break each promise.
var breaks = map[promise]edit{
	// A reply does not wait for the journal.
	kept: {"ledger", `position <= Position\(l\.durable\.Load\(\)\)`, "true"},
	// A relay's batch is applied again when it is sent again.
	once: {"receive", `batch\.Sequence <= mark`, "false"},
	// A relay's new view of a key lacks the writes that it has yet to deliver.
	neverFalls: {"relay", `if o\.start == hidden \{`, "if true {"},
	// A relay that cannot read a key says that there is none.
	neverZero: {"relay", `o\.Result = op\.Result\{Err: from\.outage\}`, "$0; if !o.Code.IsWrite() { o.Err = nil }"},
	// A node does not mind that its disk is full.
	refusesWhenFull: {"standalone", `free < reserve`, "false"},
}

// edited returns the files that some edits change, by path. It fails the test if one no longer applies.
func edited(t *testing.T, edits []edit) map[string]string {
	t.Helper()
	root, err := harness.Root()
	must(t, err)
	files := map[string]string{}
	for _, e := range edits {
		paths, err := filepath.Glob(filepath.Join(root, "internal", e.pkg, "*.go"))
		must(t, err)
		pattern, places := regexp.MustCompile(e.pattern), 0
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			text, ok := files[path]
			if !ok {
				source, err := os.ReadFile(path)
				must(t, err)
				text = string(source)
			}
			if found := len(pattern.FindAllString(text, -1)); found > 0 {
				files[path], places = pattern.ReplaceAllString(text, e.replacement), places+found
			}
		}
		if places != 1 {
			t.Fatalf("the soak changes the one place in internal/%s that matches %s, but there are %d; bring its edit up to date", e.pkg, e.pattern, places)
		}
	}
	for path, text := range files {
		if strings.Contains(text, "weather.") {
			files[path] = regexp.MustCompile(`(?m)^package \w+$`).ReplaceAllString(text, "$0"+weatherImport)
		}
	}
	return files
}

// build compiles reckon with some edits, and returns its path.
func build(t *testing.T, edits []edit) string {
	t.Helper()
	dir, replaced := t.TempDir(), map[string]string{}
	for path, text := range edited(t, edits) {
		replaced[path] = filepath.Join(dir, fmt.Sprint(len(replaced), ".go"))
		must(t, os.WriteFile(replaced[path], []byte(text), 0o600))
	}
	text, err := json.Marshal(map[string]any{"Replace": replaced})
	must(t, err)
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "reckon")
	must(t, os.WriteFile(overlay, text, 0o600))
	must(t, harness.BuildAt(binary, "-overlay", overlay))
	return binary
}

// The long runs' edits would otherwise go stale unseen.
func TestEveryEditStillApplies(t *testing.T) {
	edited(t, forgetful)
	for _, e := range breaks {
		edited(t, []edit{e})
	}
}
