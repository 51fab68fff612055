package contract

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// operands names, for each call, the arguments that come before those written
// as name=value. The names are the HTTP API's. Only counts takes many keys.
var operands = map[string][]string{
	"add":     {"key", "delta"},
	"tally":   {"key", "delta"}, // add, without the total
	"set":     {"key", "value"},
	"delete":  {"key"},
	"expire":  {"key", "ttl"},
	"persist": {"key"},
	"get":     {"key"},
	"fields":  {"key"},
	"counts":  nil,
	"batch":   nil,
}

// A call is one request, in no front's words.
type call struct {
	name  string
	args  map[string]string
	keys  []string // of counts
	batch []call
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
	if c.name == "batch" {
		var err error
		c.batch, err = parseCalls(rest, "|")
		return c, err
	}
	for i, word := range rest {
		switch name, text, named := strings.Cut(word, "="); {
		case i < len(names):
			c.args[names[i]] = expand(word)
		case named:
			c.args[name] = expand(text)
		case c.name == "counts":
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

// A line is one step of a transcript.
type line struct {
	where string
	words []string
	want  string
}

type transcript struct {
	classes []string
	lines   []line
}

func readTranscript(t *testing.T, path string) transcript {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	script := transcript{classes: []string{"strong", "eventual", "buffered"}}
	for i, row := range strings.Split(string(text), "\n") {
		asked, want, _ := strings.Cut(row, " -> ")
		switch words := wordPattern.FindAllString(asked, -1); {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "classes":
			script.classes = words[1:]
		default:
			script.lines = append(script.lines, line{fmt.Sprintf("%s:%d: %s", path, i+1, asked), words, strings.TrimSpace(want)})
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
