// Package relay counts in front of ledgers that are somewhere else. It sends
// writes to them in batches, and answers from its own view of each key: cells
// fetched from upstream, plus its own writes that those do not include yet.
//
// A view is made by the same apply step that upstream runs, so the relay holds
// no counting rule. It only knows which results it cannot tell by itself.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// flushInterval is how long buffered writes wait to be sent.
	flushInterval = 100 * time.Millisecond
	// freshFor is how long a view is served. With a flush here and a publish
	// upstream, it keeps others' writes less than a second away.
	freshFor = 500 * time.Millisecond
	// Patience is how long a request waits for the log, for a decision, or for a tier to catch up.
	Patience = 2 * time.Second
	// maxLag is the age of an unapplied write at which further ones are refused.
	maxLag = 5 * time.Minute
)

// Upstream is where a relay's partitions are kept.
type Upstream interface {
	// Send returns nil once a batch is durable. After an error it is sent again.
	Send(ctx context.Context, partition int, record []byte) error
	// Read answers a query as of one position, which is floor or later. The floor may be wire.LogEnd.
	Read(ctx context.Context, partition int, query cell.Query, floor int64) (Reading, error)
}

// A Server is an upstream that is told ops, and works out which cells they need.
type Server interface {
	// Send is as for an Upstream, but sets its own time limit.
	Send(ctx context.Context, partition int, record []byte) error
	Fetch(ctx context.Context, partition int, read *wire.Read) (wire.Cells, error)
}

// A Reading is cells as of a position.
type Reading struct {
	Position int64
	cell.Answer
	// Failure, if not nil, is why the names marked in Lacking could not be read, nor perhaps any span.
	Failure error
	Lacking []bool
}

// Options are what a relay is made of. It needs an Upstream or a Server, and all but the Journal.
type Options struct {
	Upstream   Upstream
	Server     Server
	Partitions int
	Config     *config.Config
	Logger     *slog.Logger
	Now        func() time.Time
	// MemoryBytes is shared by the buffer, the unapplied writes and the views.
	MemoryBytes int64
	// Journal makes a relay that can do without its upstream for as long as it has
	// room: a write is durable once it is there, and old views are kept.
	Journal Journal
}

// A Relay is safe for concurrent use.
type Relay struct {
	options    Options
	rules      atomic.Pointer[config.Config]
	writer     wire.WriterID
	buffer     *buffer.Buffer
	partitions []*partition
	crew       *upkeep.Crew
	saver      saver

	// refusing keeps a tick from undoing a Refuse with what it saw before that.
	refusing     sync.Mutex
	noRoom       atomic.Pointer[op.Error]
	hits, misses atomic.Uint64
}

// Open starts a relay, as a new writer.
func Open(options Options) *Relay {
	r := &Relay{options: options, writer: wire.NewWriterID(), crew: upkeep.NewCrew(context.Background(), options.Logger)}
	r.rules.Store(options.Config)
	r.buffer = buffer.New(r.sink, int(options.MemoryBytes/4/buffer.LeaseBytes))
	for number := range options.Partitions {
		r.partitions = append(r.partitions, startPartition(r, number, int(options.MemoryBytes*3/4)/options.Partitions))
	}
	if options.Journal != nil {
		r.saver.wanted = upkeep.NewSignal()
		r.crew.On(r.saver.wanted, time.Hour, "write the journal", r.save)
	}
	r.crew.Every(flushInterval, "flush the buffer", r.tick)
	return r
}

// Adopt makes the relay count by other rules from now on.
func (r *Relay) Adopt(ctx context.Context, rules *config.Config) {
	r.refusing.Lock()
	defer r.refusing.Unlock()
	// The leases were granted under the old rules. This ends them, and no sum is ever refused here.
	r.buffer.Refuse(true)
	_ = r.buffer.Flush(ctx)
	r.rules.Store(rules)
	for _, p := range r.partitions {
		p.adopt(rules)
	}
}

// Buffer returns the buffer that is in front of the relay.
func (r *Relay) Buffer() *buffer.Buffer { return r.buffer }

func (r *Relay) partitionOf(o *op.Op) *partition {
	return r.partitions[wire.PartitionOf(o.Key, o.Rule, len(r.partitions))]
}

// Settle sends on what the buffer holds for some ops' keys. It comes before a Do with buffered keys.
func (r *Relay) Settle(ctx context.Context, ops []op.Op) *op.Error {
	return r.buffer.Before(ctx, ops, func() {})
}

// Do runs ops on keys that are not strong, each by itself, and keeps each key's order.
func (r *Relay) Do(ctx context.Context, ops []*op.Op) {
	for len(ops) > 0 {
		visits := make([]visit, len(r.partitions))
		for _, o := range ops {
			v := &visits[r.partitionOf(o).number]
			if v.todo == nil {
				v.todo = make([]task, 0, len(ops)/len(visits)+1)
			}
			v.todo = append(v.todo, task{Op: o})
		}
		ops = r.attend(ctx, visits)
	}
}

// AwaitApplied returns once upstream's readers see this relay's writes so far.
func (r *Relay) AwaitApplied(ctx context.Context) error {
	return r.drain(ctx, func(b *batch) <-chan struct{} { return b.applied }, Patience)
}

// Survey runs a read that names no one key on every partition, after this
// relay's writes so far have been applied there, and returns each one's op.
func (r *Relay) Survey(ctx context.Context, read op.Op) []op.Op {
	ops, visits := make([]op.Op, len(r.partitions)), make([]visit, len(r.partitions))
	if err := r.AwaitApplied(ctx); err != nil {
		op.Refuse(ops, op.Outage(err))
		return ops
	}
	for i := range ops {
		ops[i] = read
		visits[i].todo = []task{{Op: &ops[i]}}
	}
	r.attend(ctx, visits)
	return ops
}

// attend makes a visit to each partition, side by side, and returns the ops that need another.
func (r *Relay) attend(ctx context.Context, visits []visit) (deferred []*op.Op) {
	for i, p := range r.partitions {
		p.begin(&visits[i])
	}
	deadline := time.Now().Add(Patience)
	for i, p := range r.partitions {
		p.awaitViews(ctx, &visits[i], deadline)
	}
	deadline = time.Now().Add(Patience)
	for i, p := range r.partitions {
		deferred = append(deferred, p.awaitUpstream(ctx, &visits[i], deadline)...)
	}
	return deferred
}

func (r *Relay) tick(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	r.refusing.Lock()
	r.buffer.Refuse(r.Stats().Problem != nil)
	r.refusing.Unlock()
	err := r.buffer.Tick(ctx)
	for _, p := range r.partitions {
		p.wantSend.Raise()
	}
	if r.saver.wanted.Raise(); err != nil {
		return flushInterval, err
	}
	return flushInterval - time.Since(started), nil
}

// Flush returns once every write that was acknowledged before the call is in
// the log, or in the journal. Its error is an *UndeliveredError.
func (r *Relay) Flush(ctx context.Context) error {
	if err := r.drain(ctx, (*batch).durable, maxLag); err != nil {
		return r.undelivered(err)
	}
	return nil
}

// drain sends all that has been accepted, and waits for it to reach a stage.
func (r *Relay) drain(ctx context.Context, stage func(*batch) <-chan struct{}, patience time.Duration) error {
	if err := r.buffer.Flush(ctx); err != nil {
		return err
	}
	lasts, reached := make([]*batch, len(r.partitions)), make([]<-chan struct{}, len(r.partitions))
	for i, p := range r.partitions {
		lasts[i], reached[i] = p.hurry(stage)
	}
	r.saver.wanted.Raise()
	deadline := time.Now().Add(patience)
	for i, last := range lasts {
		if last != nil && !await(ctx, reached[i], deadline) {
			return r.partitions[i].delay(ctx, last)
		}
	}
	return nil
}

// SetFull makes the relay answer writes that need room with a refusal, or with nil take them again.
func (r *Relay) SetFull(refusal *op.Error) { r.noRoom.Store(refusal) }

// Refuse gives all further ops one answer. What has been accepted is still sent.
func (r *Relay) Refuse(refusal *op.Error) {
	r.refusing.Lock()
	defer r.refusing.Unlock()
	for _, p := range r.partitions {
		p.refuse(refusal)
	}
	r.buffer.Refuse(true)
}

// Close refuses further ops, and flushes for as long as ctx allows.
func (r *Relay) Close(ctx context.Context) error {
	r.Refuse(op.Errorf(op.Unavailable, "the node has been closed"))
	defer r.crew.Stop()
	return r.Flush(ctx)
}

// Stats are a relay's figures.
type Stats struct {
	// Unsent counts the writes that are not known to be in the log, and
	// OldestUnsent is the age of the first. Unapplied counts those too.
	Unsent, Unapplied int
	OldestUnsent      time.Duration
	// Hits and Misses count the ops that did and did not find a fresh view.
	Hits, Misses uint64
	MemoryBytes  int64
	// Problem is why writes are refused, if any are.
	Problem *op.Error
	// Outage is why upstream cannot be written or read, if that was so at the last try.
	Outage error
}

// Stats returns the relay's present figures.
func (r *Relay) Stats() Stats {
	stats := Stats{Hits: r.hits.Load(), Misses: r.misses.Load()}
	for _, p := range r.partitions {
		p.addStats(&stats)
	}
	return stats
}

// await reports whether done was closed in time.
func await(ctx context.Context, done <-chan struct{}, deadline time.Time) bool {
	if isClosed(done) {
		return true
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

var errSlowLog = errors.New("the log has not taken the write yet")
