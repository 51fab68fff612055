package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/reckon/reckon/embedded"
	"github.com/reckon/reckon/internal/load"
)

func inProcess() []line {
	// The process's count includes the flushes, which may allocate a little.
	noAllocation := func(ours, _ sample) bool { return ours.allocsPerOp < 0.01 }
	byHandle, byKey := atLeast(2).and("no allocation", noAllocation), atLeast(1).and("no allocation", noAllocation)
	return []line{
		{"in-process add by handle, hot", byHandle, raceMap(load.Hot, true)},
		{"in-process add by handle, Zipf", byHandle, raceMap(load.Zipf, true)},
		{"in-process add by key, hot", byKey, raceMap(load.Hot, false)},
		{"in-process add by key, Zipf", byKey, raceMap(load.Zipf, false)},
	}
}

// An adder counts in this process.
type adder struct {
	// add adds one to each of the keys with these numbers.
	add   func(numbers []uint32) error
	flush func() error
	total func(key string) (int64, error)
}

// raceMap holds an embedded node's buffered adds, on all cores, against the
// usual home-made buffer: a concurrent map of striped counters.
func raceMap(draw load.Draw, byHandle bool) measurement {
	return func(l *lab) (comparison, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU()))
		keys := l.keys / 10
		if draw == load.Hot {
			keys = 1
		}
		s, err := newScript(draw, keys)
		if err != nil {
			return comparison{}, err
		}
		return compare(opsPerSecond, l.runs, []contender{
			{name: string(reckon), run: func() (sample, error) { return l.playEmbedded(s, byHandle) }},
			{name: "xsync map", run: func() (sample, error) { return l.play(s, mapAdder(s.keys), func(f func() error) error { return f() }) }},
		})
	}
}

func mapAdder(keys []string) adder {
	counters := xsync.NewMap[string, *xsync.Counter]()
	create := func() (*xsync.Counter, bool) { return xsync.NewCounter(), false }
	return adder{
		add: func(numbers []uint32) error {
			for _, n := range numbers {
				counter, _ := counters.LoadOrCompute(keys[n], create)
				counter.Add(1)
			}
			return nil
		},
		flush: func() error { return nil },
		total: func(key string) (int64, error) {
			counter, _ := counters.LoadOrCompute(key, create)
			return counter.Value(), nil
		},
	}
}

// playEmbedded opens a node for one run only, since it cannot be paused during the map's.
func (l *lab) playEmbedded(s *script, byHandle bool) (_ sample, err error) {
	dir, err := os.MkdirTemp(l.scratch, "embedded")
	if err != nil {
		return sample{}, err
	}
	defer os.RemoveAll(dir)
	db, err := embedded.Open(dir, embedded.Options{Rules: []embedded.Rule{{Prefix: "video:", Class: embedded.Buffered}}})
	if err != nil {
		return sample{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	ctx, keys := l.ctx, s.keys
	a := adder{
		add: func(numbers []uint32) error {
			for _, n := range numbers {
				if err := db.Tally(ctx, keys[n], 1); err != nil {
					return err
				}
			}
			return nil
		},
		flush: func() error { return db.Flush(ctx) },
		total: func(key string) (int64, error) { return db.Get(ctx, key) },
	}
	if byHandle {
		handles := mapSlice(keys, db.Counter)
		a.add = func(numbers []uint32) error {
			for _, n := range numbers {
				if err := handles[n].Tally(ctx, 1); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return l.play(s, a, l.profileSelf)
}

func mapSlice[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

// A script is keys drawn ahead of time, because a draw costs as much as an add.
type script struct {
	keys  []string
	every []uint32   // each key's number once
	parts [][]uint32 // one for each core, played in a loop
}

const (
	partOps  = 1 << 22
	blockOps = 1 << 12 // between looks at the clock
)

func newScript(draw load.Draw, keys int) (*script, error) {
	picker, err := load.NewPicker(draw, keys)
	if err != nil {
		return nil, err
	}
	s := &script{parts: make([][]uint32, runtime.NumCPU())}
	for number := range uint32(keys) {
		s.keys, s.every = append(s.keys, load.Key(counters.pattern, uint64(number))), append(s.every, number)
	}
	for core := range s.parts {
		random := rand.NewPCG(uint64(core), 1)
		for turn := range uint64(partOps) {
			s.parts[core] = append(s.parts[core], uint32(picker.Pick(turn, random)))
		}
	}
	return s, nil
}

// play creates every key, measures the script and a last flush under observe,
// and checks the totals.
func (l *lab) play(s *script, a adder, observe func(func() error) error) (result sample, err error) {
	if err := errors.Join(a.add(s.every), a.flush()); err != nil {
		return sample{}, err
	}
	played := make([]int, len(s.parts))
	err = observe(func() (err error) {
		result, err = inProcessRate(func() (ops int64, err error) {
			errs := make([]error, len(s.parts))
			var cores sync.WaitGroup
			for core, part := range s.parts {
				cores.Go(func() { played[core], errs[core] = playPart(part, a, l.inProcessRunLength()) })
			}
			cores.Wait()
			for _, n := range played {
				ops += int64(n)
			}
			return ops, errors.Join(append(errs, a.flush())...)
		})
		return err
	})
	if err != nil {
		return sample{}, err
	}
	return result, s.checkTotals(a, played, l.checkOneIn)
}

func playPart(part []uint32, a adder, length time.Duration) (ops int, err error) {
	for started := time.Now(); err == nil && time.Since(started) < length; ops += blockOps {
		err = a.add(part[ops%partOps:][:blockOps])
	}
	return ops, err
}

func (s *script) checkTotals(a adder, played []int, oneIn int) error {
	added := make([]int64, len(s.keys))
	for core, part := range s.parts {
		for place, number := range part {
			added[number] += int64((played[core] + partOps - 1 - place) / partOps)
		}
	}
	for number := 0; number < len(s.keys); number += oneIn {
		got, err := a.total(s.keys[number])
		if err != nil {
			return err
		}
		if want := 1 + added[number]; got != want {
			return fmt.Errorf("wrong total: %s is %d after %d adds", s.keys[number], got, want)
		}
	}
	return nil
}
