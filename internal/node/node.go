// Package node is what every front calls. It checks ops against the limits,
// gives each its rule, and holds its result back for as long as its class says.
package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
)

// Disk is where a node's ledger keeps its data.
type Disk interface {
	// Space returns the free and the total bytes.
	Space() (free, total int64, err error)
	// Close is called once the ledger has been closed.
	Close() error
}

// Options are what a node is made of. All are required.
type Options struct {
	Ledger *ledger.Ledger
	Disk   Disk
	Config *config.Config
	Logger *slog.Logger
	// BufferBytes bounds the memory of the in-process buffer.
	BufferBytes int64
}

// A Node is safe for concurrent use.
type Node struct {
	ledger  *ledger.Ledger
	buffer  *buffer.Buffer
	disk    Disk
	config  *config.Config
	logger  *slog.Logger
	started time.Time

	writes, reads, refused atomic.Uint64
	diskFree               atomic.Int64

	stopUpkeep context.CancelFunc
	upkeep     sync.WaitGroup
	closeOnce  func() error
}

// Open starts a node, which from then on owns the ledger and the disk, even if it fails.
func Open(options Options) (*Node, error) {
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{
		ledger: options.Ledger, disk: options.Disk, config: options.Config, logger: options.Logger,
		started: time.Now(), stopUpkeep: stop,
	}
	n.buffer = buffer.New(n.applyBuffered, int(options.BufferBytes/buffer.LeaseBytes))
	n.closeOnce = sync.OnceValue(n.close)
	if err := n.startUpkeep(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Close flushes the buffer and closes the data directory. Later ops are refused.
func (n *Node) Close() error { return n.closeOnce() }

func (n *Node) close() error {
	n.stopUpkeep()
	n.upkeep.Wait()
	n.buffer.Refuse(true)
	return errors.Join(n.Flush(context.Background()), n.ledger.Close(), n.disk.Close())
}

// Do runs ops in order and overwrites their results. It returns when those
// may be shown: for all but buffered keys, once what they rest on is on disk.
func (n *Node) Do(ctx context.Context, ops []op.Op) {
	var ticket ledger.Ticket
	for rest := ops; len(rest) > 0; {
		admitted, refused, buffered := n.admit(rest)
		ticket = ticket.And(n.apply(ctx, rest[:admitted], buffered))
		rest = rest[admitted+refused:]
	}
	refused := n.count(ops) // now, while they are still in this core's cache
	if err := ticket.Wait(ctx); err != nil {
		withhold(ops, err)
		n.refused.Add(uint64(len(ops)) - refused)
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
	if o.Rule = n.config.Rule(o.Key); o.Rule.Class != config.Strong && (headed || o.Flags.Has(op.HasMin|op.HasMax)) {
		return op.Errorf(op.NeedsStrong, "bounds, holds and atomic batches need a strong key, and the rule for %q makes %q %s",
			o.Rule.Prefix, o.Key, o.Rule.Class)
	}
	return nil
}

func (n *Node) apply(ctx context.Context, ops []op.Op, buffered bool) (ticket ledger.Ticket) {
	var refusal *op.Error
	switch {
	case ctx.Err() != nil:
		refusal = abandoned(ctx)
	case buffered:
		refusal = n.buffer.Before(ctx, ops, func() { ticket = n.ledger.Apply(ctx, ops) })
	default:
		ticket = n.ledger.Apply(ctx, ops)
	}
	if refusal != nil {
		op.Refuse(ops, refusal)
	}
	return ticket
}

func abandoned(ctx context.Context) *op.Error {
	return &op.Error{Reason: op.Unavailable, Detail: context.Cause(ctx).Error(), Underlying: context.Cause(ctx)}
}

// withhold takes back the results, since what they rest on is not
// known to be on disk.
func withhold(ops []op.Op, cause error) {
	for i := range ops {
		unknown := ops[i].Code.IsWrite()
		ops[i].Result = op.Result{Err: &op.Error{Reason: op.Unavailable, Detail: cause.Error(), OutcomeUnknown: unknown, Underlying: cause}}
	}
}

func (n *Node) count(ops []op.Op) (refused uint64) {
	var writes uint64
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
	return refused
}
