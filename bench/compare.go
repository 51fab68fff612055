package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A unit is what a line measures.
type unit int

const (
	opsPerSecond unit = iota // more is better
	bytesEach                // less is better
	mebibytes                // less is better
	seconds                  // less is better
	milliseconds             // less is better
)

// lead turns a ratio of two figures into how many times better the first is.
func (u unit) lead(ratio float64) float64 {
	if u == opsPerSecond {
		return ratio
	}
	return 1 / ratio
}

// A sample is the outcome of one run.
type sample struct {
	value       float64
	ops         int64         // that a server was sent
	cpuPerOp    time.Duration // 0 where it does not apply, as with p99
	p99         time.Duration
	allocsPerOp float64
	// background counts the checkpoints or AOF rewrites during the run.
	background int64
}

// A contender is one side of a comparison.
type contender struct {
	name string
	// background names what its samples count as such, and is empty if they count nothing.
	background string
	run        func() (sample, error)

	samples []sample // in order of value
}

func (c contender) median() sample { return c.samples[len(c.samples)/2] }

// A comparison is reckon's runs and its peers', the best peer first.
type comparison struct {
	unit  unit
	ours  contender
	peers []contender
	// remarks are what else the reader of the table should know.
	remarks []string
}

func (c comparison) ratio() float64 { return c.ours.median().value / c.peers[0].median().value }

// alternate runs the contenders in turn, again and again.
func alternate(contenders []contender, runs int) error {
	for range runs {
		for i := range contenders {
			c := &contenders[i]
			s, err := c.run()
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			c.samples = append(c.samples, s)
		}
	}
	for _, c := range contenders {
		slices.SortFunc(c.samples, func(a, b sample) int { return cmp.Compare(a.value, b.value) })
	}
	return nil
}

// compare alternates the contenders, of which the first is reckon. A peer that
// can no longer turn out the best is spared its remaining runs.
func compare(u unit, runs int, contenders []contender) (comparison, error) {
	var beaten []contender
	for left := runs - 1; left >= 0; left-- {
		if err := alternate(contenders, 1); err != nil {
			return comparison{}, err
		}
		for i := len(contenders) - 1; i > 0 && left > 0; i-- {
			if slices.ContainsFunc(contenders[1:], func(rival contender) bool { return u.outclasses(rival, contenders[i], left) }) {
				beaten = append(beaten, contenders[i])
				contenders = slices.Delete(contenders, i, i+1)
			}
		}
	}
	return comparison{unit: u, ours: contenders[0], peers: append(u.bestFirst(contenders[1:]), beaten...)}, nil
}

// outclasses says whether the worst of a's runs beats the best of b's. With most
// runs done, that settles their medians. Before then it takes twice the figure.
func (u unit) outclasses(a, b contender, runsLeft int) bool {
	last := len(a.samples) - 1
	lead := min(u.lead(a.samples[0].value/b.samples[last].value), u.lead(a.samples[last].value/b.samples[0].value))
	return lead > 2 || lead > 1 && len(a.samples) > runsLeft
}

func (u unit) bestFirst(peers []contender) []contender {
	return slices.SortedFunc(slices.Values(peers), func(a, b contender) int {
		return cmp.Compare(1, u.lead(a.median().value/b.median().value))
	})
}

// A goal is what a comparison should show.
type goal struct {
	text string
	met  func(comparison) bool
	// ratio is the one that just meets it, beside a peer.
	ratio func(peer sample) float64
}

// noGoal is for a figure whose peer does not do the same job.
var noGoal = goal{met: func(comparison) bool { return true }}

func atLeast(ratio float64) goal {
	return goal{fmt.Sprintf("≥ %gx", ratio), func(c comparison) bool { return c.ratio() >= ratio }, func(sample) float64 { return ratio }}
}

func atMost(ratio float64) goal {
	return goal{fmt.Sprintf("≤ %gx", ratio), func(c comparison) bool { return c.ratio() <= ratio }, func(sample) float64 { return ratio }}
}

// within is a goal that leaves the peers out.
func within(limit float64, symbol string) goal {
	return goal{
		fmt.Sprintf("≤ %g %s", limit, symbol),
		func(c comparison) bool { return c.ours.median().value <= limit },
		func(peer sample) float64 { return limit / peer.value },
	}
}

func (g goal) and(text string, met func(ours, peer sample) bool) goal {
	return goal{g.text + ", " + text, func(c comparison) bool {
		return g.met(c) && met(c.ours.median(), c.peers[0].median())
	}, g.ratio}
}
