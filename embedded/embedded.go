// Package embedded runs a reckon node inside the program, on a data directory
// of its own. The directory is the same as that of "reckon serve", and only one
// of them can have it open.
package embedded

import (
	"errors"
	"log/slog"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/standalone"
)

// Options configure a node. With the zero value, every key is strong.
type Options struct {
	// Rules give keys their settings by prefix. The longest prefix wins.
	Rules []Rule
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

// A Rule is a [[rule]] section of the config file.
type Rule struct {
	Prefix string `toml:"prefix"`
	Class  Class  `toml:"class,omitempty"`
	// Min and Max bound the rule's counters and fields. Write new(int64(0)) for a bound of 0.
	Min *int64 `toml:"min,omitempty"`
	Max *int64 `toml:"max,omitempty"`
	// MaxKeys, unless 0, caps the number of keys under the rule.
	MaxKeys int64 `toml:"max_keys,omitempty"`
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
	return reckon.NewClient(node), nil
}

func (o Options) config() (*config.Config, error) {
	if o.ConfigFile == "" {
		return config.FromStruct("embedded.Options", struct {
			Rules []Rule `toml:"rule,omitempty"`
		}{o.Rules})
	}
	if len(o.Rules) > 0 {
		return nil, errors.New("embedded.Options has both Rules and ConfigFile; set one")
	}
	return config.Load(o.ConfigFile)
}
