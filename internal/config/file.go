package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Load reads and checks the config file at path.
func Load(path string) (*Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	return Parse(path, text)
}

// Parse checks the text of a config file. Its errors start with "name:line:".
func Parse(name string, text []byte) (*Config, error) {
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s: the file is not UTF-8; save it in that encoding", name)
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	// Decoding into structs would match names in any letter case, and so let
	// one of "min" and "Min" silently override the other.
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			if bytes.Contains(bytes.ToLower(lineAt(text, line)), []byte("secret")) { // the error itself may quote some of it
				return nil, fmt.Errorf("%s:%d: the line is not valid TOML; check its quotes, and that its section has the setting only once", name, line)
			}
			if bytes.Contains(lineAt(text, line), []byte("://")) || bytes.Contains(text, []byte("token")) { // it may hold a password
				return nil, fmt.Errorf("%s:%d: %w", name, line, err)
			}
			// Quoting the line shows what an editor does not, such as a no-break space.
			return nil, fmt.Errorf("%s:%d: %w, in %.100q", name, line, err, lineAt(text, line))
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}

	top := table{file: name, values: values, place: locate(text)}
	var rules []*Rule
	var mirrors []*Mirror
	var tokens []*Token
	zone := time.UTC
	for _, setting := range top.settings() {
		var err error
		switch setting {
		case "rule":
			rules, err = readRules(top)
		case "mirror":
			mirrors, err = readMirrors(top)
		case "token":
			tokens, err = readTokens(top)
		case "timezone":
			if zone, err = readZone(values[setting]); err != nil {
				err = top.errorf(setting, "%w", err)
			}
		default:
			err = top.errorf(setting, "unknown setting %q; the file holds only timezone, [[rule]], [[token]] and [[mirror]] sections", setting)
		}
		if err != nil {
			return nil, err
		}
	}
	c := newConfig(rules, zone).withMirrors(mirrors)
	c.tokens = tokens
	return c, nil
}

// lineAt returns the line with this number, counted from 1.
func lineAt(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return bytes.TrimRight(line, "\r\n")
		}
	}
	return nil
}

func readZone(value any) (*time.Location, error) {
	name, _ := value.(string)
	// "Local" would move the days whenever the data moved to another machine.
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf(`timezone is %q, but must be a name such as "UTC" or "Asia/Shanghai"`, fmt.Sprint(value))
	}
	return zone, nil
}

func readRules(top table) ([]*Rule, error) {
	sections, err := top.sections("rule")
	if err != nil {
		return nil, err
	}
	rules := make([]*Rule, len(sections))
	lineOfPrefix := map[string]int{}
	for i, section := range sections {
		if rules[i], err = readRule(section); err != nil {
			return nil, err
		}
		prefix := rules[i].Prefix
		if line, taken := lineOfPrefix[prefix]; taken {
			return nil, section.errorf("prefix", "the prefix %q already has a rule, on line %d", prefix, line)
		}
		lineOfPrefix[prefix] = section.line("prefix")
	}
	return rules, nil
}

func readRule(section table) (*Rule, error) {
	rule := defaultRule()
	for _, setting := range section.settings() {
		if err := rule.set(setting, section.values[setting]); err != nil {
			return nil, section.errorf(setting, "%w", err)
		}
	}
	if !section.has("prefix") {
		return nil, section.errorf("prefix", `the rule has no prefix; write prefix = "" to cover all other keys`)
	}
	for _, bound := range []string{"min", "max"} {
		if section.has(bound) && rule.Class != Strong {
			return nil, section.errorf(bound, "%s needs the class strong, but this rule's is %s", bound, rule.Class)
		}
	}
	if rule.Min > rule.Max {
		return nil, section.errorf("min", "min %d is above max %d", rule.Min, rule.Max)
	}
	return rule, nil
}

// A table is the top level of the file or one of its sections.
type table struct {
	file   string
	values map[string]any
	place  *place
}

func (t table) has(setting string) bool { return t.values[setting] != nil }

// settings returns the table's names in the file's order, so that the first mistake is the one reported.
func (t table) settings() []string {
	return slices.SortedFunc(maps.Keys(t.values), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.line(a), t.line(b)), cmp.Compare(a, b))
	})
}

// sections returns the tables that are written [[setting]].
func (t table) sections(setting string) ([]table, error) {
	misspelt := t.errorf(setting, "each %s starts with [[%[1]s]], in double brackets", setting)
	list, ok := t.values[setting].([]any)
	if !ok {
		return nil, misspelt
	}
	sections := make([]table, len(list))
	for i, item := range list {
		values, ok := item.(map[string]any)
		if !ok {
			return nil, misspelt
		}
		sections[i] = table{file: t.file, values: values, place: t.place.find(setting).find(strconv.Itoa(i))}
	}
	return sections, nil
}

func (t table) line(setting string) int { return t.place.find(setting).line }

func (t table) errorf(setting, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", t.file, t.line(setting), fmt.Errorf(format, args...))
}

// A place is the line on which something is first written, with the places of what it holds.
type place struct {
	line     int
	inside   map[string]*place // by name, or by index for [[sections]]
	sections int
}

// find returns the place of name, or failing that the line of what would hold it.
func (p *place) find(name string) *place { return cmp.Or(p.inside[name], &place{line: p.line}) }

func (p *place) enter(name string, line int) *place {
	if p.inside[name] == nil {
		p.inside[name] = &place{line: line, inside: map[string]*place{}}
	}
	return p.inside[name]
}

// locate maps a valid TOML text, since the decoder keeps no positions.
func locate(text []byte) *place {
	top := &place{line: 1, inside: map[string]*place{}}
	section := top
	line, counted := 1, uint32(0)
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		at := top
		if expression.Kind == unstable.KeyValue {
			at = section
		}
		for key := expression.Key(); key.Next(); {
			offset := key.Node().Raw.Offset
			line += bytes.Count(text[counted:offset], []byte("\n"))
			counted = offset
			if at.sections > 0 {
				at = at.enter(strconv.Itoa(at.sections-1), line)
			}
			at = at.enter(string(key.Node().Data), line)
		}
		if expression.Kind == unstable.ArrayTable {
			at.sections++
			at = at.enter(strconv.Itoa(at.sections-1), line)
		}
		if expression.Kind != unstable.KeyValue {
			section = at
		}
	}
	return top
}
