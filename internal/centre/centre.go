// Package centre is a server's side of the calls that relays make. What they
// send is a user's input like any other, and is checked as such.
package centre

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// maxRecordBytes is more than a relay puts in a batch, and less than a broker takes.
	maxRecordBytes = 768 << 10
	// maxSkew is how far a caller's clock may be from the server's.
	maxSkew = config.Day
)

// An Engine is a node.Engine that relays can send to.
type Engine interface {
	// Instance returns the id of the counts, and the number of partitions that they are in.
	Instance(ctx context.Context) (id string, partitions int, err error)
	// Epoch returns what a wire.Greeting calls so. It does not change while the engine runs.
	Epoch(ctx context.Context) (string, error)
	// Upstream returns the way to those. It is used by many goroutines at once. An edge has none, and takes only runs.
	Upstream() relay.Upstream
}

// A Centre is safe for concurrent use.
type Centre struct {
	node   *node.Node
	engine Engine
	// greetings has the last greeted for each token, by its name.
	greetings sync.Map
}

// greeted is a greeting, with what it was made from.
type greeted struct {
	wire.Greeting
	grant *access.Grant
	rules *config.Config
}

// Of returns the centre that a node is, or nil if it is not one.
func Of(n *node.Node) *Centre {
	if engine, ok := n.Engine().(Engine); ok {
		return &Centre{node: n, engine: engine}
	}
	return nil
}

// Greeting returns what a relay must know of this server, as far as its grant reaches.
func (c *Centre) Greeting(ctx context.Context, grant *access.Grant) (*wire.Greeting, *op.Error) {
	// An engine that has stopped serving says so here.
	id, partitions, err := c.engine.Instance(ctx)
	if err != nil {
		return nil, refusalOf(err)
	}
	known, _ := c.greetings.Load(grant.Name())
	last, _ := known.(*greeted)
	if rules := c.node.Config(); last == nil || last.grant != grant || last.rules != rules {
		last = &greeted{wire.Greet(id, partitions, grant.Rules(rules)), grant, rules}
		if last.Epoch, err = c.engine.Epoch(ctx); err != nil {
			return nil, refusalOf(err)
		}
		last.Edge = c.engine.Upstream() == nil
		c.greetings.Store(grant.Name(), last)
	}
	return &last.Greeting, nil
}

// A Call answers one of the POSTs, and appends its reply to dst.
type Call func(c *Centre, ctx context.Context, grant *access.Grant, request, dst []byte) ([]byte, *op.Error)

// open refuses a call that was meant for other counts or other rules.
func (c *Centre) open(ctx context.Context, grant *access.Grant, request []byte) (partition int, rest []byte, refusal *op.Error) {
	head, rest, err := wire.DecodeHead(request)
	if err != nil {
		return 0, nil, malformed(err)
	}
	switch own, refusal := c.Greeting(ctx, grant); {
	case refusal != nil:
		return 0, nil, refusal
	case head.Instance != own.Instance:
		return 0, nil, op.Errorf(op.OtherInstance, "the caller counts for instance %.64q, and this server is %q: "+
			"it is another server, or has been emptied", head.Instance, own.Instance)
	case head.Epoch != own.Epoch && head.Epoch != wire.AnyEpoch:
		return 0, nil, op.Errorf(op.OtherInstance, "the server's counts have been restored, or its log replaced, "+
			"since the caller started; restart the caller, which loses none of its unsent writes")
	case head.RulesVersion != own.RulesVersion:
		return 0, nil, op.Errorf(op.OtherRules, "the server's rules have changed")
	case head.Partition < 0 || head.Partition >= own.Partitions:
		return 0, nil, op.Errorf(op.Invalid, "there is no partition %d", head.Partition)
	}
	return head.Partition, rest, nil
}

// openForRelay is open for the calls that need the counts themselves.
func (c *Centre) openForRelay(ctx context.Context, grant *access.Grant, request []byte) (partition int, rest []byte, refusal *op.Error) {
	if c.engine.Upstream() == nil {
		return 0, nil, op.Errorf(op.Invalid, "this server is an edge, and takes only runs")
	}
	return c.open(ctx, grant, request)
}

// Send passes a batch on under its own writer and number, and returns once it is durable.
func (c *Centre) Send(ctx context.Context, grant *access.Grant, request, dst []byte) ([]byte, *op.Error) {
	partition, record, refusal := c.openForRelay(ctx, grant, request)
	if refusal == nil {
		refusal = checkBatch(grant, record)
	}
	if refusal != nil {
		return nil, refusal
	}
	if err := c.engine.Upstream().Send(ctx, partition, record); err != nil {
		refusal := *refusalOf(err)
		refusal.OutcomeUnknown = true
		return nil, &refusal
	}
	return dst, nil
}

// Read gives the cells that some ops read, as of one position.
func (c *Centre) Read(ctx context.Context, grant *access.Grant, request, dst []byte) ([]byte, *op.Error) {
	partition, rest, refusal := c.openForRelay(ctx, grant, request)
	if refusal != nil {
		return nil, refusal
	}
	read, err := wire.DecodeRead(rest)
	if err != nil {
		return nil, malformed(err)
	}
	probes, err := wire.DecodeProbes(read.Probes)
	if err != nil {
		return nil, malformed(err)
	}
	if time.Since(time.UnixMilli(read.Now)).Abs() > maxSkew {
		return nil, op.Errorf(op.Invalid, "the caller's clock is over a day from the server's")
	}
	rules := c.node.Config()
	for i := range probes {
		o := &probes[i].Op
		if refusal := cmp.Or(checkProbe(o), grant.Check(o)); refusal != nil {
			return nil, refusal
		}
		o.Rule = rules.Rule(o.Key)
	}
	cells, err := relay.Resolve(ctx, c.engine.Upstream(), partition, rules, &read, probes)
	if err != nil {
		return nil, refusalOf(err)
	}
	for i, name := range cells.Names {
		// A write that makes a key reads how many the server has, and a relay has no use for that.
		if !grant.SeesAll() && bytes.Equal(name, count.KeyCountName()) {
			cells.Values[i] = nil
		}
	}
	return cells.Append(dst), nil
}

// Run runs ops as any front does, and gives their results once its writes are durable, whatever their class.
func (c *Centre) Run(ctx context.Context, grant *access.Grant, request, dst []byte) ([]byte, *op.Error) {
	_, rest, refusal := c.open(ctx, grant, request)
	if refusal != nil {
		return nil, refusal
	}
	id, ops, err := wire.DecodeRun(rest, make([]op.Op, 0, min(len(rest)/32+1, wire.MaxCallOps)))
	if err != nil {
		return nil, malformed(err)
	}
	if refusal := checkRun(ops); refusal != nil {
		return nil, refusal
	}
	giveSlots(id, ops)
	grant.Do(ctx, c.node, ops)
	c.flushBuffered(ctx, ops)
	for i := range ops {
		dst = wire.AppendResult(dst, &ops[i].Result)
	}
	return dst, nil
}

// flushBuffered withholds the results of writes to buffered keys, unless it can make those durable.
func (c *Centre) flushBuffered(ctx context.Context, ops []op.Op) {
	rules, flush := c.node.Config(), sync.OnceValue(func() error { return c.node.Engine().Flush(ctx) })
	for i := range ops {
		if o := &ops[i]; o.Err == nil && o.Code.IsWrite() && o.Code.HasKey() && rules.Rule(o.Key).Class == config.Buffered {
			if err := flush(); err != nil {
				o.Withhold(err)
			}
		}
	}
}

// slotBytes is the length of a slotted id: a writer, a slot's number and a sequence number.
const slotBytes = len(wire.WriterID{}) + 4 + 8

func takesSlot(o *op.Op) bool { return o.Code.IsWrite() && (o.Code.HasKey() || o.Code == op.Atomic) }

// giveSlots makes a run safe to repeat. Its nth write that has no id of its own
// is remembered in the writer's nth slot, until the writer's next run.
func giveSlots(run wire.BatchID, ops []op.Op) {
	ids := make([]byte, 0, len(ops)*slotBytes)
	for i := 0; i < len(ops); i += 1 + ops[i].Heads() {
		o, start := &ops[i], len(ids)
		if len(o.ID) == 0 && takesSlot(o) {
			ids = binary.BigEndian.AppendUint32(append(ids, run.Writer[:]...), uint32(start/slotBytes))
			ids = binary.BigEndian.AppendUint64(ids, uint64(run.Sequence))
			o.ID, o.Flags = ids[start:], o.Flags|op.Slotted
		}
	}
}

func refusalOf(err error) *op.Error {
	if refusal, ok := errors.AsType[*op.Error](err); ok {
		return refusal
	}
	return op.Outage(err)
}

func malformed(err error) *op.Error { return op.Errorf(op.Invalid, "the call cannot be read: %v", err) }
