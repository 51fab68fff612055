// Command bench measures reckon beside Redis and Valkey, and prints the ratios
// as a Markdown table. Run it with `make bench`, on a quiet Linux machine.
//
// Each figure is the median of runs that alternate between the servers. Only
// the server being measured is awake: the others are stopped with SIGSTOP, so
// the work that one defers, such as a checkpoint or an AOF rewrite, lands in
// its own next run. Under heavy writes, each of reckon's runs goes on until it
// has finished a checkpoint; the median would otherwise pass over their cost.
// After each run, a sample of the totals must be exact, or for a sketch within
// its error.
//
// The last rows are a sweep, which times every call briefly: see sweep.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"syscall"
	"time"
)

// settings are what the flags choose.
type settings struct {
	sizes
	checkOneIn int
	dir        string
	profileDir string
	reportDir  string
	only       *regexp.Regexp
}

// sizes are the settings that a figure depends on.
type sizes struct {
	runLength time.Duration
	runs      int
	keys      int
	idle      time.Duration
}

var fullSize = sizes{runLength: 3 * time.Second, runs: 3, keys: 10_000_000, idle: 30 * time.Second}

func main() {
	s := settings{only: regexp.MustCompile("")}
	chosen := flag.String("rows", "", "the rows to measure, as in 1,4-6 (default all); 26-31 are those at scale, and 32-35 the sweep")
	flag.DurationVar(&s.runLength, "run", fullSize.runLength, "the length of one run; reads take half, the sweep's a 32nd, and reckon's heavy writes go on until a checkpoint ends")
	flag.IntVar(&s.runs, "runs", fullSize.runs, "runs of each server")
	flag.IntVar(&s.keys, "keys", fullSize.keys, "counters to preload; the other data sets are sized in proportion")
	flag.DurationVar(&s.idle, "idle", fullSize.idle, "how long reckon rests before its memory or start-up is measured; peers rest half as long")
	flag.IntVar(&s.checkOneIn, "check", 1024, "check the total of one key in this many, the hottest among them")
	flag.StringVar(&s.dir, "dir", "bin", "where the servers keep their files; it must be on a real disk")
	flag.StringVar(&s.profileDir, "profile", "", "write a CPU profile of each of reckon's runs to this `directory`")
	flag.StringVar(&s.reportDir, "report", "", "save what is measured beside performance.md in this `directory`, and rewrite its table and chart")
	flag.Func("only", "measure only the lines whose work matches this `regexp`", func(text string) (err error) {
		s.only, err = regexp.Compile(text)
		return err
	})
	flag.Parse()

	var err error
	switch flag.Arg(0) {
	case "":
		err = run(s, *chosen)
	case noOpServerArg:
		err = serveNoOp()
	default:
		err = fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, chosen string) error {
	numbers, err := parseRows(chosen)
	switch {
	case err != nil:
		return err
	case runtime.GOOS != "linux":
		return errors.New("the benchmark reads /proc, so it needs Linux")
	case s.runLength <= 0 || s.runs < 1 || s.checkOneIn < 1 || s.keys < minKeys:
		return fmt.Errorf("-run, -runs and -check must be positive, and -keys at least %d", minKeys)
	}
	report, err := openReport(s.reportDir)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l, err := newLab(ctx, s)
	if err != nil {
		return err
	}
	defer l.close()
	// More threads than the generator needs would spin on the server's cores.
	runtime.GOMAXPROCS(max(runtime.NumCPU()/2, 1))

	started := time.Now()
	printHeading(s)
	for _, number := range numbers {
		if !usesBackEnd(number) {
			l.backEnd.stop()
		}
		if err := errors.Join(l.measureRow(number, report), report.save()); err != nil {
			return err
		}
	}
	fmt.Printf("\nMeasured in %s.\n", time.Since(started).Round(time.Second))
	if l.failures > 0 {
		return fmt.Errorf("%d of the measurements failed", l.failures)
	}
	return nil
}

// measureRow goes on after a measurement that fails, and reports it as failed.
func (l *lab) measureRow(number int, r *report) error {
	for _, d := range deployments() {
		if d.row != number {
			continue
		}
		findings, err := l.sweep(d)
		if l.ctx.Err() == nil && err != nil {
			findings = []finding{{Mode: d.name, Call: setUpCall, Failure: l.fail(err)}}
		}
		r.noteFindings(findings)
	}
	for _, line := range rows()[number] {
		if !l.only.MatchString(line.work) {
			continue
		}
		l.work = line.work
		started := time.Now()
		c, err := line.measure(l)
		if l.ctx.Err() != nil {
			break
		}
		result := result{Row: number, Work: line.work, Goal: line.goal.text}
		if err != nil {
			result.Failure = l.fail(err)
			l.discardAll() // their state is unknown
		} else {
			result.fill(line.goal, c, l.sizes)
		}
		printResult(result, time.Since(started))
		r.noteResult(result)
	}
	return context.Cause(l.ctx)
}

// fail reports why the work in hand failed, and returns the start of that.
func (l *lab) fail(err error) string {
	l.failures++
	fmt.Fprintf(os.Stderr, "bench: %s: %v\n", l.work, err)
	return fmt.Sprintf("%.200s", err)
}
