package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The sweep times every call of every front, briefly, on two like deployments
// of which one holds ten times as much as the other.
const (
	tenfold = 10
	// maxGrowth is how much more CPU the same work may take among ten times the
	// data. Caches and deeper trees explain that much; a scan costs far more.
	maxGrowth = 3
)

func (l *lab) sweepRunLength() time.Duration { return l.runLength / 32 }

// A trait is what the sweep must know about a call.
type trait uint8

const (
	// writes may leave work behind, which counts towards their CPU.
	writes trait = 1 << iota
	// bulky calls are sent one at a time.
	bulky
	// linear calls have ten times the work to do in ten times the data.
	linear
	// central calls are not served by an edge.
	central
)

// A call is one use of a front.
type call struct {
	name   string
	traits trait
	ours   driver
	theirs driver // the same job on Redis, if it has one
}

// A driver checks a call's reply, and returns a function that makes the call for the length of a run.
type driver func(t *target, traits trait) (run func() (effort, error), err error)

// An effort is what a run of calls did.
type effort struct {
	ops     int64
	elapsed time.Duration
	cpu     time.Duration // that the caller's side took, where that is reckon's code
}

// A finding is the sweep's figures for one call. CPU is in microseconds a call.
type finding struct {
	Mode, Call string
	// Rate and CPU are at ten times the size, as are Redis's.
	Rate, CPU, UsualCPU float64
	// Growth is CPU over UsualCPU, for the same amount of work.
	Growth              float64
	RedisRate, RedisCPU float64
	Remark, Failure     string
}

// setUpCall stands for all the calls of a sweep that could not be set up.
const setUpCall = "starting and filling the servers"

func (f finding) ratio() float64 { return f.Rate / f.RedisRate }
func (f finding) loses() bool    { return f.Rate < f.RedisRate }
func (f finding) grows() bool    { return f.Growth > maxGrowth }

// A rig is the targets that a call is timed on.
type rig struct{ usual, large, redis *target }

// sweep times every call that a deployment serves, and prints each finding.
func (l *lab) sweep(d deployment) (findings []finding, err error) {
	l.discardAll()
	l.work = "the sweep of " + d.name
	var undo cleanup
	defer undo.run()
	r, err := l.startRig(d, &undo)
	if err != nil {
		return nil, err
	}
	fmt.Print(tableRow(fmt.Sprint(d.row), "**sweep of "+d.name+"**"))
	for _, f := range d.fronts() {
		calls := slices.DeleteFunc(slices.Clone(f.calls), func(c call) bool {
			return d.edge && c.traits&central != 0 || !l.only.MatchString(f.name+" "+c.name)
		})
		if len(calls) > 0 && f.open != nil {
			if err := errors.Join(f.open(r.usual, &undo), f.open(r.large, &undo)); err != nil {
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
		}
		for _, c := range calls {
			l.work = f.name + " " + c.name
			found, err := r.examine(c, l.runs, d.rivalsRedis)
			if l.ctx.Err() != nil {
				return nil, l.ctx.Err()
			}
			if found.Mode, found.Call = d.name, l.work; err != nil {
				found.Failure = l.fail(err)
			}
			found.Remark = strings.Join(l.departures(), "")
			printFinding(d.row, found)
			findings = append(findings, found)
		}
	}
	return findings, nil
}

// examine gives a call one run on each target. What looks like a fault gets
// the median of more, since so short a run is easily disturbed.
func (r rig) examine(c call, runs int, rivalsRedis bool) (finding, error) {
	sides := []contender{r.large.contender(c.ours, c.traits), r.usual.contender(c.ours, c.traits)}
	if c.theirs != nil {
		sides = append(sides, r.redis.contender(c.theirs, c.traits))
	}
	if err := alternate(sides, 1); err != nil {
		return finding{}, err
	}
	if f := findingOf(c, sides); f.grows() || rivalsRedis && f.loses() {
		if f.grows() {
			r.large.awaitQuiet()
		}
		if err := alternate(sides, runs-1); err != nil {
			return finding{}, err
		}
	}
	return findingOf(c, sides), nil
}

func findingOf(c call, sides []contender) finding {
	large, usual := sides[0].median(), sides[1].median()
	f := finding{Rate: large.value, CPU: micros(large.cpuPerOp), UsualCPU: micros(usual.cpuPerOp)}
	if f.Growth = f.CPU / f.UsualCPU; c.traits&linear != 0 {
		f.Growth /= tenfold
	}
	if c.theirs != nil {
		f.RedisRate, f.RedisCPU = sides[2].median().value, micros(sides[2].median().cpuPerOp)
	}
	return f
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (t *target) contender(drive driver, traits trait) contender {
	return contender{name: t.name, run: func() (sample, error) {
		run, err := drive(t, traits)
		if err != nil {
			return sample{}, err
		}
		profiled := t.lab.startProfile(t.profiler, t.lab.sweepRunLength())
		before := cpuClocks(t.pids())
		done, err := run()
		if traits&writes != 0 && t.drain != nil {
			err = errors.Join(err, t.drain())
		}
		done.cpu += t.cpuSince(before)
		if err := errors.Join(err, profiled()); err != nil {
			return sample{}, err
		}
		return sample{value: float64(done.ops) / done.elapsed.Seconds(), cpuPerOp: max(done.cpu/time.Duration(max(done.ops, 1)), 1)}, nil
	}}
}

func (t *target) cpuSince(before map[int]time.Duration) (cpu time.Duration) {
	for pid, now := range cpuClocks(t.pids()) {
		cpu += now - before[pid]
	}
	return cpu
}

// awaitQuiet gives a checkpoint that is under way a few seconds to end.
func (t *target) awaitQuiet() {
	const window, limit = 100 * time.Millisecond, 5 * time.Second
	for started := time.Now(); time.Since(started) < limit; {
		before := cpuClocks(t.pids())
		if t.lab.sleep(window) != nil || t.cpuSince(before) < window/10 {
			return
		}
	}
}
