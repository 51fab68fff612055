package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var columns = []string{"#", "Work", "Ratio", "Goal", "Met", "reckon", "CPU/op", "p99", "Best peer", "CPU/op", "p99", "Notes"}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func tableHead(names ...string) string {
	return tableRow(names...) + strings.Repeat("| --- ", len(names)) + "|\n"
}

func printHeading(s settings) {
	fmt.Printf("%s, %s keys, the median of %d runs of %s: half that for reads, and for reckon's heavy writes until a checkpoint ends.\n\n",
		machine(), humanize.Comma(int64(s.keys)), s.runs, s.runLength)
	fmt.Print(tableHead(columns...))
}

func printResult(r result, took time.Duration) {
	r.Remarks = slices.Concat(r.Remarks, r.Runs, []string{"took " + took.Round(time.Second).String()})
	fmt.Print(r.tableRow())
}

func (r result) tableRow() string {
	var ratio, met string
	if r.Ratio > 0 {
		ratio = formatRatio(r.Ratio)
	}
	if r.loses() {
		ratio = "**" + ratio + ", loses**"
	}
	switch {
	case r.Failure != "":
		met = "**failed**"
	case r.Goal != "" && r.Met:
		met = "yes"
	case r.Goal != "":
		met = "**no**"
	}
	return tableRow(fmt.Sprint(r.Row), r.Work, ratio, r.Goal, met, r.Ours.Value, r.Ours.CPUPerOp, r.Ours.P99,
		r.Peer.Value, r.Peer.CPUPerOp, r.Peer.P99, strings.Join(r.Remarks, "; "))
}

// markdown is the report's part of the page.
func (r *report) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n![How many times better reckon is than the best peer, for each line that has one](%s)\n\n%s", chartFile, tableHead(columns...))
	machines := map[string]bool{}
	for _, result := range r.results {
		text.WriteString(result.tableRow())
		machines[result.Machine] = true
	}
	for _, d := range deployments() {
		for _, result := range d.summarize(r.findings) {
			text.WriteString(result.tableRow())
		}
	}
	delete(machines, "")
	fmt.Fprintf(&text, "\nMeasured on %s. [%s](%[2]s) has the range of each line's runs, and [%s](%[3]s) every call of the sweep.\n\n",
		strings.Join(slices.Sorted(maps.Keys(machines)), " and "), resultsFile, sweepFile)
	return text.String()
}

// summarize gives a sweep's totals, and a line for each fault. Where another
// server stands behind reckon nearly every call loses, so only the worst get one.
func (d deployment) summarize(all []finding) []result {
	const worstShown = 3
	findings := slices.DeleteFunc(slices.Clone(all), func(f finding) bool { return f.Mode != d.name })
	if len(findings) == 0 {
		return nil
	}
	keep := func(test func(finding) bool) []finding {
		return slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return !test(f) })
	}
	raced := keep(func(f finding) bool { return f.RedisRate > 0 })
	slices.SortStableFunc(raced, func(a, b finding) int { return cmp.Compare(a.ratio(), b.ratio()) })
	losing, growing, failed := len(keep(finding.loses)), len(keep(finding.grows)), keep(func(f finding) bool { return f.Failure != "" })

	summary := result{Row: d.row, Work: fmt.Sprintf("**sweep of %s**: %d calls", d.name, len(findings)), Goal: "none loses or grows", Met: losing+growing+len(failed) == 0}
	if len(raced) > 0 {
		summary.Ratio = raced[len(raced)/2].ratio()
		summary.Lead = summary.Ratio
	}
	summary.Remarks = []string{fmt.Sprintf("the ratio is the median of the %d that Redis has, of which %d lose; %d grow faster than their work", len(raced), losing, growing)}
	if !d.rivalsRedis && losing > worstShown {
		losing = worstShown
		summary.Remarks = append(summary.Remarks, "the worst follow")
	}
	if findings[0].Remark != "" {
		summary.Remarks = append(summary.Remarks, findings[0].Remark)
	}
	faults := slices.Clone(raced[:losing])
	for _, f := range slices.Concat(keep(finding.grows), failed) {
		if !slices.Contains(faults, f) {
			faults = append(faults, f)
		}
	}
	return append([]result{summary}, mapSlice(faults, func(f finding) result { return f.result(d.row) })...)
}

func (f finding) result(row int) result {
	r := result{Row: row, Work: f.Call, Failure: f.Failure}
	if f.Failure != "" {
		return r
	}
	cpu := func(micros float64) string { return formatDuration(time.Duration(micros * float64(time.Microsecond))) }
	r.Ours = figures{Value: opsPerSecond.format(f.Rate), CPUPerOp: cpu(f.CPU)}
	if f.RedisRate > 0 {
		r.Ratio, r.Lead = f.ratio(), f.ratio()
		r.Peer = figures{Value: string(redis) + " " + opsPerSecond.format(f.RedisRate), CPUPerOp: cpu(f.RedisCPU)}
	}
	if f.grows() {
		r.Remarks = []string{fmt.Sprintf("**grows**: %.1f times the CPU in ten times the data", f.Growth)}
	}
	return r
}

func printFinding(row int, f finding) {
	r := f.result(row)
	if f.Failure == "" && !f.grows() {
		r.Remarks = []string{fmt.Sprintf("growth %.1f", f.Growth)}
	}
	fmt.Print(r.tableRow())
}

func formatRatio(ratio float64) string {
	switch {
	case ratio < 0.1:
		return fmt.Sprintf("%.2gx", ratio)
	case ratio < 10:
		return fmt.Sprintf("%.2fx", ratio)
	}
	return fmt.Sprintf("%.1fx", ratio)
}

func (u unit) format(value float64) string {
	switch u {
	case bytesEach:
		return fmt.Sprintf("%.1f B", value)
	case mebibytes:
		return fmt.Sprintf("%.0f MiB", value)
	case milliseconds:
		return fmt.Sprintf("%.1f ms", value)
	case seconds:
		return fmt.Sprintf("%.2f s", value)
	}
	if value < 1 {
		return fmt.Sprintf("%.2g/s", value)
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
