package regions

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// opening is each count's first value, so that a false zero or a fresh start shows as a fall.
	opening = 1_000_000
	// Each region has so many visitors, some of whom the other has too.
	visitorsEach, visitorsShared = 10, 4
)

// A load is writers at the edges and readers everywhere, and the books of what they were told.
type load struct {
	*world
	tallies []*tally
	reads   [3]atomic.Int64
	stop    func()
}

type manner int

const (
	// bare is INCR, sent once.
	bare manner = iota
	// withID repeats each write, at either edge, until it is acknowledged.
	withID
	// visit is a view with a visitor, sent once.
	visit
)

// A tally is one key's books.
type tally struct {
	key     string
	manner  manner
	counted [2]atomic.Int64 // by region
	// unsure are bare writes that were under way at a fault. Only keys that are not buffered may have any.
	unsure atomic.Int64
}

func (t *tally) buffered() bool { return strings.HasPrefix(t.key, "views:") }

// local reports whether an edge must go on counting the key without its centre.
func (t *tally) local() bool { return t.manner != withID && !strings.HasPrefix(t.key, "stock:") }

func startLoad(w *world) *load {
	l := &load{world: w, tallies: []*tally{
		{key: "views:bare", manner: bare},
		{key: "views:id", manner: withID},
		{key: "views:sketch", manner: visit},
		{key: "views:exact", manner: visit},
		{key: "orders:bare", manner: bare},
		{key: "orders:id", manner: withID},
		{key: "stock:bare", manner: bare},
		{key: "stock:id", manner: withID},
	}}
	for _, tally := range l.tallies {
		w.edges[0].await(opening, "RK.ADD", tally.key, opening, "ID", "opening")
		w.edges[1].await(opening, "GET", tally.key)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	l.stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(l.stop)
	for i, s := range w.sites() {
		running.Go(func() { l.read(ctx, s, &l.reads[i]) })
	}
	for region := range w.edges {
		for _, tally := range l.tallies {
			running.Go(func() {
				for n := 0; pause(ctx); n++ {
					l.write(region, tally, n)
				}
			})
		}
	}
	l.awaitProgress()
	return l
}

func pause(ctx context.Context) bool {
	time.Sleep(20 * time.Millisecond)
	return ctx.Err() == nil
}

// accepted reports whether a write counts. Without its centre, an edge may have no total to give, or no decision.
func accepted(err error) bool {
	return err == nil || errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "PENDING")
}

func (l *load) write(region int, tally *tally, n int) {
	if tally.manner == withID {
		id := fmt.Sprint(region, "-", n)
		for try := region; !accepted(l.edges[try%2].do("RK.ADD", tally.key, 1, "ID", id).Err()); try++ {
			if !pause(l.t.Context()) {
				return
			}
		}
		tally.counted[region].Add(1)
		return
	}

	edge, command := l.edges[region], []any{"INCR", tally.key}
	if tally.manner == visit {
		command = []any{"RK.VIEW", tally.key, "VISITOR", fmt.Sprint("u", region*(visitorsEach-visitorsShared)+n%visitorsEach)}
	}
	if tally.buffered() {
		edge.steady.RLock()
		defer edge.steady.RUnlock()
	}
	err := edge.do(command...).Err()
	_, replied := errors.AsType[redis.Error](err)
	switch {
	case accepted(err):
		tally.counted[region].Add(1)
	case l.t.Context().Err() != nil:
	case tally.buffered():
		l.t.Errorf("%s refused %v: %v", edge.name, command, err)
	case errors.Is(err, redis.ErrClosed), errors.Is(err, syscall.ECONNREFUSED): // it was never sent
	case !replied || strings.Contains(err.Error(), "outcome unknown"):
		tally.unsure.Add(1)
	}
}

// read holds a site to never showing less than it has shown, not even after a restart.
func (l *load) read(ctx context.Context, s *site, reads *atomic.Int64) {
	type question struct{ command, key string }
	type answer struct{ value, start int64 }
	shown := map[question]answer{}
	ask := func(command string, tally *tally, least int64) {
		q, start := question{command, tally.key}, s.starts.Load()
		value, err := s.do(command, tally.key).Int64()
		if err != nil && !errors.Is(err, redis.Nil) {
			return
		}
		// A centre shows a buffered key before it is on disk. If it dies then, the edge sends that batch again.
		if lost := s == l.centre && tally.buffered() && shown[q].start != s.starts.Load(); !lost {
			least = max(least, shown[q].value)
		}
		if value < least {
			l.t.Errorf("%s showed %v falling from %d to %d", s.name, q, least, value)
		}
		shown[q] = answer{value, start}
		reads.Add(1)
	}
	for pause(ctx) {
		for _, tally := range l.tallies {
			if ask("GET", tally, opening); tally.manner == visit {
				ask("RK.VISITORS", tally, 0)
			}
		}
	}
}

// killEdge kills an edge under load, and starts it again. A crash may lose its last
// buffered writes, so those pause, and an eventual write first takes them to the disk.
func (l *load) killEdge(edge *site) {
	edge.steady.Lock()
	defer edge.steady.Unlock()
	if err := edge.do("INCR", "orders:barrier").Err(); !accepted(err) {
		l.t.Fatal(err)
	}
	edge.kill()
	edge.restart()
}

func (l *load) killCentre() {
	l.centre.kill()
	for _, edge := range l.edges {
		edge.link.Cut()
	}
	l.awaitLocalProgress()
	l.centre.restart()
	for _, edge := range l.edges {
		edge.link.Aim(l.centre.HTTP)
	}
}

// awaitLocalProgress returns once both edges are counting what needs no centre.
func (l *load) awaitLocalProgress() {
	l.t.Helper()
	l.awaitGrowth(l.writes((*tally).local))
}

// awaitProgress returns once both edges are counting every key, and every site is being read.
func (l *load) awaitProgress() {
	l.t.Helper()
	totals := l.writes(func(*tally) bool { return true })
	for i, s := range l.sites() {
		totals["reads at "+s.name] = &l.reads[i]
	}
	l.awaitGrowth(totals)
}

func (l *load) writes(wanted func(*tally) bool) map[string]*atomic.Int64 {
	totals := map[string]*atomic.Int64{}
	for _, tally := range l.tallies {
		for region, edge := range l.edges {
			if wanted(tally) {
				totals["writes to "+tally.key+" at "+edge.name] = &tally.counted[region]
			}
		}
	}
	return totals
}

func (l *load) awaitGrowth(totals map[string]*atomic.Int64) {
	l.t.Helper()
	before := map[string]int64{}
	for what, total := range totals {
		before[what] = total.Load()
	}
	eventually(l.t, func() error {
		for what, total := range totals {
			if total.Load() < before[what]+visitorsEach {
				return fmt.Errorf("%s are stuck", what)
			}
		}
		return nil
	})
}

// finish checks all three sites against the books.
func (l *load) finish() {
	l.stop()
	for _, tally := range l.tallies {
		// A write with an id comes back only after the edge's earlier ones have been applied.
		var total int64
		for _, edge := range l.edges {
			eventually(l.t, func() (err error) {
				total, err = edge.do("RK.ADD", tally.key, 0, "ID", "closing at "+edge.name).Int64()
				return err
			})
		}
		least, unsure := opening+tally.counted[0].Load()+tally.counted[1].Load(), tally.unsure.Load()
		if total < least || total > least+unsure {
			l.t.Errorf("%s is %d, and must be from %d to %d", tally.key, total, least, least+unsure)
		}
		l.t.Logf("%s is %d after %d writes, and %d more with no sure reply", tally.key, total, least-opening, unsure)
		for _, s := range l.sites() {
			if s.await(total, "GET", tally.key); tally.manner == visit {
				s.await(2*visitorsEach-visitorsShared, "RK.VISITORS", tally.key)
			}
		}
	}
}
