package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
)

// A result is a measured line, as it is saved.
type result struct {
	Row  int    `json:"row"`
	Work string `json:"work"`
	Goal string `json:"goal,omitempty"`
	Met  bool   `json:"met"`
	// Ratio is reckon's figure over the best peer's, or 0 if there is none.
	Ratio float64 `json:"ratio,omitempty"`
	// Lead is how many times better reckon is: the ratio, or for bytes and times
	// its inverse. GoalLead is the lead that would just meet the goal.
	Lead     float64 `json:"lead,omitempty"`
	GoalLead float64 `json:"goal_lead,omitempty"`

	Ours    figures  `json:"reckon"`
	Peer    figures  `json:"peer,omitzero"`
	Remarks []string `json:"remarks,omitempty"`
	// Runs gives each contender's range, and what went on behind its runs.
	Runs    []string `json:"runs,omitempty"`
	Machine string   `json:"machine,omitempty"`
	Failure string   `json:"failure,omitempty"`
}

// figures are those of a median run.
type figures struct {
	Value    string `json:"value"`
	CPUPerOp string `json:"cpu_per_op,omitempty"`
	P99      string `json:"p99,omitempty"`
}

func (r *result) fill(g goal, c comparison, measuredAt sizes) {
	figuresOf := func(name string, s sample) figures {
		return figures{name + c.unit.format(s.value), formatDuration(s.cpuPerOp), formatDuration(s.p99)}
	}
	r.Met, r.Ours, r.Machine = g.met(c), figuresOf("", c.ours.median()), machine()
	r.Remarks = slices.Concat(c.remarks, measuredAt.departures())
	for _, side := range append([]contender{c.ours}, c.peers...) {
		r.Runs = append(r.Runs, side.describeRuns(c.unit))
	}
	if len(c.peers) == 0 {
		return
	}
	peer := c.peers[0].median()
	r.Peer = figuresOf(c.peers[0].name+" ", peer)
	if c.ours.median().value <= 0 || peer.value <= 0 {
		return // net memory, at a size too small to show
	}
	r.Ratio, r.Lead = rounded(c.ratio()), rounded(c.unit.lead(c.ratio()))
	if g.ratio != nil {
		r.GoalLead = rounded(c.unit.lead(g.ratio(peer)))
	}
}

func (r result) loses() bool { return r.Lead > 0 && r.Lead < 1 }

// rounded keeps four digits, which is more than any run repeats.
func rounded(x float64) float64 {
	scale := math.Pow(10, 3-math.Floor(math.Log10(x)))
	return math.Round(x*scale) / scale
}

func machine() string {
	return fmt.Sprintf("%d cores (%s), %s", runtime.NumCPU(), processorName(), runtime.Version())
}

// departures names the flags by which a measurement was not of the full size.
func (s sizes) departures() []string {
	var flags []string
	note := func(name string, got, full any) {
		if got != full {
			flags = append(flags, fmt.Sprint("-", name, " ", got))
		}
	}
	note("keys", s.keys, fullSize.keys)
	note("runs", s.runs, fullSize.runs)
	note("run", s.runLength, fullSize.runLength)
	note("idle", s.idle, fullSize.idle)
	if flags == nil {
		return nil
	}
	return []string{"measured with `" + strings.Join(flags, " ") + "`"}
}

func (c contender) describeRuns(u unit) string {
	text := c.name + " " + u.format(c.samples[0].value)
	if len(c.samples) > 1 {
		text += " to " + u.format(c.samples[len(c.samples)-1].value)
	}
	if c.background != "" {
		var total int64
		for _, s := range c.samples {
			total += s.background
		}
		text += fmt.Sprintf(", %s: %d", c.background, total)
	}
	if allocs := c.median().allocsPerOp; allocs > 0 {
		text += fmt.Sprintf(", allocations/op: %.4f", allocs)
	}
	return text
}
