package sim

import (
	"fmt"
	"maps"
	"strings"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

// A Key is what one key holds. Its maps and slices are replaced, never
// changed, so copies of a Key may share them.
type Key struct {
	Kind op.Kind
	// Value is a counter's number, a collection's size or a sketch's count.
	Value     int64
	Entries   map[string]int64
	ExpiresAt int64 // Unix milliseconds, or 0

	// The rest is the model's. A node shows it only through reads.

	sketch  sketch.Sketch
	changes []change
	visits  []visit
}

func (k Key) exists() bool { return k.Kind != op.Any }

// read returns the number that an op is aimed at.
func (k Key) read(o *op.Op) (value int64, found bool) {
	if o.Kind.IsCollection() {
		value, found = k.Entries[string(o.Field)]
		return value, found
	}
	return k.Value, k.exists()
}

// with returns the key with a new value for the number that an op is aimed at.
func (k Key) with(o *op.Op, value int64) Key {
	if !o.Kind.IsCollection() {
		k.Kind, k.Value = op.Counter, value
		return k
	}
	entries := make(map[string]int64, len(k.Entries)+1)
	maps.Copy(entries, k.Entries)
	entries[string(o.Field)] = value
	k.Kind, k.Value, k.Entries = o.Kind, int64(len(entries)), entries
	return k
}

func (k Key) equal(other Key) bool {
	return k.Kind == other.Kind && k.Value == other.Value && k.ExpiresAt == other.ExpiresAt && maps.Equal(k.Entries, other.Entries)
}

func (k Key) String() string {
	return fmt.Sprintf("{%s %d %v, expiring at %d}", k.Kind, k.Value, k.Entries, k.ExpiresAt)
}

// Keys is all that can be read from a node.
type Keys map[string]Key

// Diff describes the first few differences from the wanted keys, and is empty if there are none.
func (got Keys) Diff(want Keys) string {
	var lines []string
	for name, key := range got {
		if !key.equal(want[name]) {
			lines = append(lines, fmt.Sprintf("%.40q is %+v, want %+v", name, key, want[name]))
		}
	}
	for name, key := range want {
		if _, ok := got[name]; !ok {
			lines = append(lines, fmt.Sprintf("%.40q is missing, want %+v", name, key))
		}
	}
	return strings.Join(lines[:min(len(lines), 3)], "\n")
}
