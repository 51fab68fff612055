// Package embedded runs a reckon node inside the program, on a data directory
// of its own. The directory is the same as that of "reckon serve", and only one
// of them can have it open.
package embedded

import (
	"errors"
	"log/slog"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/standalone"
)

// Options configure a node. With the zero value, every key is strong.
type Options struct {
	// Rules give keys their settings by prefix. The longest prefix wins.
	Rules []Rule
	// TimeZone says where days begin, as in "Asia/Shanghai". The default is UTC.
	TimeZone string
	// ConfigFile names a TOML file to read the settings from instead.
	ConfigFile string
	// MaxMemory is the bytes that the node may use, at least 64 MiB. The default
	// is three quarters of what the container or the machine has; it uses only
	// what the counts need.
	MaxMemory int64
	// Logger gets the node's warnings and errors. The default is slog.Default().
	Logger *slog.Logger
}

// Class says when a write is acknowledged.
type Class string

const (
	// Strong writes return once they are decided and on disk. It is the default.
	Strong Class = "strong"
	// Eventual writes return once they are in the log.
	Eventual Class = "eventual"
	// Buffered writes return once they are in memory. A crash loses the last 100 ms or so.
	Buffered Class = "buffered"
)

// VisitorCounting is a way of counting distinct visitors.
type VisitorCounting string

const (
	// BySketch estimates them, to within about 1%, in at most 12 KB a day.
	BySketch VisitorCounting = "sketch"
	// BySet counts them exactly, in about 40 bytes each.
	BySet VisitorCounting = "set"
)

// Day is 24 hours, for a rule's KeepVisitors and KeepHistory.
const Day = 24 * time.Hour

// A Rule is a [[rule]] section of the config file.
type Rule struct {
	Prefix string `toml:"prefix"`
	Class  Class  `toml:"class,omitempty"`
	// Min and Max bound the rule's counters and fields. Write new(int64(0)) for a bound of 0.
	Min *int64 `toml:"min,omitempty"`
	Max *int64 `toml:"max,omitempty"`
	// MaxKeys, unless 0, caps the number of keys under the rule.
	MaxKeys int64 `toml:"max_keys,omitempty"`

	// Visitors is how they are counted. The default is [BySketch].
	Visitors VisitorCounting `toml:"visitors,omitempty"`
	// KeepVisitors is for how long daily visitors are kept, in whole days. The default is 90 * [Day].
	KeepVisitors time.Duration `toml:"-"`
	// RepeatWindow, unless 0, is the time in which a visitor's views count once.
	RepeatWindow time.Duration `toml:"-"`
	// History keeps what is added in each hour and day.
	History bool `toml:"history,omitempty"`
	// KeepHistory is for how long that is kept, in whole days. The default is 400 * [Day].
	KeepHistory time.Duration `toml:"-"`
	// Top ranks the keys under the prefix.
	Top bool `toml:"top,omitempty"`
}

// A section is a Rule with its durations in text, as the config file has them.
type section struct {
	Rule
	KeepVisitors string `toml:"keep_visitors,omitempty"`
	RepeatWindow string `toml:"repeat_window,omitempty"`
	KeepHistory  string `toml:"keep_history,omitempty"`
}

func (r Rule) section() section {
	text := func(d time.Duration) string {
		if d == 0 {
			return ""
		}
		return d.String()
	}
	return section{r, text(r.KeepVisitors), text(r.RepeatWindow), text(r.KeepHistory)}
}

// Open opens the data directory dir, creating it if need be, and recovers
// whatever was acknowledged there. Close the client to release the directory.
func Open(dir string, options Options) (*reckon.Client, error) {
	rules, err := options.config()
	if err != nil {
		return nil, err
	}
	node, err := standalone.Open(standalone.Options{Dir: dir, Config: rules, MaxMemory: options.MaxMemory, Logger: options.Logger})
	if err != nil {
		return nil, err
	}
	return reckon.NewClient(node, rules.Calendar), nil
}

func (o Options) config() (*config.Config, error) {
	if o.ConfigFile == "" {
		var sections []section
		for _, rule := range o.Rules {
			sections = append(sections, rule.section())
		}
		return config.FromStruct("embedded.Options", struct {
			TimeZone string    `toml:"timezone,omitempty"`
			Rules    []section `toml:"rule,omitempty"`
		}{o.TimeZone, sections})
	}
	if len(o.Rules) > 0 || o.TimeZone != "" {
		return nil, errors.New("embedded.Options has both ConfigFile and Rules or TimeZone; set one or the other")
	}
	rules, err := config.Load(o.ConfigFile)
	if err == nil && len(rules.Mirrors()) > 0 {
		return nil, errors.New("the config file has a [[mirror]], which only reckon serve runs")
	}
	return rules, err
}
