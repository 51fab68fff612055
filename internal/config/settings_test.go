package config_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("f.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWhatARuleKeeps(t *testing.T) {
	c := parse(t, `
[[rule]]
prefix = "video:"
visitors = "set"
keep_visitors = "7d"
repeat_window = "30m"
history = true
keep_history = "720h"

[[rule]]
prefix = "video:live:"
`)
	if r := c.Rule([]byte("video:1")); !r.ExactVisitors || r.KeepVisitors != 7 || r.RepeatWindow != 30*time.Minute ||
		!r.History || r.KeepHistory != 30 || r.KeepHours() != 30 || !r.KeepsDays() || r.Top {
		t.Errorf("video:1 has the rule %+v", r)
	}
	for _, key := range []string{"video:live:1", "other"} {
		if r := c.Rule([]byte(key)); r.ExactVisitors || r.KeepVisitors != 90 || r.RepeatWindow != 0 ||
			r.KeepHistory != 400 || r.KeepHours() != 90 || r.KeepsDays() {
			t.Errorf("%s has the rule %+v, not the defaults", key, r)
		}
	}
}

func TestATopListHoldsTheKeysOfRulesWithinIt(t *testing.T) {
	c := parse(t, `rule = [{prefix = "a", top = true}, {prefix = "ab"}, {prefix = "abc", top = true}, {prefix = "abd", top = true}, {prefix = "b"}]`)
	for key, want := range map[string][]string{"a1": {"a"}, "ab1": {"a"}, "abc1": {"a", "abc"}, "abd1": {"a", "abd"}, "b1": nil} {
		if r := c.Rule([]byte(key)); !slices.Equal(r.Rankings, want) || r.KeepsDays() != (want != nil) {
			t.Errorf("%s is ranked under %q, want %q", key, r.Rankings, want)
		}
	}
}

func TestARuleGivesItsSettingsBack(t *testing.T) {
	for _, lines := range [][]string{
		nil,
		{"min = 0", "max = 9", "max_keys = 5"},
		{`class = "buffered"`, `visitors = "set"`, `keep_visitors = "7d"`, `repeat_window = "30m0s"`, "history = true", `keep_history = "30d"`, "top = true"},
	} {
		rules, err := config.Parse("rules", []byte("[[rule]]\nprefix = ''\n"+strings.Join(lines, "\n")))
		if err != nil {
			t.Fatal(err)
		}
		if got := rules.Rule(nil).Settings(); !slices.Equal(got, lines) {
			t.Errorf("the settings are %q, want %q", got, lines)
		}
	}
}
