//go:build external && linux

package soak

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

const (
	// opening is how many writes a tally has had, and shown everywhere, before the
	// faults begin. So a false zero, or a count that starts again, is plain to see.
	opening = 3
	// exactSketch is fewer members than a sketch counts exactly.
	exactSketch = 100
)

// A sort of tally is a way to raise a count by one, and the ways to read it.
type sort struct {
	name, use string
	// write returns the requests of the write with a number.
	write func(key, number string) []request
	reads []op.Code
	field string
	// withIDs repeats each write, at any door, until it has an answer.
	withIDs, strongOnly bool
	// limit, if not 0, is the most writes that it can count.
	limit int
}

func single(build func(key, number string) op.Op) func(key, number string) []request {
	return func(key, number string) []request { return []request{{build(key, number)}} }
}

func blind(o op.Op) op.Op {
	o.Flags |= op.Blind
	return o
}

var (
	addOne      = single(func(key, _ string) op.Op { return sim.Add(key, 1) })
	plainReads  = []op.Code{op.Get, op.Count}
	pageReads   = []op.Code{op.Count, op.Visitors, op.History, op.Top}
	mirroredAdd = sort{name: "mirrored add", use: mirrored, write: addOne, reads: plainReads, withIDs: true}
)

var sorts = []sort{
	{name: "add", use: plain, write: addOne, reads: plainReads},
	{name: "add with an id", use: plain, write: addOne, reads: plainReads, withIDs: true},
	{name: "tally", use: plain, reads: plainReads, write: single(func(key, _ string) op.Op { return blind(sim.Add(key, 1)) })},
	{
		name: "add to a field", use: plain, reads: []op.Code{op.Get}, field: "likes",
		write: single(func(key, _ string) op.Op { return sim.OnField("likes", sim.Add(key, 1)) }),
	},
	{name: "add a member", use: plain, write: single(sim.Like), reads: []op.Code{op.Count}},
	{
		name: "add to a sketch", use: plain, reads: []op.Code{op.Count}, limit: exactSketch,
		write: single(func(key, member string) op.Op {
			return op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte(key), Field: []byte(member)}
		}),
	},
	{name: "view into a sketch", use: plain, write: single(sim.View), reads: []op.Code{op.Count, op.Visitors}, limit: exactSketch},
	{name: "view", use: page, write: single(sim.View), reads: pageReads},
	{name: "view with an id", use: page, write: single(sim.View), reads: pageReads, withIDs: true},
	{
		name: "contended batch", use: plain, reads: plainReads, withIDs: true, strongOnly: true,
		write: func(key, _ string) []request { return []request{sim.Atomic("", sim.Add(key, 3), sim.Add(key, -2))} },
	},
	{
		name: "contended hold", use: plain, reads: plainReads, withIDs: true, strongOnly: true,
		write: func(key, number string) []request {
			return []request{sim.Hold(key+number, hourMillis, sim.Add(key, 1)), {sim.Confirm(key + number)}}
		},
	},
}

// A tally is a count that only rises, and the books of what its many writers and readers were told.
type tally struct {
	sort
	key   string
	class class
	// doors are those that write it.
	doors []*door

	mu      sync.Mutex
	written int
	// offered counts the writes that may have been applied: all but those that were refused.
	offered int64
	// acked counts those after the opening by who acknowledged them, and pending those that are promised without a result.
	acked   map[witness]int64
	pending int64
	shown   map[sight]int64
}

// A witness is whoever must not go back on what it has said.
type witness struct {
	*process
	life int64
}

type sight struct {
	witness
	read op.Code
}

func newTally(s sort, c class, key string, doors []*door) *tally {
	return &tally{sort: s, key: key, class: c, doors: doors, written: opening, offered: opening, acked: map[witness]int64{}, shown: map[sight]int64{}}
}

// witness returns who a process is at present, as far as this tally goes.
func (t *tally) witness(p *process) witness {
	switch t.class {
	case strong:
		return witness{} // all speak as one
	case buffered:
		return witness{p, p.life.Load()}
	}
	return witness{process: p}
}

// offer returns the number of a new write, unless the tally can count no more.
func (t *tally) offer() (number string, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written == t.limit {
		return "", false
	}
	t.written++
	t.offered++
	return fmt.Sprint("#", t.written), true
}

// book notes what became of an offered write.
func (t *tally) book(by witness, refusal *op.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case refusal == nil:
		t.acked[by]++
	case refusal.Reason == op.Pending:
		t.pending++
	case !refusal.OutcomeUnknown:
		t.offered--
	}
}

// owed returns the least that the count must end at: all that was acknowledged, but for what a crash may lose.
func (t *tally) owed() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	owed := opening + t.pending
	for by, acked := range t.acked {
		if t.class != buffered || by.life == by.process.life.Load() {
			owed += acked
		}
	}
	return owed
}

func (t *tally) reading(read op.Code) op.Op {
	switch {
	case read == op.Top:
		return op.Op{Code: read, Key: []byte(t.class.prefix(t.use))}
	case t.field != "":
		return sim.OnField(t.field, sim.Get(t.key))
	}
	return op.Op{Code: read, Key: []byte(t.key)}
}

// valueIn returns the count in the reply to a reading.
func (t *tally) valueIn(got reply) int64 {
	value := got.ranks[t.key]
	for _, part := range got.values {
		value += part
	}
	return value
}

// A look is a call that will show a tally, and the least that it may show.
type look struct {
	*tally
	sight
	at    *process
	least int64
}

// look comes before the call.
func (t *tally) look(at *process, read op.Code) look {
	if slices.Contains(plainReads, read) {
		read = op.Count
	}
	s := sight{t.witness(at), read}
	t.mu.Lock()
	defer t.mu.Unlock()
	return look{t, s, at, max(t.shown[s], opening+t.acked[s.witness])}
}

// judge returns what is wrong with the value that the call showed, if anything.
func (l look) judge(value int64) (promise, string) {
	if l.tally.witness(l.at) != l.sight.witness {
		l.least = math.MinInt64 // either life may have answered
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shown[l.sight] = max(l.shown[l.sight], value)
	switch {
	case value > l.offered:
		return once, fmt.Sprintf("but only %d writes were sent and not refused", l.offered)
	case value < opening:
		return neverZero, fmt.Sprintf("but it was opened with %d", opening)
	case value < l.least:
		return neverFalls, fmt.Sprintf("but %d had been shown or acknowledged", l.least)
	}
	return noPromise, ""
}
