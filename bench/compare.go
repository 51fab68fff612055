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
	seconds                  // less is better
	milliseconds             // less is better
)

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

// compare alternates the contenders, of which the first is reckon.
func compare(u unit, runs int, contenders []contender) (comparison, error) {
	if err := alternate(contenders, runs); err != nil {
		return comparison{}, err
	}
	peers := contenders[1:]
	slices.SortFunc(peers, func(a, b contender) int { return cmp.Compare(a.median().value, b.median().value) })
	if u == opsPerSecond {
		slices.Reverse(peers)
	}
	return comparison{unit: u, ours: contenders[0], peers: peers}, nil
}

// A goal is what a comparison should show.
type goal struct {
	text string
	met  func(comparison) bool
}

func atLeast(ratio float64) goal {
	return goal{fmt.Sprintf("≥ %gx", ratio), func(c comparison) bool { return c.ratio() >= ratio }}
}

func atMost(ratio float64) goal {
	return goal{fmt.Sprintf("≤ %gx", ratio), func(c comparison) bool { return c.ratio() <= ratio }}
}

// within is a goal that leaves the peers out.
func within(limit float64, symbol string) goal {
	return goal{fmt.Sprintf("≤ %g %s", limit, symbol), func(c comparison) bool { return c.ours.median().value <= limit }}
}

func (g goal) and(text string, met func(ours, peer sample) bool) goal {
	return goal{g.text + ", " + text, func(c comparison) bool {
		return g.met(c) && met(c.ours.median(), c.peers[0].median())
	}}
}
