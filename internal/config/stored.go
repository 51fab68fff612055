package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// stored is a config as a cluster keeps it, with every default written out.
type stored struct {
	Zone    string
	Rules   []*Rule
	Sources []*Source `json:",omitempty"`
	Scope   Prefixes  `json:",omitzero"`
}

// Encode returns a text that is the same for all configs with the same meaning.
func (c *Config) Encode() []byte {
	text, _ := json.Marshal(stored{c.Calendar.zone.String(), c.rules, c.sources, c.scope}) //nolint:errchkjson // nothing in a rule can fail
	return text
}

// Decode reads what Encode wrote.
func Decode(text []byte) (*Config, error) {
	var s stored
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, fmt.Errorf("read the stored rules: %w", err)
	}
	if slices.Contains(s.Rules, nil) || slices.Contains(s.Sources, nil) {
		return nil, errors.New("read the stored rules: one of them is null")
	}
	zone, err := time.LoadLocation(s.Zone)
	if err != nil {
		return nil, fmt.Errorf("read the stored rules: %w", err)
	}
	c := newConfig(s.Rules, zone).withSources(s.Sources)
	c.scope = s.Scope
	return c, nil
}
