//go:build external

package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

// opening is each count's first value, so that a false zero or a fresh start shows as a fall.
const opening = 1_000_000

// A load is writers and readers on two nodes, and the books of what they were told.
type load struct {
	t       *testing.T
	nodes   []*harness.Server
	clients [2]atomic.Pointer[redis.Client]
	tallies []*tally
	reads   [2]atomic.Int64
	stop    func()
}

// A tally is one key's books.
type tally struct {
	key string
	// withIDs repeats each write, at either node, until it is acknowledged. None then ends unknown.
	withIDs         bool
	counted, unsure atomic.Int64
}

func startLoad(t *testing.T, nodes []*harness.Server) *load {
	l := &load{t: t, nodes: nodes}
	for _, prefix := range []string{"stock:", "orders:", "views:"} {
		for i := range 3 {
			l.tallies = append(l.tallies, &tally{key: fmt.Sprint(prefix, i), withIDs: i == 0})
			await(t, nodes[0], fmt.Sprint("RK.ADD ", prefix, i, " ", opening, " ID opening"), fmt.Sprint(opening))
			await(t, nodes[1], fmt.Sprint("GET ", prefix, i), fmt.Sprint(opening))
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	l.stop = func() { cancel(); running.Wait() }
	t.Cleanup(l.stop)
	for at := range nodes {
		l.connect(at)
		running.Go(func() { l.read(ctx, at) })
		for _, tally := range l.tallies {
			// The second node gets killed, which may lose the buffered writes that it took.
			if at == 0 || tally.withIDs || !strings.HasPrefix(tally.key, "views:") {
				running.Go(func() { l.write(ctx, at, tally) })
			}
		}
	}
	l.awaitProgress()
	return l
}

func (l *load) connect(at int) {
	client := connect(l.nodes[at].RESP)
	l.t.Cleanup(func() { client.Close() })
	l.clients[at].Store(client)
}

func (l *load) restart(at int) {
	must(l.t, l.nodes[at].Restart())
	l.connect(at)
}

func pause(ctx context.Context) bool {
	time.Sleep(20 * time.Millisecond)
	return ctx.Err() == nil
}

func (l *load) write(ctx context.Context, at int, tally *tally) {
	// A write that is under way is seen to its end.
	uncut := context.WithoutCancel(ctx)
	for n := 0; pause(ctx); n++ {
		if !tally.withIDs {
			tally.note(l.clients[at].Load().Incr(uncut, tally.key).Err())
			continue
		}
		id := fmt.Sprint(at, "-", n)
		for try := at; l.clients[try%2].Load().Do(uncut, "RK.ADD", tally.key, 1, "ID", id).Err() != nil; try++ {
			if !pause(ctx) && l.t.Failed() {
				return
			}
		}
		tally.note(nil)
	}
}

func (t *tally) note(err error) {
	_, replied := errors.AsType[redis.Error](err)
	switch {
	case err == nil:
		t.counted.Add(1)
	case !replied || strings.Contains(err.Error(), "outcome unknown"):
		t.unsure.Add(1)
	}
}

// read holds a node to never showing less than it has shown, not even after a restart.
func (l *load) read(ctx context.Context, at int) {
	shown := map[string]int64{}
	for pause(ctx) {
		for _, tally := range l.tallies {
			value, err := l.clients[at].Load().Get(ctx, tally.key).Int64()
			if err != nil && !errors.Is(err, redis.Nil) {
				continue
			}
			if before := max(shown[tally.key], opening); value < before {
				l.t.Errorf("node %d showed %s falling from %d to %d", at, tally.key, before, value)
			}
			shown[tally.key] = value
			l.reads[at].Add(1)
		}
	}
}

// awaitProgress returns once every key is counting, and both nodes are being read.
func (l *load) awaitProgress() {
	l.t.Helper()
	totals := map[string]*atomic.Int64{"reads at the first node": &l.reads[0], "reads at the second node": &l.reads[1]}
	for _, tally := range l.tallies {
		totals["writes to "+tally.key] = &tally.counted
	}
	before := map[string]int64{}
	for what, total := range totals {
		before[what] = total.Load()
	}
	eventually(l.t, func() error {
		for what, total := range totals {
			if total.Load() < before[what]+10 {
				return fmt.Errorf("%s are stuck", what)
			}
		}
		return nil
	})
}

// finish checks both nodes against the books, and returns each key's total.
func (l *load) finish() map[string]int64 {
	l.stop()
	totals := map[string]int64{}
	for _, tally := range l.tallies {
		// A write with an id comes back only after the node's earlier ones have been applied.
		var total int64
		for at := range l.nodes {
			eventually(l.t, func() (err error) {
				total, err = l.clients[at].Load().Do(l.t.Context(), "RK.ADD", tally.key, 0, "ID", fmt.Sprint("closing", at)).Int64()
				return err
			})
		}
		least := opening + tally.counted.Load()
		if most := least + tally.unsure.Load(); total < least || total > most {
			l.t.Errorf("%s is %d, and must be from %d to %d", tally.key, total, least, most)
		}
		await(l.t, l.nodes[0], "GET "+tally.key, fmt.Sprint(total))
		totals[tally.key] = total
	}
	return totals
}
