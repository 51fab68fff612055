package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// CheckLiveChange says why a running node that keeps its own counts cannot go
// from c to next. It can if every key keeps its class and the same cells: then
// each op carries all that differs, and ops under both configs may meet.
func (c *Config) CheckLiveChange(next *Config) error {
	switch {
	case c.Calendar.zone.String() != next.Calendar.zone.String():
		return errors.New("timezone has changed")
	case !reflect.DeepEqual(c.mirrors, next.mirrors):
		return errors.New("a mirror has changed")
	}
	for _, rule := range slices.Concat(c.rules, next.rules) {
		if setting := fixedDifference(c.Rule([]byte(rule.Prefix)), next.Rule([]byte(rule.Prefix))); setting != "" {
			return fmt.Errorf("%s has changed for the keys under %q", setting, rule.Prefix)
		}
	}
	return nil
}

// fixedDifference names a setting that shapes stored cells, and in which two rules for the same keys differ.
func fixedDifference(old, next *Rule) string {
	switch {
	case old.Class != next.Class:
		return "class"
	case (old.MaxKeys > 0) != (next.MaxKeys > 0) || old.MaxKeys > 0 && old.Prefix != next.Prefix:
		return "the rule that counts max_keys"
	case old.ExactVisitors != next.ExactVisitors:
		return "visitors"
	case old.KeepVisitors != next.KeepVisitors:
		return "keep_visitors"
	case old.History != next.History:
		return "history"
	case old.KeepHistory != next.KeepHistory:
		return "keep_history"
	case !slices.Equal(old.Rankings, next.Rankings):
		return "top"
	}
	return ""
}

// CountsAs reports whether two configs differ in nothing but tokens and public.
func (c *Config) CountsAs(other *Config) bool {
	return bytes.Equal(c.Encode(), other.Encode()) && reflect.DeepEqual(c.mirrors, other.mirrors)
}

// IsAccessOnly reports whether the file holds only tokens, and rules with only a prefix and public.
func (c *Config) IsAccessOnly() bool {
	return c.Calendar.zone == time.UTC && len(c.mirrors) == 0 && !slices.ContainsFunc(c.rules, func(r *Rule) bool { return r.Settings() != nil })
}
