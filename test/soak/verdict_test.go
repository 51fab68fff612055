//go:build external && linux

package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A promise is one of those in docs/guarantees.md.
type promise int

const (
	// noPromise is any other failure, such as a deployment that does not recover.
	noPromise promise = iota
	kept
	once
	neverFalls
	neverZero
	refusesWhenFull
)

func (p promise) String() string {
	if p == noPromise {
		return "the soak failed"
	}
	return fmt.Sprintf("promise %d is broken (%s)", p, [...]string{
		kept: "acknowledged means kept", once: "nothing counts twice", neverFalls: "counts do not fall by accident",
		neverZero: "an outage is an error, never a zero", refusesWhenFull: "full means refused",
	}[p])
}

// A verdict gathers the failures of a run, the first few of each promise.
type verdict struct {
	mu       sync.Mutex
	failures map[promise][]string
}

func (v *verdict) add(p promise, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failures == nil {
		v.failures = map[promise][]string{}
	}
	if len(v.failures[p]) < 3 {
		v.failures[p] = append(v.failures[p], text)
	}
}

func (v *verdict) broken() []promise {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Sorted(maps.Keys(v.failures))
}

func (v *verdict) failed() bool { return len(v.broken()) > 0 }

// String is for when the run has ended.
func (v *verdict) String() string {
	var lines []string
	for _, p := range v.broken() {
		for _, text := range v.failures[p] {
			lines = append(lines, fmt.Sprint(p, ": ", text))
		}
	}
	return strings.Join(lines, "\n")
}

// A checklist counts things that must each happen, so that a run cannot pass by doing nothing.
type checklist struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *checklist) expect(names ...string) { c.add(0, names) }
func (c *checklist) tick(names ...string)   { c.add(1, names) }

func (c *checklist) add(n int, names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	for _, name := range names {
		c.counts[name] += n
	}
}

func (c *checklist) snapshot() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counts)
}

func (c *checklist) missing() []string {
	counts := c.snapshot()
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n > 0 })
	return slices.Sorted(maps.Keys(counts))
}

func (c *checklist) total() (total int) {
	for _, n := range c.snapshot() {
		total += n
	}
	return total
}

func (c *checklist) String() string {
	var text strings.Builder
	counts := c.snapshot()
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%9d  %s\n", counts[name], name)
	}
	return text.String()
}
