package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The files of a report. Only what stands between the page's markers is ours.
const (
	pageFile    = "performance.md"
	resultsFile = "performance.json"
	sweepFile   = "performance-sweep.csv"
	chartFile   = "performance.svg"

	beginMarker = "<!-- make bench writes from here -->\n"
	endMarker   = "<!-- to here -->\n"
)

// A report is the latest measurement of every line, from this run or an earlier one.
type report struct {
	dir      string // empty if nothing is to be saved
	results  []result
	findings []finding
}

// openReport fails now, not after the measuring, if the page could not be rewritten.
func openReport(dir string) (*report, error) {
	r := &report{dir: dir}
	if dir == "" {
		return r, nil
	}
	if _, _, err := r.readPage(); err != nil {
		return nil, err
	}
	return r, errors.Join(
		r.read(resultsFile, func(text []byte) error { return json.Unmarshal(text, &r.results) }),
		r.read(sweepFile, r.parseSweep))
}

func (r *report) read(name string, parse func([]byte) error) error {
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	if err == nil {
		err = parse(text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readPage returns the text on either side of ours.
func (r *report) readPage() (before, after string, err error) {
	page, err := os.ReadFile(filepath.Join(r.dir, pageFile))
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(page), beginMarker)
	_, after, found := strings.Cut(rest, endMarker)
	if !found {
		return "", "", fmt.Errorf("%s needs the lines %q and %q around its table", pageFile, beginMarker, endMarker)
	}
	return before + beginMarker, endMarker + after, nil
}

// noteResult replaces a line's result, and drops those of lines that no longer exist.
func (r *report) noteResult(fresh result) {
	table := rows()
	place := func(x result) int {
		return slices.IndexFunc(table[x.Row], func(l line) bool { return l.work == x.Work })
	}
	r.results = append(slices.DeleteFunc(r.results, func(old result) bool {
		return place(old) < 0 || old.Row == fresh.Row && old.Work == fresh.Work
	}), fresh)
	slices.SortFunc(r.results, func(a, b result) int { return cmp.Or(a.Row-b.Row, place(a)-place(b)) })
}

// noteFindings does the same for calls of one mode.
func (r *report) noteFindings(fresh []finding) {
	if len(fresh) == 0 {
		return
	}
	places := map[[2]string]int{}
	for _, d := range deployments() {
		if d.name != fresh[0].Mode || fresh[0].Call == setUpCall {
			places[[2]string{d.name, setUpCall}] = len(places)
		}
		for _, f := range d.fronts() {
			for _, c := range f.calls {
				places[[2]string{d.name, f.name + " " + c.name}] = len(places)
			}
		}
	}
	key := func(f finding) [2]string { return [2]string{f.Mode, f.Call} }
	r.findings = append(slices.DeleteFunc(r.findings, func(old finding) bool {
		_, exists := places[key(old)]
		return !exists || slices.ContainsFunc(fresh, func(f finding) bool { return key(f) == key(old) })
	}), fresh...)
	slices.SortFunc(r.findings, func(a, b finding) int { return places[key(a)] - places[key(b)] })
}

func (r *report) save() error {
	if r.dir == "" {
		return nil
	}
	before, after, err := r.readPage()
	if err != nil {
		return err
	}
	results, err := json.MarshalIndent(r.results, "", "  ")
	if err != nil {
		return err
	}
	chart, err := drawChart(r.results)
	if err != nil {
		return err
	}
	write := func(name string, text []byte) error { return os.WriteFile(filepath.Join(r.dir, name), text, 0o644) }
	return errors.Join(
		write(resultsFile, append(results, '\n')), write(sweepFile, r.formatSweep()),
		write(chartFile, chart), write(pageFile, []byte(before+r.markdown()+after)))
}

var sweepColumns = []string{"mode", "call", "calls_per_s", "cpu_us", "cpu_us_at_a_tenth", "growth", "redis_calls_per_s", "redis_cpu_us", "remark", "failure"}

// numbers are the sweep's columns between the call and the remark.
func (f *finding) numbers() []*float64 {
	return []*float64{&f.Rate, &f.CPU, &f.UsualCPU, &f.Growth, &f.RedisRate, &f.RedisCPU}
}

func (r *report) formatSweep() []byte {
	records := [][]string{sweepColumns}
	for _, f := range r.findings {
		numbers := mapSlice(f.numbers(), func(n *float64) string {
			if *n == 0 {
				return ""
			}
			return strconv.FormatFloat(rounded(*n), 'f', -1, 64)
		})
		records = append(records, slices.Concat([]string{f.Mode, f.Call}, numbers, []string{f.Remark, f.Failure}))
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(records) // a buffer takes everything
	return text.Bytes()
}

func (r *report) parseSweep(text []byte) error {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.FieldsPerRecord = len(sweepColumns)
	records, err := reader.ReadAll()
	if err != nil || len(records) == 0 {
		return err
	}
	for _, cells := range records[1:] {
		f := finding{Mode: cells[0], Call: cells[1], Remark: cells[len(cells)-2], Failure: cells[len(cells)-1]}
		for i, number := range f.numbers() {
			if *number, err = strconv.ParseFloat(cmp.Or(cells[2+i], "0"), 64); err != nil {
				return err
			}
		}
		r.findings = append(r.findings, f)
	}
	return nil
}
