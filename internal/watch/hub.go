// Package watch tells many watchers of the changes to the counts that they follow.
//
// A hub reads each followed count a few times a second, as any client of the
// node would. So it works alike on one node, a cluster and an edge, it notices
// expiries and outages, and its cost depends on neither the rate of writes nor
// the number of watchers that share a count. Nothing is queued for a watcher:
// whenever it is ready, it is given the latest of what it has not seen.
package watch

import (
	"context"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// The limits on what is watched.
const (
	// MaxPerWatcher is how many counts one watcher may follow.
	MaxPerWatcher = 500
	// MaxDistinct is how many different counts a hub reads in each round.
	MaxDistinct = 20_000
	// MaxFollowed bounds the sum of what all the watchers follow, and so their memory.
	MaxFollowed = 250_000
)

const (
	interval = 200 * time.Millisecond
	// patience is how long a round may take before its counts are called unavailable.
	patience = 3 * time.Second
)

// A Node runs ops, as a *node.Node does.
type Node interface {
	Do(ctx context.Context, ops []op.Op)
}

// A Hub is safe for concurrent use. It runs nothing while no one watches.
type Hub struct {
	node Node
	ctx  context.Context
	stop context.CancelFunc

	mu sync.RWMutex
	// A cluster reads strong keys through its log. They have a lane of their
	// own, so that trouble with the log does not hold up the others.
	strong, others lane
	followed       int
	// rounds counts those that have begun, in both lanes.
	rounds uint64
}

// A lane is the topics that are read together.
type lane struct {
	topics  map[Target]*topic
	running bool
}

// A topic is one count, and those who follow it.
type topic struct {
	target   Target
	lane     *lane
	watchers map[*Watcher]struct{}
	latest   Reading
	// round is the one that read latest, and joined the last to begin before a watcher came.
	round, joined uint64
	// isHash belongs to the lane's goroutine.
	isHash bool
}

// NewHub returns a hub that reads from node.
func NewHub(node Node) *Hub {
	h := &Hub{node: node}
	h.strong.topics, h.others.topics = map[Target]*topic{}, map[Target]*topic{}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Close stops the reading for good.
func (h *Hub) Close() { h.stop() }

// Closed is closed by Close.
func (h *Hub) Closed() <-chan struct{} { return h.ctx.Done() }

// run reads a lane's topics, round after round, until it has none.
func (h *Hub) run(l *lane) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var topics []*topic
	var ops []op.Op
	for {
		select {
		case <-h.ctx.Done():
			return
		case <-ticker.C:
		}
		var round uint64
		if topics, round = h.begin(l, topics[:0]); len(topics) == 0 {
			return
		}
		ops = ops[:0]
		for _, t := range topics {
			ops = append(ops, t.read())
		}
		ctx, cancel := context.WithTimeout(h.ctx, patience)
		h.node.Do(ctx, ops)
		cancel()
		if h.ctx.Err() == nil {
			h.publish(round, topics, ops)
		}
	}
}

func (h *Hub) begin(l *lane, topics []*topic) (_ []*topic, round uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range l.topics {
		topics = append(topics, t)
	}
	l.running = len(topics) > 0
	h.rounds++
	return topics, h.rounds
}

func (t *topic) read() op.Op {
	o := t.target.Read()
	if t.isHash {
		o.Code, o.Kind = op.Size, op.Hash // a Count would copy all its fields
	}
	return o
}

func (h *Hub) publish(round uint64, topics []*topic, ops []op.Op) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, t := range topics {
		o := &ops[i]
		reading := ReadingOf(o)
		if o.Code == op.Count {
			t.isHash = o.Holds == op.Hash
		} else if o.Code == op.Size && reading.Problem == op.WrongKind {
			t.isHash = false
			continue // the next round reads what the key has become
		}
		// A newcomer's own first reading may differ from one that has not changed here.
		if reading != t.latest || t.round <= t.joined {
			for w := range t.watchers {
				w.wake()
			}
		}
		t.latest, t.round = reading, round
	}
}
