// Package config reads the config file and finds the rule that applies to a key.
package config

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"
)

// Class says when a write to a key is acknowledged.
type Class uint8

const (
	// Strong writes are acknowledged once decided and on disk.
	Strong Class = iota
	// Eventual writes are acknowledged once in the log.
	Eventual
	// Buffered writes are acknowledged once in memory.
	Buffered
)

var classNames = []string{Strong: "strong", Eventual: "eventual", Buffered: "buffered"}

func (c Class) String() string { return classNames[c] }

// MarshalText gives the class's name.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a class by its name, in any letter case.
func (c *Class) UnmarshalText(text []byte) error {
	i := slices.Index(classNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("class is %q, but must be strong, eventual or buffered", text)
	}
	*c = Class(i)
	return nil
}

// A Rule holds the settings of the keys that start with its prefix.
type Rule struct {
	Prefix string
	Class  Class
	// Min and Max bound counters and fields. Unset, they are the ends of int64.
	Min, Max int64
	// MaxKeys caps the number of keys under the rule; 0 means no cap.
	MaxKeys int64

	// ExactVisitors counts visitors by set rather than by sketch.
	ExactVisitors bool
	// KeepVisitors and KeepHistory are how many days before today are kept.
	KeepVisitors, KeepHistory int
	// RepeatWindow, unless 0, is the time in which a visitor's views count once.
	RepeatWindow time.Duration
	History      bool
	Top          bool
	// Public lets anyone read the counts. Like tokens, it is each process's own affair.
	Public bool `json:"-"`

	// Rankings are the prefixes whose top lists hold the rule's keys: its own,
	// and those of the rules that enclose it.
	Rankings []string `json:"-"`
	// Sources are those of the mirrors that can cover the rule's keys.
	Sources []*Source `json:"-"`

	// parent is the rule with the longest prefix that this one's starts with.
	parent *Rule
}

// maxHourlyDays is how many days before today keep their history by the hour.
const maxHourlyDays = 90

func defaultRule() *Rule {
	return &Rule{Min: math.MinInt64, Max: math.MaxInt64, KeepVisitors: 90, KeepHistory: 400}
}

// KeepHours is KeepHistory for the history by the hour.
func (r *Rule) KeepHours() int { return min(r.KeepHistory, maxHourlyDays) }

// KeepsDays reports whether each day's total is kept, for history or for top lists.
func (r *Rule) KeepsDays() bool { return r.History || len(r.Rankings) > 0 }

// Parent returns the rule that would apply to this one's keys without it, or nil.
func (r *Rule) Parent() *Rule { return r.parent }

// Config is a checked config file. It never changes.
type Config struct {
	Calendar Calendar
	// rules is sorted by prefix, and starts with the empty one.
	rules   []*Rule
	mirrors []*Mirror
	sources []*Source
	tokens  []*Token
	// scope, unless nil, has the only keys that the rules are for. See Within.
	scope Prefixes
}

// Default returns the config of a node without a file: every key is strong.
func Default() *Config { return newConfig(nil, time.UTC) }

func newConfig(rules []*Rule, zone *time.Location) *Config {
	if !slices.ContainsFunc(rules, func(r *Rule) bool { return r.Prefix == "" }) {
		rules = append(rules, defaultRule())
	}
	slices.SortFunc(rules, func(a, b *Rule) int { return strings.Compare(a.Prefix, b.Prefix) })
	for i, rule := range rules {
		if i > 0 {
			rule.parent = rules[i-1].enclosing([]byte(rule.Prefix))
			rule.Rankings = slices.Clip(rule.parent.Rankings)
		}
		if rule.Top {
			rule.Rankings = append(rule.Rankings, rule.Prefix)
		}
	}
	return &Config{Calendar: Calendar{zone}, rules: rules}
}

// Rules returns every rule in prefix order, the one for all other keys first.
func (c *Config) Rules() []*Rule { return c.rules }

// Rule returns the rule with the longest prefix that key starts with.
func (c *Config) Rule(key []byte) *Rule {
	if c.scope != nil && !c.scope.Cover(key) {
		return outOfScope
	}
	// Every prefix of key is also a prefix of the last rule that sorts at or before key.
	last := sort.Search(len(c.rules)-1, func(i int) bool { return c.rules[i+1].Prefix > string(key) })
	return c.rules[last].enclosing(key)
}

func (r *Rule) enclosing(key []byte) *Rule {
	for len(key) < len(r.Prefix) || string(key[:len(r.Prefix)]) != r.Prefix {
		r = r.parent
	}
	return r
}

// Mirrors returns the file's mirrors. A config from Decode has only their Sources.
func (c *Config) Mirrors() []*Mirror { return c.mirrors }

// Mirror returns the mirror with a name, or nil.
func (c *Config) Mirror(name string) *Mirror {
	if i := slices.IndexFunc(c.mirrors, func(m *Mirror) bool { return m.Name == name }); i >= 0 {
		return c.mirrors[i]
	}
	return nil
}

// Sources returns the sources of all mirrors, by name.
func (c *Config) Sources() []*Source { return c.sources }

func (c *Config) withMirrors(mirrors []*Mirror) *Config {
	var sources []*Source
	for _, m := range mirrors {
		sources = append(sources, &m.Source)
	}
	c.mirrors = mirrors
	return c.withSources(sources)
}

// withSources tells each rule which sources can cover its keys, so that other keys cost nothing.
func (c *Config) withSources(sources []*Source) *Config {
	c.sources = slices.SortedFunc(slices.Values(sources), func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	for _, source := range c.sources {
		for _, rule := range c.rules {
			if strings.HasPrefix(rule.Prefix, source.Prefix) || rule == c.Rule([]byte(source.Prefix)) {
				rule.Sources = append(rule.Sources, source)
			}
		}
	}
	return c
}
