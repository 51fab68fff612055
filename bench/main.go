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
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A line of the table holds one piece of work against its goal.
type line struct {
	work    string
	goal    goal
	measure measurement
}

type measurement func(*lab) (comparison, error)

// remarking adds a remark to the line's notes.
func (m measurement) remarking(remark string) measurement {
	return func(l *lab) (comparison, error) {
		c, err := m(l)
		c.remarks = append(c.remarks, remark)
		return c, err
	}
}

// lastOn frees servers that no later line needs.
func (m measurement) lastOn(setups []setup) measurement {
	return func(l *lab) (comparison, error) {
		defer l.discard(setups...)
		return m(l)
	}
}

// rows lists the table by number.
func rows() map[int][]line {
	return map[int][]line{
		1:  hotIncrement(),
		2:  spreadIncrement(),
		3:  fieldIncrement(),
		4:  unpipelinedIncrement(),
		5:  bufferedIncrement(),
		6:  reads(),
		7:  residentMemory(),
		8:  startUp(),
		9:  overHTTP(),
		10: inProcess(),
		11: memberAdds(),
		12: views(),
		13: collections(),
		14: pageReads(),
		15: boundedDecrement(),
		16: holdThenConfirm(),
		17: clusterUnderSiteLoad(),
		18: clusterAdds(),
		19: clusterDecrements(),
		20: clusterRecovery(),
		21: throughDial(),
		22: atAnEdge(),
		23: mirroring(),
		24: inAndOut(),
		25: watching(),
	}
}

// settings are what the flags choose.
type settings struct {
	runLength  time.Duration
	runs       int
	keys       int
	idle       time.Duration
	checkOneIn int
	dir        string
	profileDir string
	only       *regexp.Regexp
}

func main() {
	s := settings{only: regexp.MustCompile("")}
	chosen := flag.String("rows", "", "the rows to measure, as in 1,2 (default all)")
	flag.DurationVar(&s.runLength, "run", 4*time.Second, "the length of one run; reads take half, and reckon's heavy writes go on until a checkpoint ends")
	flag.IntVar(&s.runs, "runs", 3, "runs of each server")
	flag.IntVar(&s.keys, "keys", 10_000_000, "counters to preload; the other data sets are sized in proportion")
	flag.DurationVar(&s.idle, "idle", 30*time.Second, "how long servers rest before their memory or start-up is measured")
	flag.IntVar(&s.checkOneIn, "check", 1024, "check the total of one key in this many, the hottest among them")
	flag.StringVar(&s.dir, "dir", "bin", "where the servers keep their files; it must be on a real disk")
	flag.StringVar(&s.profileDir, "profile", "", "write a CPU profile of each of reckon's runs to this `directory`")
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
	table := rows()
	numbers, err := parseRows(chosen, slices.Concat(slices.Sorted(maps.Keys(table)), slices.Sorted(maps.Keys(deployments()))))
	switch {
	case err != nil:
		return err
	case runtime.GOOS != "linux":
		return errors.New("the benchmark reads /proc, so it needs Linux")
	case s.runLength <= 0 || s.runs < 1 || s.checkOneIn < 1 || s.keys < minKeys:
		return fmt.Errorf("-run, -runs and -check must be positive, and -keys at least %d", minKeys)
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

	started, failures := time.Now(), 0
	printHeading(s)
	for _, number := range numbers {
		if d, ok := deployments()[number]; ok {
			if _, err := l.sweep(d); err != nil {
				return err
			}
		}
		for _, line := range table[number] {
			if !s.only.MatchString(line.work) {
				continue
			}
			l.work = line.work
			lineStarted := time.Now()
			result, err := line.measure(l)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err != nil {
				failures++
				printFailure(number, line, err)
				l.discardAll() // their state is unknown
				continue
			}
			printLine(number, line, result, time.Since(lineStarted))
		}
	}
	fmt.Printf("\nMeasured in %s.\n", time.Since(started).Round(time.Second))
	if failures > 0 {
		return fmt.Errorf("%d of the measurements failed", failures)
	}
	return nil
}

func parseRows(list string, all []int) (numbers []int, err error) {
	if list == "" {
		return all, nil
	}
	for text := range strings.SplitSeq(list, ",") {
		number, err := strconv.Atoi(text)
		if err != nil || !slices.Contains(all, number) {
			return nil, fmt.Errorf("there is no row %q: they go from 1 to %d", text, slices.Max(all))
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}
