package crash

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/test/sim"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the power-loss workload")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to run")
)

const workloadLength = 40

// An outage is a disk as a power loss left it, and what the client knew by then.
type outage struct {
	disk *sim.Disk
	when string
	// The requests before acknowledged were answered, and none after sent had been sent.
	acknowledged, sent int
}

// atEachWrite cuts the power before every operation that changes a disk. Some
// of what was not synced survives; before a sync, it also tries with none.
func atEachWrite(disk *sim.Disk, progress func() int, report func(outage)) {
	var writes atomic.Uint64
	disk.SetHook(func(o errorfs.Op) error {
		if o.Kind.ReadOrWrite() != errorfs.OpIsWrite || o.Kind == errorfs.OpFileClose || o.Kind == errorfs.OpFilePreallocate {
			return nil
		}
		n := writes.Add(1)
		percents := []int{[...]int{30, 60, 100, 90, 50}[n%5]}
		if sim.IsSync(o) {
			percents = append(percents, 0)
		}
		for _, percent := range percents {
			out := outage{acknowledged: progress(), when: fmt.Sprintf("write %d, to %s, keeping %d%% of what was not synced", n, o.Path, percent)}
			out.disk = disk.AfterPowerLoss(percent, n)
			out.sent = progress()
			report(out)
		}
		return nil
	})
}

func TestPowerLossAtEachWrite(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { testPowerLoss(t, newWorkload(seed, workloadLength)) })
	}
}

func TestPowerLossWorkloadHasEveryWrite(t *testing.T) {
	if missing := missingWrite(newWorkload(1, workloadLength)); missing != "" {
		t.Errorf("no write with %s succeeds", missing)
	}
}

func testPowerLoss(t *testing.T, requests []request) {
	outages := make(chan outage, 4)
	var checked, inRecovery atomic.Int64
	var checkers sync.WaitGroup
	for range 2 {
		checkers.Go(func() {
			for out := range outages {
				if t.Failed() {
					continue
				}
				// Recovery writes dozens of times, so only some recoveries are cut short in turn.
				again, err := checkRecovery(requests, out, checked.Add(1)%150 == 100)
				for _, out := range again {
					inRecovery.Add(1)
					_, failure := checkRecovery(requests, out, false)
					err = errors.Join(err, failure)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	defer func() {
		close(outages)
		checkers.Wait()
		t.Logf("recovered from %d outages under load and %d during recovery", checked.Load(), inRecovery.Load())
	}()

	var current atomic.Int64
	disk := sim.NewDisk()
	atEachWrite(disk, func() int { return int(current.Load()) }, func(out outage) { outages <- out })
	options := sim.Cramped(disk)
	options.Now = func() time.Time { return time.UnixMilli(requests[current.Load()].now) }
	n := sim.Open(t, options)
	defer n.Close()
	for i, r := range requests {
		current.Store(int64(i))
		if diff := sim.DiffOutcomes(r.ops, sim.Run(n, r.ops...), r.want); diff != "" {
			t.Fatalf("request %d: %s", i, diff)
		}
		if i%10 == 9 {
			if err := errors.Join(sim.Finish(n, op.Sweep), sim.Finish(n, op.Prune)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if s := n.Status(); s.Checkpoints < 3 || s.CellsEvicted == 0 || s.CellsLoaded == 0 {
		t.Errorf("the workload must checkpoint, evict and load, and it did this: %+v", s)
	}
}

// checkRecovery starts a node after an outage. If asked to, it returns the outages that could interrupt that start.
func checkRecovery(requests []request, out outage, interrupt bool) (again []outage, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("power lost in request %d, before %s: %w", out.sent, out.when, err)
		}
	}()
	now := requests[out.sent].now
	options := sim.Cramped(out.disk)
	options.Now = func() time.Time { return time.UnixMilli(now) }
	var mu sync.Mutex
	var during []outage
	if interrupt {
		// So that the replay itself may have to checkpoint. The table always keeps two pages and its index: 160 KiB.
		options.CellBytes = 176 << 10
		atEachWrite(out.disk, func() int { return 0 }, func(second outage) {
			mu.Lock()
			defer mu.Unlock()
			during = append(during, outage{second.disk, out.when + ", and in recovery before " + second.when, out.acknowledged, out.sent})
		})
	}
	n, err := standalone.Open(options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	mu.Lock()
	again = slices.Clone(during)
	mu.Unlock()
	out.disk.SetHook(nil)

	// The client reads what it can, and repeats its latest writes that had ids, answered or not.
	audit, repeated := sim.Audit(now), retries(requests[max(0, out.acknowledged-2):out.sent+1]...)
	recovered, err := sim.Observe(n)
	if err != nil {
		return nil, err
	}
	audited, replies := sim.Run(n, audit...), sim.Run(n, repeated...)
	final, err := sim.Observe(n)
	if err != nil {
		return nil, err
	}

	var diffs []string
	for model := range possibleStates(requests[out.acknowledged : out.sent+1]) {
		model.Advance(now)
		diff := recovered.Diff(model.Keys())
		if diff == "" {
			diff = sim.DiffOutcomes(audit, audited, model.Run(audit...))
		}
		if diff == "" {
			diff = sim.DiffOutcomes(repeated, replies, model.Run(repeated...)) + final.Diff(model.Keys())
		}
		if diff == "" {
			return again, nil
		}
		diffs = append(diffs, diff)
	}
	return nil, fmt.Errorf("no number of whole units explains the node; with each in turn:\n%s", strings.Join(slices.Compact(diffs), "\n--\n"))
}

// possibleStates yields the model before the unanswered requests, and after each of their units.
func possibleStates(unanswered []request) func(yield func(*sim.Model) bool) {
	return func(yield func(*sim.Model) bool) {
		for _, r := range unanswered {
			model := r.before.Clone()
			for rest := r.ops; ; rest = rest[len(op.Unit(rest)):] {
				if !yield(model.Clone()) {
					return
				}
				if len(rest) == 0 {
					break
				}
				model.Run(op.Unit(rest)...)
			}
		}
	}
}

func TestRecoveryCheckNoticesALostWrite(t *testing.T) {
	requests := newWorkload(1, 1)
	if _, err := checkRecovery(requests, outage{disk: sim.NewDisk(), acknowledged: 1, sent: 1}, false); err == nil {
		t.Error("an empty disk passed for one that holds an acknowledged request")
	}
}

func TestPowerLossDuringALongReplay(t *testing.T) {
	requests := newWorkload(2, 10)
	disk := sim.NewDisk()
	var current atomic.Int64
	options := sim.Roomy(disk)
	options.Now = func() time.Time { return time.UnixMilli(requests[current.Load()].now) }
	n := sim.Open(t, options)
	for i, r := range requests {
		current.Store(int64(i))
		sim.Run(n, r.ops...)
	}

	// The journal holds more than the next node has room for, so its replay must checkpoint.
	last := len(requests) - 1
	again, err := checkRecovery(requests, outage{disk.AfterPowerLoss(0, 0), "the end", last, last}, true)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(again, func(out outage) bool { return strings.Contains(out.when, "store.new") }) {
		t.Fatal("the replay wrote nothing to the store")
	}
	for _, out := range again {
		if _, err := checkRecovery(requests, out, false); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBufferedWritesSurvivePowerLossOnceFlushed(t *testing.T) {
	disk := sim.NewDisk()
	client := reckon.NewClient(sim.Open(t, sim.Cramped(disk)), sim.Rules().Calendar)
	tally := func() {
		for range 1000 {
			must(t, client.Tally(t.Context(), "buffered:views", 1))
		}
	}
	kept := func() int64 {
		n := sim.Open(t, sim.Cramped(disk.AfterPowerLoss(0, 0)))
		defer n.Close()
		return sim.Run(n, sim.Get("buffered:views"))[0].Value
	}

	tally()
	must(t, client.Flush(t.Context()))
	if got := kept(); got != 1000 {
		t.Errorf("after Flush the disk has %d, want 1000", got)
	}
	tally()
	sim.Eventually(t, "the buffer has flushed by itself", func() bool { return kept() == 2000 })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
