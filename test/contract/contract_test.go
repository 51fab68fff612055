package contract

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A front makes a call and renders its reply as a transcript writes it. A
// refusal is a reply; an error means that the front itself went wrong.
type front func(ctx context.Context, c call) (string, error)

// The features that are not a call, or a call and one of its arguments.
const (
	notUTF8 = "text that is not UTF-8"
	nulByte = "text with a NUL"
)

// lacks says what each front cannot do, and which front of the same deployment
// makes such a call in its place, so that the rest of the case still runs. Any
// other call that a front cannot make fails the test.
var lacks = []struct {
	fronts   []string
	features []string
	standIn  string
}{
	{[]string{"resp2", "resp3"}, []string{"set id", "delete id", "expire id", "persist id"}, "http"},
	{[]string{"http", "command line"}, []string{notUTF8}, "resp3"},
	{[]string{"command line"}, []string{"set", "delete", "expire", "persist", "batch", "add at", nulByte}, "http"},
}

func frontFor(name string, c call) string {
	for _, lack := range lacks {
		for _, feature := range c.features() {
			if slices.Contains(lack.fronts, name) && slices.Contains(lack.features, feature) {
				return lack.standIn
			}
		}
	}
	return name
}

func TestContract(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatalf("found no transcripts: %v", err)
	}
	for _, path := range paths {
		script := readTranscript(t, path)
		for _, mode := range modes {
			for _, front := range mode.fronts {
				for _, class := range script.classes {
					t.Run(strings.Join([]string{strings.TrimSuffix(filepath.Base(path), ".txt"), mode.name, front, class}, "/"), func(t *testing.T) {
						t.Parallel()
						p := player{t: t, front: front, class: class, rules: map[string][]string{"": nil}}
						p.deployment = mode.start(t, p.config())
						for _, l := range script.lines {
							if err := p.play(l); err != nil {
								t.Fatalf("%s: %v", l.where, err)
							}
						}
					})
				}
			}
		}
	}
}

// A player plays a transcript through one front.
type player struct {
	t            *testing.T
	deployment   deployment
	front, class string
	rules        map[string][]string // settings, by prefix
}

func (p *player) config() string {
	var text strings.Builder
	for _, prefix := range slices.Sorted(maps.Keys(p.rules)) {
		fmt.Fprintf(&text, "[[rule]]\nprefix = %q\nclass = %q\n%s\n", prefix, p.class, strings.Join(p.rules[prefix], "\n"))
	}
	return text.String()
}

func (p *player) play(l line) (err error) {
	switch l.words[0] {
	case "rule":
		p.rules[expand(l.words[1])] = l.words[2:]
		fallthrough
	case "restart":
		p.deployment.restart(p.config())
	case "eventually":
		deadline := time.Now().Add(30 * time.Second)
		for err = p.expect(l.words[1:], l.want); err != nil && time.Now().Before(deadline); err = p.expect(l.words[1:], l.want) {
			time.Sleep(5 * time.Millisecond)
		}
	case "repeat", "together":
		return p.many(l)
	default:
		return p.expect(l.words, l.want)
	}
	return err
}

func (p *player) many(l line) error {
	count, err := strconv.Atoi(l.words[1])
	if err != nil {
		return err
	}
	failures := make([]error, count)
	var running sync.WaitGroup
	for i := range count {
		words := slices.Clone(l.words[2:])
		for j := range words {
			words[j] = strings.ReplaceAll(words[j], "#", strconv.Itoa(i))
		}
		if running.Go(func() { failures[i] = p.expect(words, l.want) }); l.words[0] == "repeat" {
			running.Wait()
		}
	}
	running.Wait()
	return errors.Join(failures...)
}

// expect makes calls in turn. Each must give the wanted reply, or one of several that " or " parts.
func (p *player) expect(words []string, want string) error {
	calls, err := parseCalls(words, ";")
	if err != nil {
		return err
	}
	for _, c := range calls {
		name := frontFor(p.front, c)
		got, err := p.deployment.front(name)(p.t.Context(), c)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		wanted := strings.Split(want, " or ")
		if anyWillDo := slices.Contains(wanted, "*") && !strings.Contains(got, "!"); !anyWillDo && !slices.Contains(wanted, got) {
			return fmt.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
	return nil
}

// done is the reply of a call that gives nothing.
const done = "ok"

func renderFields[Number any](fields map[string]Number) string {
	return "{" + strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(fields), "map["), "]") + "}"
}

func renderList[Item any](items []Item) string { return strings.Trim(fmt.Sprint(items), "[]") }

func renderBatch(replies []string) string { return strings.Join(replies, " | ") }

func cannot(c call) error { return fmt.Errorf("cannot make the call %v, and lacks does not say so", c) }
