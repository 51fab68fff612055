package wire

import (
	"encoding/json"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/reckon/reckon/internal/config"
)

// A Greeting is what a relay must know of a server.
type Greeting struct {
	Version int `json:"version"`
	// Instance names the counts. All nodes of a cluster have the same one, and an emptied server has a new one.
	Instance   string `json:"instance"`
	Partitions int    `json:"partitions"`
	// Epoch changes when the counts are taken back: by a restore, or with a cluster's log.
	Epoch string `json:"epoch,omitempty"`
	// Rules are as config.Decode reads them.
	Rules        json.RawMessage `json:"rules"`
	RulesVersion string          `json:"rules_version"`
	// Edge says that the server takes only runs, so that no relay can stand before it.
	Edge bool `json:"edge,omitempty"`
}

// Greet returns a server's greeting.
func Greet(instance string, partitions int, rules *config.Config) Greeting {
	text := rules.Encode()
	version := strconv.FormatUint(xxhash.Sum64(text), 16)
	return Greeting{Version: CallVersion, Instance: instance, Partitions: partitions, Rules: text, RulesVersion: version}
}
