// Package node is what every front calls. It checks ops against the limits,
// gives each its rule, and hands them to an engine.
package node

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// An Engine is where a node's counts are: in its own ledger, or in a cluster.
type Engine interface {
	// Do runs ops that have passed their Check and have their Rule, and returns
	// when their classes allow the results to be shown. It is told whether any key is buffered.
	Do(ctx context.Context, ops []op.Op, buffered bool)
	// Buffer returns the buffer that is in front of the engine.
	Buffer() *buffer.Buffer
	// Buffers reports whether adds under a rule may go by way of that buffer.
	Buffers(rule *config.Rule) bool
	// Flush returns once every write acknowledged before the call is durable.
	Flush(ctx context.Context) error
	// Status gives all but the node's own totals. It does not wait for a disk or a server.
	Status() Status
	// Close flushes. Later ops are refused.
	Close() error
}

// A Node is safe for concurrent use.
type Node struct {
	engine    Engine
	config    atomic.Pointer[config.Config]
	started   time.Time
	closeOnce func() error

	writes, reads, refused atomic.Uint64
	writeLatency           latencyCounts
}

// New returns a node, which from then on owns the engine.
func New(engine Engine, rules *config.Config) *Node {
	n := &Node{engine: engine, started: time.Now(), closeOnce: sync.OnceValue(engine.Close)}
	n.Adopt(rules)
	return n
}

// Engine returns where the node's counts are.
func (n *Node) Engine() Engine { return n.engine }

// Config returns the node's present rules.
func (n *Node) Config() *config.Config { return n.config.Load() }

// Adopt is for an engine that learns its rules from a server, when they change there.
func (n *Node) Adopt(rules *config.Config) { n.config.Store(rules) }

// Close flushes the buffer and lets go of the data. Later ops are refused.
func (n *Node) Close() error { return n.closeOnce() }

// Flush returns once every write acknowledged before the call is durable.
func (n *Node) Flush(ctx context.Context) error { return n.engine.Flush(ctx) }

// Buffer returns the buffer, on which to try an add before calling Tally.
func (n *Node) Buffer() *buffer.Buffer { return n.engine.Buffer() }

// Tally adds to a counter without giving its total. If the key is buffered, the
// buffer may take the adds that follow.
func (n *Node) Tally(ctx context.Context, key string, delta int64) *op.Error {
	add := op.Op{Code: op.Add, Kind: op.Counter, Flags: op.Lenient | op.Blind, Key: []byte(key), Amount: delta}
	if n.check(&add, false) == nil && n.engine.Buffers(add.Rule) {
		n.writes.Add(1)
		return n.engine.Buffer().Add(ctx, key, delta)
	}
	ops := []op.Op{add}
	n.Do(ctx, ops)
	return ops[0].Err
}

// Do runs ops in order and overwrites their results. It returns when those
// may be shown: for all but buffered keys, once what they rest on is durable.
func (n *Node) Do(ctx context.Context, ops []op.Op) {
	// Since reads only the monotonic clock, and so costs half of Now.
	timed, began := len(ops) > 0 && ops[0].Code.IsWrite(), time.Duration(0)
	if timed {
		began = time.Since(n.started)
	}
	switch admitted, refused, buffered := n.admit(ops); {
	case ctx.Err() != nil:
		op.Refuse(ops, op.Outage(context.Cause(ctx)))
	case refused == 0:
		n.engine.Do(ctx, ops, buffered)
	case admitted+refused == len(ops):
		n.engine.Do(ctx, ops[:admitted], buffered)
	default:
		n.doAdmitted(ctx, ops)
	}
	if timed {
		n.writeLatency.add(time.Since(n.started) - began)
	}
	n.count(ops)
}

// doAdmitted closes up the gaps that refused units leave, so that the others still share one wait.
func (n *Node) doAdmitted(ctx context.Context, ops []op.Op) {
	var runs [][]op.Op
	var joined []op.Op
	anyBuffered := false
	for len(ops) > 0 {
		admitted, refused, buffered := n.admit(ops)
		runs, joined = append(runs, ops[:admitted]), append(joined, ops[:admitted]...)
		ops, anyBuffered = ops[admitted+refused:], anyBuffered || buffered
	}
	n.engine.Do(ctx, joined, anyBuffered)
	for _, run := range runs {
		joined = joined[copy(run, joined):]
	}
}

// admit gives ops their rules, up to the first unit that is refused whatever
// is stored. It returns the number of ops before that unit, the number in it,
// and whether any key is buffered.
func (n *Node) admit(ops []op.Op) (admitted, refused int, buffered bool) {
	headedUntil := 0
	for i := range ops {
		o := &ops[i]
		if !o.Flags.Has(op.Joined) {
			admitted = i
		}
		headed := i < headedUntil
		headedUntil = max(headedUntil, i+1+o.Heads())
		if err := n.check(o, headed); err != nil {
			unit := op.Unit(ops[admitted:])
			op.Abort(unit, i-admitted, err)
			return admitted, len(unit), buffered
		}
		buffered = buffered || o.Rule.Class == config.Buffered
	}
	return len(ops), 0, buffered
}

// wholeKeySpace is the rule of ops that name no one key. They may see strong ones.
var wholeKeySpace = &config.Rule{Class: config.Strong}

// check gives an op its rule. A headed op is part of a hold or an atomic batch.
func (n *Node) check(o *op.Op, headed bool) *op.Error {
	if err := o.Check(); err != nil {
		return err
	}
	if !o.Code.HasKey() {
		o.Rule = wholeKeySpace
		return nil
	}
	// One node could do these for any class. A cluster cannot, and a config must work on both.
	if o.Rule = n.Config().Rule(o.Key); o.Rule.Class != config.Strong && (headed || o.Flags.Has(op.HasMin|op.HasMax)) {
		return op.Errorf(op.NeedsStrong, "bounds, holds and atomic batches need a strong key, and the rule for %q makes %q %s",
			o.Rule.Prefix, o.Key, o.Rule.Class)
	}
	return nil
}

func (n *Node) count(ops []op.Op) {
	var writes, refused uint64
	for i := range ops {
		if ops[i].Code.IsWrite() {
			writes++
		}
		if ops[i].Err != nil {
			refused++
		}
	}
	add := func(total *atomic.Uint64, n uint64) {
		if n > 0 {
			total.Add(n)
		}
	}
	add(&n.writes, writes)
	add(&n.reads, uint64(len(ops))-writes)
	add(&n.refused, refused)
}
