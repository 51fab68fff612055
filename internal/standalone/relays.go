package standalone

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/ledger"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/receive"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/wire"
)

// upstream is a single node as relays see it: one partition, which has every key.
type upstream struct {
	engine   *engine
	instance atomic.Pointer[string]

	// These are used only within the ledger's transactions.
	draft    *draft.Draft
	receiver receive.Receiver
	offset   int64
}

func newUpstream(e *engine) *upstream {
	return &upstream{engine: e, draft: draft.New(e.config.Load())}
}

// Upstream implements centre.Engine.
func (e *engine) Upstream() relay.Upstream { return e.upstream }

// Instance implements centre.Engine. The id is made when it is first asked for,
// and is a cell, so that it goes wherever the counts do.
func (e *engine) Instance(ctx context.Context) (id string, partitions int, err error) {
	u := e.upstream
	if known := u.instance.Load(); known != nil {
		return *known, 1, nil
	}
	err = u.transact(ctx, func(run func([]op.Op), _ int64, _ *op.Error) {
		read := []op.Op{{Code: op.ReadNote, ID: wire.InstanceID(), Rule: op.Unhurried}}
		run(read)
		if id = string(read[0].Listing.Bytes); id == "" {
			id = rand.Text()
			run([]op.Op{{Code: op.Note, ID: wire.InstanceID(), Visitor: []byte(id), Expiry: math.MaxInt64, Rule: op.Unhurried}})
		}
	})
	if err != nil {
		return "", 0, err
	}
	u.instance.Store(&id)
	return id, 1, nil
}

// Epoch implements centre.Engine. Each restore leaves a cell with a value of its own.
func (e *engine) Epoch(ctx context.Context) (string, error) {
	reading, err := e.upstream.Read(ctx, 0, cell.Query{Names: [][]byte{count.RestoredAt(time.Time{}).Name}}, 0)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(reading.Values[0]), nil
}

// transact stores all that some ops change atomically, though each is refused by itself.
func (u *upstream) transact(ctx context.Context, work func(run func([]op.Op), now int64, full *op.Error)) error {
	return u.engine.ledger.Transact(ctx, true, func(cells ledger.Cells, now int64, full *op.Error) {
		sheet := &draft.Sheet{Base: draft.Over(cells)}
		work(func(ops []op.Op) {
			for group := range cells.PrefetchFor(ops) {
				for i := range group {
					u.draft.Try(sheet, nil, group[i:i+1], now)
					u.draft.KeepIn(cells)
				}
			}
		}, now, full)
	})
}

// Send refuses a whole batch for want of room, which leaves it with its relay.
func (u *upstream) Send(ctx context.Context, _ int, record []byte) error {
	batch, err := wire.DecodeBatch(record)
	if err != nil {
		return err
	}
	var notes []op.Op
	var refusal error
	err = u.transact(ctx, func(run func([]op.Op), now int64, full *op.Error) {
		if full != nil && needsRoom(batch.Entries) {
			refusal = full
			return
		}
		// With no log to number the records, the time does. It never falls, even across a restart.
		u.offset = max(u.offset+1, now<<20)
		u.receiver.Config = u.engine.config.Load()
		notes, refusal = u.receiver.Apply(run, &batch, receive.Record{Value: record, Offset: u.offset, Time: now})
		run(notes)
	})
	if err = cmp.Or(refusal, err); err == nil {
		u.engine.noteSetAside(notes)
	}
	return err
}

func needsRoom(entries []byte) bool {
	for len(entries) > 0 {
		var o op.Op
		if _, entries, _ = wire.NextEntry(entries, &o); o.NeedsRoom() { // the batch has been checked
			return true
		}
	}
	return false
}

// Read has no later position to wait for. One before the caller's floor tells it that the counts have gone back.
func (u *upstream) Read(ctx context.Context, _ int, query cell.Query, _ int64) (reading relay.Reading, err error) {
	err = u.engine.ledger.Transact(ctx, false, func(cells ledger.Cells, _ int64, _ *op.Error) {
		reading.Answer = answer(cells, query)
	})
	reading.Position = int64(u.engine.ledger.Stats().Position)
	return reading, err
}

func answer(cells ledger.Cells, query cell.Query) cell.Answer {
	answer := cell.Answer{Values: make([][]byte, 0, len(query.Names)), Pages: make([]cell.Page, len(query.Spans))}
	for names := range cells.Prefetch(query.Names) {
		for _, name := range names {
			answer.Values = append(answer.Values, bytes.Clone(cells.Get(name)))
		}
	}
	for i, span := range query.Spans {
		found, next := cells.Range(span.From, span.To, span.Limit)
		var owned cell.List
		for _, c := range found {
			owned = owned.Append(c.Name, c.Value)
		}
		answer.Pages[i] = cell.Page{Cells: slices.Collect(owned.All()), Next: bytes.Clone(next)}
	}
	return answer
}
