package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAReportKeepsWhatWasNotMeasuredAgain(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, pageFile), []byte("above\n"+beginMarker+"stale\n"+endMarker+"below\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	measured := func(row int, u unit, ours, theirs float64) result {
		l := rows()[row][0]
		r := result{Row: row, Work: l.work, Goal: l.goal.text}
		r.fill(l.goal, comparison{
			unit: u, ours: contender{samples: []sample{{value: ours}}}, peers: []contender{{name: "Redis", samples: []sample{{value: theirs}}}},
		}, fullSize)
		return r
	}
	found := func(call string, rate, growth float64) []finding {
		return []finding{{Mode: "a node", Call: call, Rate: rate, Growth: growth, RedisRate: 100}}
	}
	for _, part := range []struct {
		result   result
		findings []finding
	}{
		{measured(7, bytesEach, 20, 50), found("RESP GET", 1, 1)},
		{measured(1, opsPerSecond, 900, 100), slices.Concat(found("RESP TTL", 25, 1), found("RESP SET", 300, 8))},
		{measured(1, opsPerSecond, 50, 100), found("RESP GET", 200, 1)},
	} {
		r, err := openReport(dir)
		if err != nil {
			t.Fatal(err)
		}
		r.noteResult(part.result)
		r.noteFindings(part.findings)
		if err := r.save(); err != nil {
			t.Fatal(err)
		}
	}

	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	page := read(pageFile)
	rest := page
	for _, want := range []string{
		"above\n", "| **0.50x, loses** | ≥ 2x | **no** |", "| 0.40x | ≤ 0.5x | yes |", "3 calls | 2.00x |", "of which 1 lose; 1 grow",
		"| RESP TTL | **0.25x, loses** |", "| RESP SET | 3.00x |", "**grows**", "below\n",
	} {
		var ok bool
		if _, rest, ok = strings.Cut(rest, want); !ok {
			t.Fatalf("%q is missing or out of order in\n%s", want, page)
		}
	}
	for _, gone := range []string{"stale", "9.00x", "RESP GET"} {
		if strings.Contains(page, gone) {
			t.Errorf("%q is still in\n%s", gone, page)
		}
	}
	// Less memory is better, so its bar is the ratio's inverse.
	if chart := read(chartFile); !strings.Contains(chart, ">2.50x<") || xml.Unmarshal([]byte(chart), new(struct{})) != nil {
		t.Errorf("the chart is malformed, or lacks a lead of 2.5:\n%s", chart)
	}
}

func TestEveryRowIsRunOnce(t *testing.T) {
	all := mapSlice(deployments(), func(d deployment) int { return d.row })
	for number := range rows() {
		all = append(all, number)
	}
	if slices.Sort(all); !slices.Equal(all, slices.Sorted(slices.Values(order))) {
		t.Errorf("the rows are %v, but their order is %v", all, order)
	}
	if got, err := parseRows("3-5,1"); err != nil || !slices.Equal(got, []int{1, 4, 5, 3}) {
		t.Errorf("3-5,1 gave %v, %v", got, err)
	}
	for _, bad := range []string{"0", "5-3", "1-99", "x", "1,"} {
		if _, err := parseRows(bad); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}
