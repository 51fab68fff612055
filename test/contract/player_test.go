package contract

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A player plays a transcript through one front.
type player struct {
	t            *testing.T
	deployment   deployment
	front, class string
	relayed      bool                // whether the keys are buffered, away from their ledger
	rules        map[string][]string // settings, by prefix
	began        time.Time           // in the transcript's zone
}

func newPlayer(t *testing.T, script transcript, mode mode, front, class string) *player {
	zone, err := time.LoadLocation(script.zone)
	must(t, err)
	p := &player{t: t, deployment: mode.deploy(t), front: front, class: class, rules: maps.Clone(script.rules), began: time.Now().In(zone)}
	p.relayed = mode.relayed && class == "buffered"
	p.deployment.start(p.config())
	return p
}

func (p *player) config() string {
	var text strings.Builder
	fmt.Fprintf(&text, "timezone = %q\n", p.began.Location())
	for _, prefix := range slices.Sorted(maps.Keys(p.rules)) {
		settings := strings.Join(p.rules[prefix], "\n")
		if !strings.Contains(settings, "class=") {
			settings += fmt.Sprintf("\nclass = %q", p.class)
		}
		fmt.Fprintf(&text, "[[rule]]\nprefix = %q\n%s\n", prefix, settings)
	}
	return text.String()
}

func (p *player) play(l line) (err error) {
	words, want := splitWords(fillDates(l.asked, p.began)), fillDates(l.want, p.began)
	want, ifRelayed, differs := strings.Cut(want, " or relayed ")
	if differs && p.relayed {
		want += " or " + ifRelayed
	}
	switch words[0] {
	case "rule":
		p.rules[expand(words[1])] = words[2:]
		return p.restart(nil)
	case "restart":
		return p.restart(words[1:])
	case "wait":
		return p.wait(words[1])
	case "eventually":
		deadline := time.Now().Add(30 * time.Second)
		for err = p.expect(words[1:], want); err != nil && time.Now().Before(deadline); err = p.expect(words[1:], want) {
			time.Sleep(5 * time.Millisecond)
		}
		return err
	case "repeat", "together":
		return p.many(words, want)
	}
	return p.expect(words, want)
}

func (p *player) restart(downtime []string) (err error) {
	p.deployment.stop()
	if len(downtime) > 0 {
		err = p.wait(downtime[0])
	}
	p.deployment.start(p.config())
	return err
}

func (p *player) wait(text string) error {
	clock, ok := p.deployment.(steppable)
	if !ok {
		return errors.New("this mode's clock cannot be stepped")
	}
	duration, err := time.ParseDuration(text)
	clock.step(duration)
	return err
}

func (p *player) many(words []string, want string) error {
	count, err := strconv.Atoi(words[1])
	if err != nil {
		return err
	}
	replies, failures := make([][]string, count), make([]error, count)
	var running sync.WaitGroup
	for i := range count {
		numbered := slices.Clone(words[2:])
		for j := range numbered {
			numbered[j] = strings.ReplaceAll(numbered[j], "#", strconv.Itoa(i))
		}
		if running.Go(func() { replies[i], failures[i] = p.ask(numbered) }); words[0] == "repeat" {
			running.Wait()
		}
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return checkReplies(slices.Concat(replies...), want)
}

func (p *player) expect(words []string, want string) error {
	replies, err := p.ask(words)
	if err != nil {
		return err
	}
	return checkReplies(replies, want)
}

// ask makes calls in turn.
func (p *player) ask(words []string) (replies []string, err error) {
	calls, err := parseCalls(words, ";")
	if err != nil {
		return nil, err
	}
	for _, c := range calls {
		name := frontFor(p.front, c)
		reply, err := p.deployment.front(name)(p.t.Context(), c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		replies = append(replies, reply)
	}
	return replies, nil
}
