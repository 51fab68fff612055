package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/draft"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// minPoll is the shortest pause between looks at whether an awaited batch has been applied.
	minPoll = time.Millisecond
	// maxRounds bounds the fetches for ops whose needs keep changing under them.
	maxRounds = 32
)

var (
	errRestless  = errors.New("the cells that the request needs keep changing; try again")
	errSlowFetch = errors.New("upstream has not answered in time")
	errNoMark    = errors.New("upstream's answer lacks the mark")
)

// fetch serves all the visits that are waiting with one query a round, so that
// concurrent misses of a key cost one load. With none it looks at the mark.
func (p *partition) fetch(ctx context.Context) (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gang := p.waiting
	p.waiting, p.firstTurn = nil, p.outbox.turn
	// The last fetch may have brought what these were queued for.
	gang = p.serve(gang, &source{})
	poll := len(gang) == 0 && p.nextPoll() < time.Hour

	wants := &draft.Wants{}
	latest, err := &fetched{}, error(nil)
	for round := 0; ; round++ {
		gang = p.serve(gang, &source{fetch: latest, wants: wants, lacking: map[*key]*view{}})
		if round == maxRounds {
			err = errRestless
		}
		if err != nil || len(gang) == 0 && !poll {
			break
		}
		if latest, err = p.read(ctx, wants, gang); latest == nil {
			gang, p.waiting = append(gang, p.waiting...), nil
			break
		}
		poll = p.collectDecisions(latest, wants)
	}
	if err != nil {
		p.giveUp(gang, op.Outage(err))
	}
	return p.nextPoll(), p.fetchFailure.err
}

// serve advances visits, and returns those that still wait.
func (p *partition) serve(visits []*visit, from *source) []*visit {
	return slices.DeleteFunc(visits, func(v *visit) bool {
		p.advance(v, from)
		return len(v.todo) == 0
	})
}

func markName(writer wire.WriterID) []byte { return count.NoteName(wire.MarkID(writer)) }

func decisionsName(b wire.BatchID) []byte {
	return count.NoteName(wire.DecisionsID(b.Writer, b.Sequence))
}

// read fetches the marks and all that a gang wants, as of one position. It lets
// go of the lock meanwhile. With an error it may still return some of the cells.
func (p *partition) read(ctx context.Context, wants *draft.Wants, gang []*visit) (*fetched, error) {
	p.outbox.turn++
	clear(p.views.overtaken)
	f, writers := &fetched{at: p.relay.options.Now()}, p.outbox.writers()
	ask := p.askByName
	if p.relay.options.Server != nil {
		ask = p.askByOps
	}
	request := ask(writers, wants, gang)
	p.mu.Unlock()
	cells, partly, err := request(ctx)
	f.bytes = fetchBytes + f.Add(cells.Query, cells.Answer)
	p.mu.Lock()
	p.outbox.turn++

	marks := map[wire.WriterID]int64{}
	for _, writer := range writers {
		value, ok := f.Cell(markName(writer))
		// With the database away the mark may be in no cache, and only a batch on its way needs it.
		if marks[writer] = wire.MarkIn(count.NoteIn(value)); !ok && (partly == nil || p.outbox.inDoubt()) {
			err = cmp.Or(err, partly, errNoMark)
		}
	}
	if p.fetchFailure.note(err, f.at); err != nil {
		return nil, err
	}
	p.floor = cells.Position
	p.views.makeRoom(f)
	p.outbox.applied(marks, func(k *key, decided bool) {
		if decided {
			p.views.detach(k) // it lacks what was decided
		}
		p.keys.dropIfUnused(k)
	})
	return f, partly
}

// A request is made without the lock. If it could read only some of the cells, partly says why.
type request func(ctx context.Context) (cells wire.Cells, partly, err error)

func (p *partition) askByName(writers []wire.WriterID, wants *draft.Wants, _ []*visit) request {
	for _, writer := range writers {
		wants.Name(markName(writer))
	}
	query, floor := wants.Query(), p.floor
	return func(ctx context.Context) (cells wire.Cells, partly, err error) {
		reading, err := p.relay.options.Upstream.Read(ctx, p.number, query, floor)
		if err != nil {
			return cells, nil, err
		}
		cells.Query, cells.Answer = without(reading.Lacking, query, reading.Answer)
		cells.Position = reading.Position
		return cells, reading.Failure, nil
	}
}

// without leaves out the names and spans that could not be read.
func without(lacking []bool, query cell.Query, answer cell.Answer) (cell.Query, cell.Answer) {
	if lacking == nil {
		return query, answer
	}
	var names, values [][]byte
	for i, name := range query.Names {
		if !lacking[i] {
			names, values = append(names, name), append(values, answer.Values[i])
		}
	}
	query.Names, query.Spans, answer.Values = names, query.Spans[:len(answer.Pages)], values
	return query, answer
}

// collectDecisions retires the applied batches, as far as a fetch has their
// decisions. It wants those of the rest, and reports whether there are any.
func (p *partition) collectDecisions(from *fetched, wants *draft.Wants) (more bool) {
	for i := 0; i < len(p.outbox.batches); {
		b := p.outbox.batches[i]
		if b.Sequence > p.outbox.mark {
			break
		}
		if len(b.decisions) > 0 {
			name := decisionsName(b.id())
			if value, ok := from.Cell(name); ok {
				b.takeDecisions(count.NoteIn(value))
			} else {
				wants.Name(name)
				more = true
			}
		}
		if more {
			i++
		} else {
			p.outbox.retire()
		}
	}
	return more
}

func (b *batch) takeDecisions(results []byte) {
	for i := range b.decisions {
		var err error
		if b.decisions[i], results, err = wire.NextResult(results, time.UTC); err != nil {
			b.decisions[i].Err = &op.Error{Reason: op.Unavailable, Detail: "the write's result is no longer kept", OutcomeUnknown: true}
		}
	}
}

// nextPoll returns how soon to fetch even if no one asks.
func (p *partition) nextPoll() time.Duration {
	pause := time.Hour
	if p.fetchFailure.err != nil {
		return flushInterval
	}
	for _, b := range p.outbox.batches {
		if !isClosed(b.logged) {
			break
		}
		if pause = flushInterval; b.hurried {
			return min(max(p.relay.options.Now().Sub(b.created)/4, minPoll), flushInterval)
		}
	}
	return pause
}
