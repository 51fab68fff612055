// Package remote is a node whose counts are at a server. It is a relay in front
// of that server's /v1/relay calls, and sends strong ops there to be run.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

// MaxPatience keeps every repeat of a run well within the time that its slots are remembered.
const MaxPatience = 10 * time.Minute

// Options say which servers to count at, and how.
type Options struct {
	// URLs are those of one server, or of a cluster's nodes, between commas.
	URLs   string
	Token  string
	TLS    *tls.Config
	Logger *slog.Logger
	// MemoryBytes is the relay's.
	MemoryBytes int64
	// Patience is how long a strong op is tried for, and a flush at Close.
	Patience time.Duration

	// The rest is for an edge.

	Journal relay.Journal
	// Greeting is the last that was given to OnGreeting. With it, no server needs to be up at the start.
	Greeting   []byte
	OnGreeting func(greeting []byte) error
}

// An Engine is a node.Engine.
type Engine struct {
	options Options
	link    *link
	relay   *relay.Relay
	router  *relay.Router
	lanes   *lanes
	crew    *upkeep.Crew
	closed  atomic.Bool

	// adopting guards node, and relay until Open returns.
	adopting sync.Mutex
	node     *node.Node
}

// Open learns the rules from a server, and starts a relay.
func Open(ctx context.Context, options Options) (*Engine, error) {
	link, err := newLink(options)
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, link: link}
	link.onChange = e.adopt
	if err := e.meet(ctx); err != nil {
		link.client.CloseIdleConnections()
		return nil, err
	}
	known := link.known.Load()
	// The relay's first calls may already find that the rules have changed.
	e.adopting.Lock()
	defer e.adopting.Unlock()
	e.crew = upkeep.NewCrew(context.Background(), options.Logger)
	e.lanes = startLanes(e.crew, link, options.Patience)
	e.relay = relay.Open(relay.Options{
		Server: server{link}, Partitions: known.Partitions, Config: known.rules, Logger: options.Logger,
		Now: time.Now, MemoryBytes: options.MemoryBytes, Journal: options.Journal,
	})
	e.router = &relay.Router{Relay: e.relay, Strong: e.lanes.Do, Surveyed: e.survey}
	return e, nil
}

// meet needs an answer the first time. Later it only refuses a server that has other counts.
func (e *Engine) meet(ctx context.Context) error {
	if e.options.Greeting == nil {
		if f := e.link.greet(ctx); f != nil {
			return f.refusal()
		}
		return nil
	}
	stored, err := decodeGreeting(e.options.Greeting)
	if err != nil {
		return fmt.Errorf("read what is stored of the server: %w", err)
	}
	e.link.known.Store(stored)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if f := e.link.greet(ctx); f != nil && errors.Is(f, op.OtherInstance) {
		return f.refusal()
	}
	return nil
}

func (e *Engine) adopt(ctx context.Context, next *known) error {
	if next.Edge {
		return errors.New("it is an edge; Dial and --upstream need the URL of its centre")
	}
	if e.options.OnGreeting != nil {
		text, err := json.Marshal(next.Greeting)
		if err == nil {
			err = e.options.OnGreeting(text)
		}
		if err != nil {
			return fmt.Errorf("keep the rules: %w", err)
		}
	}
	e.adopting.Lock()
	defer e.adopting.Unlock()
	if e.relay != nil {
		e.relay.Adopt(ctx, next.rules)
		e.options.Logger.Info("took up the server's changed rules")
	}
	if e.node != nil {
		e.node.Adopt(next.rules)
	}
	return nil
}

// Node returns a node that follows the server's rules. Its engine is e, or something that wraps e.
func (e *Engine) Node(engine node.Engine) *node.Node {
	e.link.learning.Lock()
	defer e.link.learning.Unlock()
	e.adopting.Lock()
	defer e.adopting.Unlock()
	e.node = node.New(engine, e.link.known.Load().rules)
	return e.node
}

// Relay returns the engine's relay.
func (e *Engine) Relay() *relay.Relay { return e.relay }

// Instance returns the id of the server's counts, and the number of partitions that they are in.
func (e *Engine) Instance(context.Context) (id string, partitions int, err error) {
	known := e.link.known.Load()
	return known.Instance, known.Partitions, nil
}

// Greet tells a server how the edge of a name stands, and asks whether its rules have changed.
func (e *Engine) Greet(ctx context.Context, name string) error {
	now := e.Status()
	e.link.report.Store(&wire.EdgeReport{Name: name, Unsent: now.Relay.Unsent, OldestUnsentMillis: now.Relay.OldestUnsentMillis, Problem: now.Problem})
	return e.link.greet(ctx).asError()
}

// Do implements node.Engine.
func (e *Engine) Do(ctx context.Context, ops []op.Op, buffered bool) {
	for i := range ops {
		if !wire.Carries(ops[i].Code) {
			op.Refuse(ops, op.Errorf(op.Invalid, "import and export do not go through a relay; use the server that has the counts"))
			return
		}
	}
	e.router.Do(ctx, ops, buffered)
}

// survey lets the server, which sees every key, answer once it has this relay's writes.
func (e *Engine) survey(ctx context.Context, ops []op.Op) {
	split := len(ops)
	for split > 0 && ops[split-1].Rule.Class == config.Strong {
		split--
	}
	e.router.ByClass(ctx, ops[:split])
	if err := e.relay.AwaitApplied(ctx); err != nil {
		op.Refuse(ops[split:], op.Outage(err))
		return
	}
	e.router.ByClass(ctx, ops[split:])
}

// Buffer implements node.Engine.
func (e *Engine) Buffer() *buffer.Buffer { return e.relay.Buffer() }

// Buffers leaves out rules with a cap, whose new keys must wait for the server.
func (e *Engine) Buffers(rule *config.Rule) bool {
	return rule.Class == config.Buffered && rule.MaxKeys == 0
}

// Flush implements node.Engine.
func (e *Engine) Flush(ctx context.Context) error {
	if e.closed.Load() {
		return errClosed
	}
	return e.relay.Flush(ctx)
}

// Status implements node.Engine.
func (e *Engine) Status() node.Status {
	stats := e.relay.Stats()
	status := node.Status{MemoryBytes: stats.MemoryBytes, MemoryLimitBytes: e.options.MemoryBytes}
	status.Relay = &node.RelayStatus{
		Unsent: int64(stats.Unsent), OldestUnsentMillis: stats.OldestUnsent.Milliseconds(), Unapplied: int64(stats.Unapplied),
		Hits: int64(stats.Hits), Misses: int64(stats.Misses),
	}
	if outage := cmp.Or(stats.Outage, e.link.outage()); outage != nil {
		status.Relay.Outage = outage.Error()
	}
	if stats.Problem != nil {
		status.Problem = stats.Problem.Detail
	}
	return status
}

var errClosed = op.Errorf(op.Unavailable, "the node has been closed")

// Close implements node.Engine.
func (e *Engine) Close() error {
	e.closed.Store(true)
	e.lanes.refuse(errClosed)
	ctx, cancel := context.WithTimeout(context.Background(), e.options.Patience)
	defer cancel()
	err := e.relay.Close(ctx)
	e.crew.Stop()
	e.link.client.CloseIdleConnections()
	return err
}

// server is a relay.Server.
type server struct{ link *link }

// Send makes one round of the servers, since the relay itself tries again.
func (s server) Send(ctx context.Context, partition int, record []byte) error {
	_, _, f := s.link.call(ctx, 0, wire.SendPath, partition, record)
	return f.asError()
}

func (s server) Fetch(ctx context.Context, partition int, read *wire.Read) (wire.Cells, error) {
	reply, _, f := s.link.call(ctx, relay.Patience, wire.ReadPath, partition, read.Append(nil))
	if f != nil {
		return wire.Cells{}, f
	}
	cells, err := wire.DecodeCells(reply)
	if err == nil && cells.Position < read.Floor {
		// A disk's snapshot leaves no mark. Once the server had written as much again, nothing would tell.
		s.link.epoch.Store(new(wire.PastEpoch))
		return wire.Cells{}, errWentBack
	}
	return cells, err
}

var errWentBack = errors.New("the server's counts are older than some that the caller has seen; if they were restored, restart the caller")
