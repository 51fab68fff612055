package main

import (
	"strings"

	"github.com/reckon/reckon/internal/load"
)

// minKeys leaves something of the smallest dataset.
const minKeys = 1000

// A dataset is a family of keys, and how to count on them.
type dataset struct {
	pattern string
	// size scales the dataset to the number of keys that the flags ask for.
	size func(asked int) size
	// rule is the settings of reckon's rule for the keys, as in its config file.
	rule string
	// config is more of that file.
	config string
	// neverRewritten spares the peers their AOF rewrites.
	neverRewritten bool
	// ours is for reckon, and theirs for its peers.
	ours, theirs dialect
}

// A size says how many keys are preloaded, and with how many writes each.
type size struct{ keys, writesEach int }

// keyShare is a share of the keys, each with the same writes at any scale.
func keyShare(oneIn, writesEach int) func(int) size {
	return func(asked int) size { return size{max(asked/oneIn, 1), writesEach} }
}

// writeShare is the same keys at any scale, each with a share of the writes.
func writeShare(keys, oneIn int) func(int) size {
	return func(asked int) size { return size{keys, asked / oneIn} }
}

// A dialect is the commands by which one product holds a dataset.
type dialect struct {
	// prepare is sent once, before the first write.
	prepare [][]any
	write   load.Commands
	// bulk, if set, gives bulkKeys new keys their first write, faster than write does.
	bulk   load.Commands
	totals []total
	// verify, if set, checks what is not a total.
	verify func(*server) error
}

// alike returns a dataset on which every product takes the same commands.
func alike(pattern string, size func(int) size, write string, t total) *dataset {
	d := dialect{write: load.Commands{write}, totals: []total{t}}
	return &dataset{pattern: pattern, size: size, ours: d, theirs: d}
}

const bulkKeys = 100

func countersNamed(pattern string, size func(int) size) *dataset {
	data := alike(pattern, size, "INCR {key}", total{read: "GET {key}", perWrite: 1})
	data.theirs.bulk = load.Commands{"MSET" + strings.Repeat(" {newkey} 1", bulkKeys)}
	return data
}

var (
	counters       = countersNamed("video:{n}", keyShare(1, 1))
	opaqueCounters = countersNamed("{uuid}", keyShare(1, 1))
	hashes         = alike("article:{n}", keyShare(10, 1), "HINCRBY {key} views 1", total{read: "HGET {key} views", perWrite: 1})
)
