package clustered

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// cacheTimeout leaves most of a reader's patience for SQL. A large query gets cellTimeout more for each cell.
	cacheTimeout = 500 * time.Millisecond
	cellTimeout  = 20 * time.Microsecond
	// maxTimedCells is what a span that asks for everything counts as.
	maxTimedCells = 1 << 20
	// maxRefills is how many of one partition may be under way.
	maxRefills = 4
	// startPatience is how long a start waits for workers to have every partition readable.
	startPatience = 15 * time.Second
)

// tiers is a relay's upstream in a cluster: Kafka for writes, and for reads Redis and then SQL.
type tiers struct {
	log   *kafka.Log
	cache *redis.Cache
	db    *sql.DB
	rules int64

	partitions []tierState

	// The cells that each tier has answered for.
	fromRedis, fromSQL atomic.Uint64
}

type tierState struct {
	// floor is where the log ended at the start or when Redis was last lost, or a later
	// checkpoint. A tier that is behind it is not read until it has caught up.
	floor atomic.Int64
	// raised says that floor has been moved up for the present loss.
	raised atomic.Bool
	// raising guards nextRaise, and makes the other readers wait for the new floor.
	raising   sync.Mutex
	nextRaise time.Time
	refilling atomic.Int32
}

func (s *tierState) raiseTo(offset int64) {
	for floor := s.floor.Load(); floor < offset && !s.floor.CompareAndSwap(floor, offset); {
		floor = s.floor.Load()
	}
}

func newTiers(ctx context.Context, e *engine) (*tiers, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	ends, err := e.log.Ends(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the log's end: %w", err)
	}
	t := &tiers{log: e.log, cache: e.cache, db: e.db, rules: e.instance.RulesVersion}
	t.partitions = make([]tierState, e.instance.Partitions)
	for i := range t.partitions {
		t.partitions[i].floor.Store(ends[i])
	}
	return t, nil
}

// awaitWorkers spares a node's first requests the wait for the workers to share out the partitions.
func (t *tiers) awaitWorkers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for partition := range t.partitions {
		for ctx.Err() == nil {
			if found, err := t.readCache(ctx, partition, cell.Query{}); err == nil && found.Head.Position >= t.partitions[partition].floor.Load() {
				break
			}
			upkeep.Sleep(ctx, 20*time.Millisecond)
		}
	}
}

func (t *tiers) Send(ctx context.Context, partition int, record []byte) error {
	_, err := t.log.Append(ctx, partition, record)
	return err
}

func (t *tiers) Read(ctx context.Context, partition int, query cell.Query, floor int64) (relay.Reading, error) {
	state, deadline := &t.partitions[partition], time.Now().Add(relay.Patience)
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(allowance(query)))
	defer cancel()
	if floor == wire.LogEnd {
		ends, err := t.log.Ends(ctx)
		if err != nil {
			return relay.Reading{}, fmt.Errorf("read the log's end: %w", err)
		}
		floor = ends[partition]
	}
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		reading, cacheErr := t.throughCache(ctx, partition, query, max(floor, state.floor.Load()))
		if errors.Is(cacheErr, errNoCache) {
			t.raiseFloor(ctx, partition)
		} else {
			state.raised.Store(false)
		}
		if cacheErr == nil {
			return reading, nil
		}
		head, answer, err := t.readDatabase(ctx, partition, query)
		switch {
		case err == nil && head.Position.Offset >= max(floor, state.floor.Load()):
			return relay.Reading{Position: head.Position.Offset, Answer: answer}, nil
		case err != nil && !errors.Is(cacheErr, errBehind):
			return reading, fmt.Errorf("partition %d cannot be read: %w; and %w", partition, cacheErr, err)
		case time.Now().Add(pause).After(deadline) || !upkeep.Sleep(ctx, pause):
			return reading, fmt.Errorf("neither Redis nor SQL has caught up with partition %d: its worker is behind or missing", partition)
		}
	}
}

// allowance is the time that a query may take for its size.
func allowance(query cell.Query) time.Duration {
	cells := len(query.Names)
	for _, span := range query.Spans {
		cells += min(span.Limit, maxTimedCells)
	}
	return time.Duration(cells) * cellTimeout
}

// raiseFloor does so once for each loss of Redis. Without Kafka nothing new is being written, so it can wait.
func (t *tiers) raiseFloor(ctx context.Context, partition int) {
	state := &t.partitions[partition]
	state.raising.Lock()
	defer state.raising.Unlock()
	if state.raised.Load() || time.Now().Before(state.nextRaise) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout)
	defer cancel()
	if ends, err := t.log.Ends(ctx); err == nil {
		state.raiseTo(ends[partition])
		state.raised.Store(true)
	} else {
		state.nextRaise = time.Now().Add(5 * time.Second)
	}
}

var (
	errNoCache = errors.New("the cache is lost")
	errBehind  = errors.New("the cache is behind")
	errApart   = errors.New("the cache and the database do not fit together")
)

// throughCache answers as of the live hash's position. That hash has every cell
// changed since its checkpoint, so for any other cell SQL is right, as long as
// its own position is between the two.
func (t *tiers) throughCache(ctx context.Context, partition int, query cell.Query, floor int64) (reading relay.Reading, err error) {
	// The spans' stored cells come first, so that the one look at Redis can say which have changed.
	asked, stored := query, cell.Answer{}
	var storedAt sql.Head
	if len(query.Spans) > 0 {
		if storedAt, stored, err = t.readDatabase(ctx, partition, cell.Query{Spans: query.Spans}); err != nil {
			return t.withoutSpans(ctx, partition, query, floor, err)
		}
		asked.Names = slices.Clip(asked.Names)
		for _, page := range stored.Pages {
			for _, c := range page.Cells {
				asked.Names = append(asked.Names, c.Name)
			}
		}
	}
	cached, err := t.readCache(ctx, partition, asked)
	fits := func(head sql.Head) bool {
		return cached.Head.Checkpoint <= head.Position.Offset && head.Position.Offset <= cached.Head.Position
	}
	switch {
	case err != nil:
		return reading, err
	case cached.Head.Position < floor:
		return reading, errBehind
	case len(query.Spans) > 0 && !fits(storedAt):
		return reading, errApart
	}
	reading.Position, reading.Values = cached.Head.Position, cached.Values[:len(query.Names)]
	reading.Pages = mergePages(query, stored.Pages, cached)

	var missed [][]byte
	for i, name := range query.Names {
		if !cached.Known[i] {
			missed = append(missed, name)
		}
	}
	if t.fromRedis.Add(uint64(len(query.Names) - len(missed))); len(missed) == 0 {
		return reading, nil
	}
	head, loaded, err := t.readDatabase(ctx, partition, cell.Query{Names: missed})
	if err != nil {
		// The keys that Redis has are still served.
		for _, known := range cached.Known[:len(query.Names)] {
			reading.Failure, reading.Lacking = err, append(reading.Lacking, !known)
		}
		return reading, nil
	}
	if !fits(head) {
		return reading, errApart
	}
	refill := make([]cell.Cell, 0, len(missed))
	for i, name := range query.Names {
		if !cached.Known[i] {
			reading.Values[i] = loaded.Values[len(refill)]
			refill = append(refill, cell.Cell{Name: name, Value: reading.Values[i]})
		}
	}
	t.refill(ctx, partition, cached.Head, refill)
	return reading, nil
}

// withoutSpans answers for a query's names alone, when SQL is away.
func (t *tiers) withoutSpans(ctx context.Context, partition int, query cell.Query, floor int64, cause error) (relay.Reading, error) {
	reading, err := t.throughCache(ctx, partition, cell.Query{Names: query.Names}, floor)
	if reading.Failure == nil {
		reading.Failure, reading.Lacking = cause, make([]bool, len(query.Names))
	}
	return reading, err
}

// mergePages lays the live hash over the spans' stored cells, whose names Redis was asked for after the query's own.
func mergePages(query cell.Query, stored []cell.Page, cached redis.Reading) (pages []cell.Page) {
	at := len(query.Names)
	for i, page := range stored {
		for j := range page.Cells {
			if cached.Known[at] {
				page.Cells[j].Value = cached.Values[at]
			}
			at++
		}
		live := cached.Pages[i]
		page.Next = cell.Sooner(page.Next, live.Next)
		pages = append(pages, page.Under(live.Cells, query.Spans[i].Limit))
	}
	return pages
}

func (t *tiers) readCache(ctx context.Context, partition int, query cell.Query) (redis.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, cacheTimeout+allowance(query))
	defer cancel()
	cached, err := t.cache.Read(ctx, partition, query)
	switch {
	case err != nil:
		return cached, fmt.Errorf("%w: %w", errNoCache, err)
	case cached.Head.Rules != t.rules:
		return cached, fmt.Errorf("%w: it is of other rules", errNoCache)
	}
	return cached, nil
}

func (t *tiers) readDatabase(ctx context.Context, partition int, query cell.Query) (sql.Head, cell.Answer, error) {
	head, answer, err := t.db.ReadShared(ctx, sql.Space(partition), query)
	switch {
	case err != nil:
		return head, answer, fmt.Errorf("the database: %w", err)
	case head.Rules != t.rules:
		return head, answer, sql.ErrOtherRules
	}
	t.fromSQL.Add(uint64(len(query.Names)))
	return head, answer, nil
}

// refill keeps no reader waiting. One that is dropped or fails only costs the next reader a trip to SQL.
func (t *tiers) refill(ctx context.Context, partition int, seen redis.Head, cells []cell.Cell) {
	if state := &t.partitions[partition]; state.refilling.Add(1) > maxRefills {
		state.refilling.Add(-1)
		return
	}
	go func() {
		defer t.partitions[partition].refilling.Add(-1)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relay.Patience)
		defer cancel()
		_ = t.cache.Refill(ctx, partition, seen, cells)
	}()
}
