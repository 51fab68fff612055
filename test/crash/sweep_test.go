package crash

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
	"github.com/reckon/reckon/test/sim"
)

// A site is a node whose ledger and store a test can look into.
type site struct {
	*testing.T
	clock  sim.Clock
	disk   *sim.Disk
	store  ledger.Store
	ledger *ledger.Ledger
	node   *node.Node
}

func openSite(t *testing.T, memoryBytes int64) *site {
	s := &site{T: t, disk: sim.NewDisk()}
	options := sim.Roomy(s.disk)
	options.CellBytes, options.Now = memoryBytes, s.clock.Now
	options.OnOpen = func(l *ledger.Ledger, store ledger.Store) { s.ledger, s.store = l, store }
	s.node = sim.Open(t, options)
	return s
}

// each runs the requests numbered from 0 up to count, which must all succeed.
func (s *site) each(count int, request func(i int) []op.Op) {
	s.Helper()
	for first := 0; first < count; first += 500 {
		var ops []op.Op
		for i := first; i < min(first+500, count); i++ {
			ops = append(ops, request(i)...)
		}
		for _, outcome := range sim.Run(s.node, ops...) {
			if outcome.Refused != "" {
				s.Fatalf("a request was refused as %s", outcome.Refused)
			}
		}
	}
}

// stored takes a checkpoint, and returns all that the store then has.
func (s *site) stored() cell.List {
	must(s.T, s.ledger.Checkpoint(s.Context()))
	cells, err := s.store.Range([]byte{byte(cell.First)}, []byte{byte(cell.End)}, 1<<30)
	must(s.T, err)
	return cells
}

// tidy lets time pass, and the node do its chores with no checkpoint in between. It returns the number of cells left.
func (s *site) tidy(after time.Duration) int {
	s.stored()
	s.clock.Step(after)
	for range 100 { // a chore files its sequel for the next millisecond
		s.clock.Step(time.Millisecond)
		must(s.T, sim.Finish(s.node, op.Sweep))
	}
	must(s.T, sim.Finish(s.node, op.Prune))
	return len(slices.Collect(s.stored().All()))
}

func visitor(i int) string { return fmt.Sprint("203.0.113.", i, "/someone") }

func TestSmallPagesTakeLittleMemory(t *testing.T) {
	s := openSite(t, 1<<30)
	s.each(30_000, func(i int) []op.Op { return sim.Unit(sim.View(fmt.Sprint("/blog/post-", i/3), visitor(i))) })
	s.stored()
	status := s.node.Status()
	if t.Logf("%d bytes in %d cells", status.MemoryBytes, status.CellsInMemory); status.MemoryBytes >= 2_000_000 || status.CellsEvicted > 0 {
		t.Errorf("10,000 pages with 3 visitors each must take under 2 MB: %+v", status)
	}
	expect(t, s.node, sim.Visitors("/blog/post-7"), sim.Outcome{Value: 3})
}

func TestColdCellsLeaveMemory(t *testing.T) {
	// The budget must hold the two pages that are never evicted, and the index of as many cells as they can take.
	const budget, count = 768 << 10, 100_000
	for name, c := range map[string]struct {
		write func(i int) op.Op
		read  op.Op
		want  int64
	}{
		"members":        {func(i int) op.Op { return sim.Like("likes", visitor(i)) }, sim.Count("likes"), count},
		"exact visitors": {func(i int) op.Op { return sim.View("page:exact:a", visitor(i)) }, sim.Visitors("page:exact:a"), count},
		"repeat windows": {func(i int) op.Op { return sim.View("page:a", visitor(i)) }, sim.Count("page:a"), count},
		"days": {func(i int) op.Op {
			o := sim.View(fmt.Sprint("daily", i/80), visitor(i%80))
			o.At = sim.Start.AddDate(0, 0, -i%80).UnixMilli()
			return o
		}, sim.Visitors("daily0"), 80},
	} {
		t.Run(name, func(t *testing.T) {
			s := openSite(t, budget)
			s.each(count, func(i int) []op.Op { return sim.Unit(c.write(i)) })
			s.each(1000, func(i int) []op.Op { return sim.Unit(c.write(i)) }) // long since evicted, and still known
			if got := sim.Run(s.node, c.read)[0].Value; got != c.want {
				t.Errorf("the count is %d, want %d", got, c.want)
			}
			if status := s.node.Status(); status.MemoryBytes > 2*budget || status.CellsInMemory > count/2 {
				t.Errorf("want memory near its limit, and most cells out of it: %+v", status)
			}
		})
	}
}

func TestWhatHasEndedLeavesTheStore(t *testing.T) {
	const count = 3000
	// The node's own counts, and for a key that stays its header, its ranks, its chore and its all-time visitors.
	const lasting = 10
	for name, c := range map[string]struct {
		write func(s *site, i int) []op.Op
		last  []op.Op
		after time.Duration
	}{
		"a deleted set": {
			write: func(_ *site, i int) []op.Op { return sim.Unit(sim.Like("post:a", visitor(i))) },
			last:  sim.Unit(sim.Delete("post:a")),
		},
		"an expired hash with ranks and visitors": {
			write: func(_ *site, i int) []op.Op {
				return sim.Unit(sim.OnField(fmt.Sprint(i/5), sim.View("page:exact:a", visitor(i))))
			},
			last: sim.Unit(sim.Expire("page:exact:a", 1000)), after: config.Day, // when each field's daily chore finds it gone
		},
		"old days, history and repeat windows": {
			write: func(s *site, i int) []op.Op {
				o := sim.View("page:a", visitor(i))
				o.At = s.clock.Now().Add(-time.Duration(i) * 2 * time.Minute).UnixMilli()
				return sim.Unit(o)
			},
			after: 7 * config.Day,
		},
		"more old hours than one round deletes": {
			write: func(s *site, i int) []op.Op {
				o := sim.Add("archive:a", 1)
				o.At = s.clock.Now().Add(-time.Duration(i) * time.Hour / 2).UnixMilli()
				return sim.Unit(o)
			},
			after: 402 * config.Day,
		},
		"request ids": {
			write: func(_ *site, i int) []op.Op { return sim.Unit(sim.WithID(fmt.Sprint(i), sim.Add("orders", 1))) },
			after: config.Day,
		},
		"finished holds": {
			write: func(_ *site, i int) []op.Op {
				id := fmt.Sprint(i)
				return append(sim.Hold(id, 1000, sim.Add("seats", -1)), []op.Op{sim.Confirm(id), sim.Cancel(id)}[i%2])
			},
			after: 30 * config.Day,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openSite(t, 16<<20)
			s.each(count, func(i int) []op.Op { return c.write(s, i) })
			if before := s.tidy(0); before < count/2 {
				t.Fatalf("only %d cells were stored to begin with", before)
			}
			sim.Run(s.node, c.last...)
			if left := s.tidy(c.after); left > lasting {
				t.Errorf("%d cells are left, want at most %d", left, lasting)
			}
		})
	}
}

func TestVisitorsNeverReachTheDisk(t *testing.T) {
	s := openSite(t, 16<<20)
	keys := []string{"plain", "page:a", "page:exact:a", "eventual:a", "buffered:a"}
	s.each(3*sketch.ExactLimit*len(keys), func(i int) []op.Op {
		view := sim.View(keys[i%len(keys)], visitor(i))
		return []op.Op{view, sim.WithID(fmt.Sprint(i), view)}
	})
	sim.Run(s.node, sim.WithID("refused", sim.OnField("f", sim.View("plain", visitor(0)))))
	must(t, s.node.Flush(t.Context()))

	// The store's files are compressed, so its cells are searched instead. The journal's log is not.
	places := map[string][]byte{"the journal": s.readAll(sim.Dir + "/journal"), "the store": s.stored()}
	for place, text := range places {
		if !bytes.Contains(text, []byte("page:exact:a")) {
			t.Errorf("the search cannot even find a key in %s", place)
		}
		if bytes.Contains(text, []byte("203.0.113.")) || bytes.Contains(text, []byte("someone")) {
			t.Errorf("%s has a visitor as it was sent", place)
		}
	}
}

func (s *site) readAll(dir string) (all []byte) {
	names, err := s.disk.List(dir)
	must(s.T, err)
	for _, name := range names {
		file, err := s.disk.Open(dir + "/" + name)
		must(s.T, err)
		text, err := io.ReadAll(file)
		must(s.T, err)
		must(s.T, file.Close())
		all = append(all, text...)
	}
	return all
}
