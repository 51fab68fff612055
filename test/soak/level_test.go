//go:build external && linux

package soak

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/test/harness"
)

const (
	// levelAfter is the shortest run whose first third outlasts all that a forgetful build keeps.
	levelAfter = 15 * time.Minute
	// A gauge is level if its median over the last third of a run exceeds those before by no more than this share and its slack.
	levelShare = 0.25
	kib        = 1 << 10
)

// A gauge is something that a leak would make grow. It is read after each shift, when nothing is going on.
type gauge struct {
	name string
	// slack is what it moves by anyway.
	slack   float64
	read    func(context.Context) (float64, error)
	samples []float64
}

func (d *deployment) addGauge(name string, slack float64, read func(context.Context) (float64, error)) {
	d.gauges = append(d.gauges, &gauge{name: d.name + ", " + name, slack: slack, read: read})
}

func (d *deployment) gaugeProcess(p *process) {
	if !slices.Contains(p.server.Options.Flags, "--sql") {
		// Pebble keeps several logs of 4 MiB for reuse.
		d.addGauge(p.name+": KiB on disk", 16*kib, func(context.Context) (float64, error) { return kibIn(p.server.Data, "*") })
	}
	if p.mortal {
		return
	}
	direct := newHTTPFront(p.server.HTTP)
	for _, m := range []struct {
		name, metric string
		unit, slack  float64
	}{
		// Memory rises in steps, as Pebble's memtables grow to their full size.
		{"KiB resident", "process_resident_memory_bytes", kib, 8 * kib},
		{"KiB of heap goal", "go_memstats_next_gc_bytes", kib, 12 * kib},
		{"goroutines", "go_goroutines", 1, 20},
		{"open files", "process_open_fds", 1, 20},
	} {
		d.addGauge(p.name+": "+m.name, m.slack, func(ctx context.Context) (float64, error) {
			text, err := direct.fetch(ctx, "/metrics", nil)
			if err != nil {
				return 0, err
			}
			value, err := numberAfter(m.metric+" ", string(text))
			return value / m.unit, err
		})
	}
}

func (d *deployment) gaugeServers(broker *harness.Broker, cache *harness.Peer, url string) {
	d.addGauge("Kafka: KiB of the topic", kib, func(context.Context) (float64, error) { return kibIn(broker.DataDir, "reckon-*/*.log") })
	d.addGauge("Redis: KiB", 2*kib, func(context.Context) (float64, error) {
		text, err := cache.Do("INFO", "memory")
		if err != nil {
			return 0, err
		}
		used, err := numberAfter("used_memory:", fmt.Sprint(text))
		return used / kib, err
	})
	db, err := harness.OpenSQL(url)
	must(d.t, err)
	d.t.Cleanup(func() { db.Close() })
	for _, table := range []string{"reckon_cells", "reckon_commits"} {
		d.addGauge("SQL: rows of "+table, 1500, func(ctx context.Context) (rows float64, err error) {
			err = db.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+table).Scan(&rows)
			return rows, err
		})
	}
}

func numberAfter(label, text string) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + label + `(\S+)`).FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("no line starts with %q", label)
	}
	return strconv.ParseFloat(match[1], 64)
}

// kibIn sums the files under a directory whose own names, or paths from there, match a pattern.
func kibIn(dir, pattern string) (total float64, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if matches, _ := filepath.Match(filepath.Join(dir, pattern), path); !matches && pattern != "*" {
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			total += float64(info.Size()) / kib
		}
		return err
	})
	return total, err
}

func (d *deployment) measure(shift time.Duration) {
	d.rate.samples = append(d.rate.samples, float64(d.answered.Swap(0))/shift.Seconds())
	for _, g := range d.gauges {
		d.await(func() error {
			ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
			defer cancel()
			value, err := g.read(ctx)
			if err == nil {
				g.samples = append(g.samples, value)
				d.story.Printf("%s is %.0f", g.name, value)
			}
			return err
		})
	}
}

// thirds returns the median of each third of the samples, of which there must be three or more.
func (g *gauge) thirds() (medians [3]float64) {
	for i := range medians {
		third := slices.Sorted(slices.Values(g.samples[i*len(g.samples)/3 : (i+1)*len(g.samples)/3]))
		medians[i] = third[len(third)/2]
	}
	return medians
}

// level returns a table of the gauges, and fails a long run for each that is still rising.
func (d *deployment) level() string {
	if len(d.rate.samples) < 3 {
		return ""
	}
	const row = "%9.0f %9.0f %9.0f  %s: %s\n"
	var table strings.Builder
	rates := d.rate.thirds()
	fmt.Fprintf(&table, row, rates[0], rates[1], rates[2], d.name, "ops a second")
	// What is kept for a time grows with the traffic, as when a busy machine turns idle.
	busier := max(1, rates[2]/rates[1])
	for _, g := range d.gauges {
		medians, finding := g.thirds(), "level"
		if most := max(medians[0], medians[1])*busier*(1+levelShare) + g.slack; d.duration < levelAfter {
			finding = "too soon to say"
		} else if medians[2] > most {
			finding = "RISING"
			d.verdict.add(noPromise, fmt.Sprintf("%s is not level: it went from %.0f to %.0f, and may reach %.0f", g.name, medians[1], medians[2], most))
		}
		fmt.Fprintf(&table, row, medians[0], medians[1], medians[2], g.name, finding)
	}
	return table.String()
}
