package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func printHeading(s settings) {
	fmt.Printf("%d cores (%s), %s, %s keys, the median of %d runs of %s: half that for reads, and for reckon's heavy writes until a checkpoint ends.\n\n",
		runtime.NumCPU(), processorName(), runtime.Version(), humanize.Comma(int64(s.keys)), s.runs, s.runLength)
	printColumns("#", "Work", "Ratio", "Goal", "Met", "reckon", "CPU/op", "p99", "Peer", "CPU/op", "p99", "Notes")
}

func printColumns(columns ...string) {
	printCells(columns...)
	fmt.Println(strings.Repeat("| --- ", len(columns)) + "|")
}

func printLine(number int, l line, c comparison, took time.Duration) {
	met := "**no**"
	if l.goal.met(c) {
		met = "yes"
	}
	var ratio, peerValue string
	var peer sample
	if len(c.peers) > 0 {
		peer = c.peers[0].median()
		ratio, peerValue = fmt.Sprintf("%.2fx", c.ratio()), c.peers[0].name+" "+c.unit.format(peer.value)
	}
	ours := c.ours.median()
	printCells(fmt.Sprint(number), l.work, ratio, l.goal.text, met,
		c.unit.format(ours.value), formatDuration(ours.cpuPerOp), formatDuration(ours.p99),
		peerValue, formatDuration(peer.cpuPerOp), formatDuration(peer.p99),
		notes(c)+"; took "+took.Round(time.Second).String())
}

func printFailure(number int, l line, err error) {
	printCells(fmt.Sprint(number), l.work, "", l.goal.text, "**failed**")
	fmt.Fprintf(os.Stderr, "bench: %s: %v\n", l.work, err)
}

func printCells(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// notes gives each contender's range, and what went on behind its runs.
func notes(c comparison) string {
	all := slices.Clone(c.remarks)
	for _, side := range append([]contender{c.ours}, c.peers...) {
		note := side.name + " " + c.unit.format(side.samples[0].value)
		if len(side.samples) > 1 {
			note += " to " + c.unit.format(side.samples[len(side.samples)-1].value)
		}
		if side.background != "" {
			var total int64
			for _, s := range side.samples {
				total += s.background
			}
			note += fmt.Sprintf(", %s: %d", side.background, total)
		}
		if allocs := side.median().allocsPerOp; allocs > 0 {
			note += fmt.Sprintf(", allocations/op: %.4f", allocs)
		}
		all = append(all, note)
	}
	return strings.Join(all, "; ")
}

func (u unit) format(value float64) string {
	switch u {
	case bytesEach:
		return fmt.Sprintf("%.1f B", value)
	case milliseconds:
		return fmt.Sprintf("%.1f ms", value)
	case seconds:
		return fmt.Sprintf("%.2f s", value)
	}
	scaled, prefix := humanize.ComputeSI(value)
	return fmt.Sprintf("%.4g%s/s", scaled, prefix)
}

// formatDuration keeps three digits.
func formatDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	step := time.Nanosecond
	for d >= 1000*step {
		step *= 10
	}
	return d.Round(step).String()
}
