package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// operands names, for each call, the arguments that come before those written
// as name=value. The names are the HTTP API's.
var operands = map[string][]string{
	"add":     {"key", "delta"},
	"tally":   {"key", "delta"}, // add, without the total
	"set":     {"key", "value"},
	"delete":  {"key"},
	"expire":  {"key", "ttl"},
	"persist": {"key"},
	"get":     {"key"},
	"fields":  {"key"},
	"counts":  nil, // of counters
	"batch":   nil,

	"view":           {"key"},
	"visitors":       {"key"},
	"members/add":    {"key", "member"},
	"members/remove": {"key", "member"},
	"sketches/add":   {"key", "member"},
	"union":          nil, // the count of sketches together
	"merge":          nil, // sketches into the first
	"list":           nil, // counts, of keys of any kind
	"history":        {"key", "step", "from", "to"},
	"top":            {"prefix"},

	"atomic":  nil,
	"hold":    {"id", "ttl"},
	"confirm": {"id"},
	"cancel":  {"id"},
	"state":   {"id"}, // a hold's state and changes
	"holds":   nil,    // the ids of the open holds
}

var takeManyKeys = []string{"counts", "list", "union", "merge"}

// holdsPerPage is small, so that listing a few holds follows a cursor.
const holdsPerPage = 2

// A call is one request, in no front's words.
type call struct {
	name  string
	args  map[string]string
	keys  []string // of a call that takes many
	batch []call   // of batch, atomic and hold
}

func (c call) has(argument string) bool { _, ok := c.args[argument]; return ok }

// onlyAdds reports whether a batch is nothing but changes such as a hold has.
func (c call) onlyAdds() bool {
	return !slices.ContainsFunc(c.batch, func(c call) bool { return c.name != "add" || c.has("at") || c.has("id") })
}

// features lists what a front must have to make the call, in the words of lacks.
func (c call) features() []string {
	features := []string{c.name}
	texts := slices.Clone(c.keys)
	for name, text := range c.args {
		features, texts = append(features, c.name+" "+name), append(texts, text)
	}
	if all := strings.Join(texts, " "); !utf8.ValidString(all) {
		features = append(features, notUTF8)
	} else if strings.Contains(all, "\x00") {
		features = append(features, nulByte)
	}
	if c.name == "atomic" && c.has("id") && !c.onlyAdds() {
		features = append(features, mixedAtomicID)
	}
	for _, inner := range c.batch {
		features = append(features, inner.features()...)
	}
	return features
}

func parseCall(words []string) (call, error) {
	c, rest := call{name: words[0], args: map[string]string{}}, words[1:]
	names, known := operands[c.name]
	if !known || len(rest) < len(names) {
		return c, fmt.Errorf("%q is not a call with its operands", words)
	}
	var inner []string
	if c.name == "batch" {
		rest, inner = nil, rest
	} else if colon := slices.Index(rest, ":"); colon >= 0 {
		rest, inner = rest[:colon], rest[colon+1:]
	}
	var err error
	if c.batch, err = parseCalls(inner, "|"); err != nil {
		return c, err
	}
	for i, word := range rest {
		switch name, text, named := strings.Cut(word, "="); {
		case i < len(names):
			c.args[names[i]] = expand(word)
		case named:
			c.args[name] = expand(text)
		case slices.Contains(takeManyKeys, c.name):
			c.keys = append(c.keys, expand(word))
		default:
			return c, fmt.Errorf("%s has no operand %q", c.name, word)
		}
	}
	return c, nil
}

func parseCalls(words []string, separator string) (calls []call, err error) {
	for len(words) > 0 {
		end := slices.Index(append(slices.Clip(words), separator), separator)
		c, err := parseCall(words[:end])
		if err != nil {
			return nil, err
		}
		calls, words = append(calls, c), words[min(end+1, len(words)):]
	}
	return calls, nil
}

var (
	wordPattern   = regexp.MustCompile(`(?:"(?:\\.|[^"])*"|\S)+`)
	repeatPattern = regexp.MustCompile(`^(.)\{(\d+)\}$`)
)

func splitWords(text string) []string { return wordPattern.FindAllString(text, -1) }

func expand(word string) string {
	if match := repeatPattern.FindStringSubmatch(word); match != nil {
		count, _ := strconv.Atoi(match[2])
		return strings.Repeat(match[1], count)
	}
	if text, err := strconv.Unquote(word); err == nil {
		return text
	}
	return word
}

// The directories of transcripts.
const (
	running = "running"
	restart = "restart"
	clock   = "clock"
)

// directives says what the transcripts of each directory may do to a deployment between calls.
var directives = map[string][]string{
	running: nil,
	restart: {"restart", "rule"},
	clock:   {"restart", "rule", "wait"},
}

// A line is one step of a transcript.
type line struct{ where, asked, want string }

type transcript struct {
	classes []string
	zone    string
	rules   map[string][]string // settings, by prefix
	lines   []line
}

func readTranscript(t *testing.T, path string) transcript {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	allowed := directives[filepath.Base(filepath.Dir(path))]
	script := transcript{classes: []string{"strong", "eventual", "buffered"}, zone: noonZone(), rules: map[string][]string{"": nil}}
	for i, row := range strings.Split(string(text), "\n") {
		asked, want, _ := strings.Cut(row, " -> ")
		where, opening := fmt.Sprintf("%s:%d: %s", path, i+1, asked), len(script.lines) == 0
		switch words := splitWords(asked); {
		case len(words) == 0 || words[0] == "#":
		case opening && words[0] == "classes":
			script.classes = words[1:]
		case opening && words[0] == "timezone":
			script.zone = words[1]
		case opening && words[0] == "rule":
			script.rules[expand(words[1])] = words[2:]
		case slices.Contains(directives[clock], words[0]) && !slices.Contains(allowed, words[0]):
			t.Fatalf("%s: a transcript in this directory may not do that", where)
		default:
			script.lines = append(script.lines, line{where, asked, strings.TrimSpace(want)})
		}
	}
	return script
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
