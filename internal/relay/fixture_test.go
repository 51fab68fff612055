package relay_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/wire"
)

const rulesText = `
[[rule]]
prefix = "b:"
class = "buffered"
[[rule]]
prefix = "e:"
class = "eventual"
[[rule]]
prefix = "days:"
class = "buffered"
history = true
top = true
visitors = "set"
[[rule]]
prefix = "window:"
class = "buffered"
repeat_window = "30m"
`

var errDown = errors.New("upstream is down")

// A world is an upstream in memory that runs the real apply step. Its tests run on synctest's clock.
type world struct {
	t     *testing.T
	rules *config.Config

	mu         sync.Mutex
	faults     faults
	partitions []*ledger
	// sent has every record that arrived, by batch.
	sent  map[sentKey][]byte
	reads int
}

type sentKey struct {
	partition int
	wire.BatchID
}

type faults struct {
	// down refuses everything, unreadable only reads, and loseReplies takes a batch and says that it did not.
	down, unreadable, loseReplies bool
	// stalled leaves batches in the log.
	stalled bool
	// markless answers for every name but the marks.
	markless bool
	delay    time.Duration
}

// A ledger is one partition: its log, and the cells as far as that has been applied.
type ledger struct {
	log     [][]byte
	applied int
	cells   cells
}

type cells map[string][]byte

func (c cells) Get(name []byte) []byte { return c[string(name)] }
func (c cells) Put(name, value []byte) {
	if c[string(name)] = bytes.Clone(value); len(value) == 0 {
		delete(c, string(name))
	}
}
func (cells) Patch([]byte, int, []byte) { panic("a draft only puts") }
func (cells) Missing() bool             { return false }
func (cells) Discard()                  { panic("a draft only puts") }
func (c cells) Range(from, to []byte, limit int) (found []cell.Cell, next []byte) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if name < string(from) || name >= string(to) {
			continue
		}
		if len(found) == limit {
			return found, []byte(name)
		}
		found = append(found, cell.Cell{Name: []byte(name), Value: c[name]})
	}
	return found, nil
}

func newWorld(t *testing.T, partitions int) *world {
	rules, err := config.Parse("rules", []byte(rulesText))
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, rules: rules, sent: map[sentKey][]byte{}}
	for range partitions {
		w.partitions = append(w.partitions, &ledger{cells: cells{}})
	}
	return w
}

func (w *world) set(f faults) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = f
	w.apply()
}

// travel takes as long as a message does.
func (w *world) travel() {
	w.mu.Lock()
	delay := w.faults.delay
	w.mu.Unlock()
	time.Sleep(delay)
}

func (w *world) Send(_ context.Context, partition int, record []byte) error {
	w.travel()
	defer w.travel()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.faults.down {
		return errDown
	}
	batch, _ := wire.DecodeBatch(record)
	key := sentKey{partition, wire.BatchID{Writer: batch.Writer, Sequence: batch.Sequence}}
	// A journal may hold only the start of a batch that was sent. It is the same batch to the mark.
	if first, again := w.sent[key]; again && !batch.Lasting && !slices.Equal(first, record) {
		w.t.Errorf("batch %d changed after it had been sent", batch.Sequence)
	}
	l := w.partitions[partition]
	w.sent[key], l.log = record, append(l.log, record)
	if w.apply(); w.faults.loseReplies {
		return errDown
	}
	return nil
}

func (w *world) apply() {
	for _, l := range w.partitions {
		for ; !w.faults.stalled && l.applied < len(l.log); l.applied++ {
			record := receive.Record{Value: l.log[l.applied], Offset: int64(l.applied), Time: time.Now().UnixMilli()}
			batch, _ := wire.DecodeBatch(record.Value)
			run := func(ops []op.Op) { w.run(l, ops) }
			notes, err := (&receive.Receiver{Config: w.rules}).Apply(run, &batch, record)
			if run(notes); err != nil {
				w.t.Error(err)
			}
		}
	}
}

func (w *world) run(l *ledger, ops []op.Op) {
	d, sheet := draft.New(w.rules), &draft.Sheet{Base: draft.Over(l.cells)}
	for i := range ops {
		d.Try(sheet, nil, ops[i:i+1], time.Now().UnixMilli())
		d.KeepIn(l.cells)
	}
}

// truth runs a read on the cells themselves.
func (w *world) truth(read op.Op) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	read.Rule = w.rules.Rule(read.Key)
	ops := []op.Op{read}
	w.run(w.partitions[wire.PartitionOf(read.Key, read.Rule, len(w.partitions))], ops)
	return ops[0].Value
}

func (w *world) Read(_ context.Context, partition int, query cell.Query, floor int64) (reading relay.Reading, err error) {
	w.travel()
	defer w.travel()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.reads++; w.faults.down || w.faults.unreadable {
		return reading, errDown
	}
	l := w.partitions[partition]
	if reading.Position = int64(l.applied); reading.Position < floor {
		return reading, errors.New("upstream is behind")
	}
	for _, name := range query.Names {
		reading.Values = append(reading.Values, l.cells.Get(name))
		if w.faults.markless {
			reading.Failure, reading.Lacking = errDown, append(reading.Lacking, bytes.HasPrefix(name, count.NoteName(nil)))
		}
	}
	for _, span := range query.Spans {
		found, next := l.cells.Range(span.From, span.To, span.Limit)
		reading.Pages = append(reading.Pages, cell.Page{Cells: found, Next: next})
	}
	return reading, nil
}

func (w *world) Fetch(ctx context.Context, partition int, read *wire.Read) (wire.Cells, error) {
	probes, err := wire.DecodeProbes(read.Probes)
	if err != nil {
		return wire.Cells{}, err
	}
	for i := range probes {
		probes[i].Rule = w.rules.Rule(probes[i].Key)
	}
	found, err := relay.Resolve(ctx, w, partition, w.rules, read, probes)
	if err != nil {
		return found, err
	}
	return wire.DecodeCells(found.Append(nil))
}

// A client is a relay, with the calls that a node would make.
type client struct {
	*relay.Relay
	world  *world
	router *relay.Router
}

// The two ways in which a relay reads.
func byNames(w *world) relay.Options { return relay.Options{Upstream: w} }
func byOps(w *world) relay.Options   { return relay.Options{Server: w} }

func (w *world) open(options relay.Options) *client {
	options.Partitions, options.Config, options.Now = len(w.partitions), w.rules, time.Now
	if options.Logger = slog.New(slog.DiscardHandler); options.MemoryBytes == 0 {
		options.MemoryBytes = 16 << 20
	}
	c := &client{Relay: relay.Open(options), world: w}
	c.router = &relay.Router{Relay: c.Relay}
	w.t.Cleanup(c.kill)
	return c
}

func (c *client) kill() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = c.Close(ended)
}

func (c *client) doAll(ops ...op.Op) []op.Op {
	for i := range ops {
		ops[i].Rule = c.world.rules.Rule(ops[i].Key)
	}
	c.router.Do(context.Background(), ops, true)
	return ops
}

func (c *client) do(o op.Op) op.Result { return c.doAll(o)[0].Result }

func (c *client) want(o op.Op, value int64) {
	c.world.t.Helper()
	if got := c.do(o); got.Err != nil || got.Value != value {
		c.world.t.Fatalf("op %d on %s gave %d, %v; want %d", o.Code, o.Key, got.Value, got.Err, value)
	}
}

func (c *client) refuses(o op.Op, reason op.Reason) (outcomeUnknown bool) {
	c.world.t.Helper()
	got := c.do(o)
	if got.Err == nil || got.Err.Reason != reason {
		c.world.t.Fatalf("op %d on %s gave %d, %v; want %s", o.Code, o.Key, got.Value, got.Err, reason)
	}
	return got.Err.OutcomeUnknown
}

func (c *client) tally(key string, delta int64) *op.Error {
	if c.Buffer().TryAdd(key, delta) {
		return nil
	}
	return c.Buffer().Add(context.Background(), key, delta)
}

func (c *client) flush() {
	c.world.t.Helper()
	if err := c.Flush(context.Background()); err != nil {
		c.world.t.Fatal(err)
	}
}

func add(key string, delta int64) op.Op {
	return op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}
}

func get(key string) op.Op { return op.Op{Code: op.Get, Kind: op.Counter, Key: []byte(key)} }

func view(key, visitor string) op.Op {
	return op.Op{Code: op.View, Kind: op.Counter, Key: []byte(key), Visitor: []byte(visitor)}
}

func visitors(key string) op.Op { return op.Op{Code: op.Visitors, Kind: op.Counter, Key: []byte(key)} }

func with(o op.Op, flags op.Flags) op.Op {
	o.Flags |= flags
	return o
}

// A journal is a disk in memory.
type journal struct {
	mu      sync.Mutex
	saved   map[[2]int64]relay.Saved
	failure error
}

func (j *journal) Save(changes []relay.Saved) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failure != nil {
		return j.failure
	}
	if j.saved == nil {
		j.saved = map[[2]int64]relay.Saved{}
	}
	for _, c := range changes {
		key := [2]int64{int64(c.Partition), c.Sequence}
		if j.saved[key] = c; len(c.Record) == 0 {
			delete(j.saved, key)
		}
	}
	return nil
}

func (j *journal) fail(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = err
}

// copy returns what a crash would leave.
func (j *journal) copy() *journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &journal{saved: maps.Clone(j.saved)}
}

func (w *world) openEdge(j *journal) *client {
	backlog := slices.SortedFunc(maps.Values(j.saved), func(a, b relay.Saved) int { return int(a.Sequence - b.Sequence) })
	c := w.open(relay.Options{Server: w, Journal: j})
	for _, saved := range backlog {
		if err := c.Restore(saved); err != nil {
			w.t.Fatal(err)
		}
	}
	return c
}
