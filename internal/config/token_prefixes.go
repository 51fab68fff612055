package config

import (
	"slices"
	"sort"
	"strings"
)

// Prefixes name a part of the keys. They are sorted, and none starts with another.
type Prefixes []string

func newPrefixes(given []string) (p Prefixes) {
	for _, prefix := range slices.Sorted(slices.Values(given)) {
		if !p.Cover([]byte(prefix)) {
			p = append(p, prefix)
		}
	}
	return p
}

// Cover reports whether key starts with one of the prefixes.
func (p Prefixes) Cover(key []byte) bool {
	after := sort.Search(len(p), func(i int) bool { return p[i] > string(key) })
	return after > 0 && len(key) >= len(p[after-1]) && string(key[:len(p[after-1])]) == p[after-1]
}

// Narrow returns the prefixes of the keys that both p and prefix cover.
func (p Prefixes) Narrow(prefix string) Prefixes {
	if p.Cover([]byte(prefix)) {
		return Prefixes{prefix}
	}
	return slices.DeleteFunc(slices.Clone(p), func(own string) bool { return !strings.HasPrefix(own, prefix) })
}

// outOfScope is the rule of the keys that a config from Within knows nothing of.
var outOfScope = defaultRule()

// Within returns the rules as a relay learns them whose token writes only some
// keys. They tell nothing of the others, and make those strong. So the relay
// asks the server about each, and never acknowledges a write that would be refused.
func (c *Config) Within(scope Prefixes) *Config {
	var rules []*Rule
	for _, rule := range c.rules {
		if len(scope.Narrow(rule.Prefix)) > 0 {
			settings := *rule
			settings.Rankings, settings.Sources, settings.parent = nil, nil, nil
			rules = append(rules, &settings)
		}
	}
	sources := slices.DeleteFunc(slices.Clone(c.sources), func(s *Source) bool { return len(scope.Narrow(s.Prefix)) == 0 })
	part := newConfig(rules, c.Calendar.zone).withSources(sources)
	part.scope = scope
	return part
}
