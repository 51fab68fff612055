package sim

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/sketch"
)

const day = int64(24 * time.Hour / time.Millisecond)

// A Model says what ops must do, as plainly as it can. Of the node's code it
// uses only the calendar and the sketch, which have tests of their own. A new
// op is a case in run.
type Model struct {
	rules    *config.Config
	keys     Keys
	requests map[requestID]request
	holds    map[string]hold
	now      int64
}

type requestID struct{ key, id string }

// A request is the memory of an id.
type request struct {
	asked    string
	answer   answer
	lapsesAt int64
}

// An answer is the outcomes of an op and those that it heads, or else which of them was refused.
type answer struct {
	outcomes []Outcome
	refused  op.Reason
	culprit  int
}

// NewModel returns a model of an empty node.
func NewModel(rules *config.Config) *Model {
	return &Model{rules: rules, keys: Keys{}, requests: map[requestID]request{}, holds: map[string]hold{}}
}

// Clone returns a copy that goes its own way.
func (m *Model) Clone() *Model {
	return &Model{rules: m.rules, keys: maps.Clone(m.keys), requests: maps.Clone(m.requests), holds: maps.Clone(m.holds), now: m.now}
}

// Equal reports whether two models are in the same state.
func (m *Model) Equal(other *Model) bool { return reflect.DeepEqual(m, other) }

// Keys returns what the node should hold. It is valid until the model next changes.
func (m *Model) Keys() Keys { return m.keys }

// SetRules is a restart with another config.
func (m *Model) SetRules(rules *config.Config) { m.rules = rules }

// Advance moves the time on to now, in Unix milliseconds. It never goes back.
func (m *Model) Advance(now int64) {
	if now > m.now {
		m.now = now
		m.expireHolds()
		maps.DeleteFunc(m.keys, func(_ string, k Key) bool { return k.ExpiresAt != 0 && k.ExpiresAt <= now })
		maps.DeleteFunc(m.requests, func(_ requestID, r request) bool { return r.lapsesAt <= now })
	}
}

// Run applies ops, unit by unit, and returns their outcomes.
func (m *Model) Run(ops ...op.Op) (outcomes []Outcome) {
	for len(outcomes) < len(ops) {
		outcomes = append(outcomes, m.runUnit(op.Unit(ops[len(outcomes):]))...)
	}
	return outcomes
}

// Requests splits ops into requests: each op, with those that it heads.
func Requests(ops []op.Op) (requests [][]op.Op) {
	for len(ops) > 0 {
		length := 1 + ops[0].Heads()
		requests, ops = append(requests, ops[:length]), ops[length:]
	}
	return requests
}

func (m *Model) runUnit(unit []op.Op) (outcomes []Outcome) {
	if culprit := m.needsStrong(unit); culprit >= 0 {
		return aborted(unit, culprit, op.NeedsStrong)
	}
	before := m
	if len(unit) > 1 {
		before = m.Clone()
	}
	for _, ops := range Requests(unit) {
		a, repeat := m.answer(ops, unit[:len(outcomes)])
		aborts := a.refused != "" && (len(ops) > 1 || a.refused != op.WrongKind && a.refused != op.Overflow)
		if aborts {
			*m = *before
		}
		if !repeat {
			m.remember(ops, a)
		}
		switch {
		case aborts:
			return aborted(unit, len(outcomes)+a.culprit, a.refused)
		case a.refused != "":
			outcomes = append(outcomes, Outcome{Refused: a.refused})
		default:
			outcomes = append(outcomes, a.outcomes...)
		}
	}
	return outcomes
}

func aborted(unit []op.Op, culprit int, reason op.Reason) []Outcome {
	outcomes := slices.Repeat([]Outcome{{Refused: op.Aborted}}, len(unit))
	outcomes[culprit].Refused = reason
	return outcomes
}

// needsStrong returns the index of the first op that asks too much of its key's class, or -1.
func (m *Model) needsStrong(unit []op.Op) int {
	index := 0
	for _, ops := range Requests(unit) {
		for _, o := range ops {
			if (len(ops) > 1 || o.Flags.Has(op.HasMin|op.HasMax)) && m.rules.Rule(o.Key).Class != config.Strong {
				return index
			}
			index++
		}
	}
	return -1
}

// answer runs a request, unless it is a repeat. earlier is what came before it in its unit.
func (m *Model) answer(ops, earlier []op.Op) (a answer, repeat bool) {
	if ops[0].Code == op.Hold {
		return m.hold(ops)
	}
	if first, seen := m.requests[idOf(&ops[0])]; seen && namesRequest(&ops[0]) {
		if first.asked != asked(ops) {
			return answer{refused: op.IDReused}, true
		}
		return first.answer, true
	}
	outcome := m.run(&ops[0], earlier)
	a = answer{outcomes: []Outcome{outcome}, refused: outcome.Refused}
	for i := 1; i < len(ops); i++ {
		part, repeat := m.answer(ops[i:i+1], nil)
		if part.refused != "" {
			return answer{refused: part.refused, culprit: i}, false
		}
		if a.outcomes = append(a.outcomes, part.outcomes...); !repeat {
			m.remember(ops[i:i+1], part)
		}
	}
	return a, false
}

func (m *Model) remember(ops []op.Op, a answer) {
	switch head := &ops[0]; {
	case len(head.ID) == 0:
	case head.Code == op.Hold && a.refused != "":
		m.holds[string(head.ID)] = hold{request: request{asked(ops), a, m.now + day}}
	case namesRequest(head):
		m.requests[idOf(head)] = request{asked(ops), a, m.now + day}
	}
}

// namesRequest tells an op whose ID is its own from one whose ID is a hold's.
func namesRequest(o *op.Op) bool { return o.Code.HasKey() || o.Code == op.Atomic }

func idOf(o *op.Op) requestID { return requestID{string(o.Key), string(o.ID)} }

// asked spells out a request.
func asked(ops []op.Op) (text string) {
	for _, o := range ops {
		text += fmt.Sprintf("{code %d on %s %q %q, flags %#x, id %q, visitor %q, amount %d in %d..%d, expected %d, expiry %d, at %d, days %d..%d}",
			o.Code, o.Kind, o.Key, o.Field, o.Flags&^op.Joined, o.ID, o.Visitor, o.Amount, o.Min, o.Max, o.Expected, o.Expiry, o.At, o.From, o.To)
	}
	return text
}

// run applies one op. If it refuses the op, it changes nothing.
func (m *Model) run(o *op.Op, earlier []op.Op) Outcome {
	if !o.Code.HasKey() {
		return m.runKeyless(o)
	}
	key := m.keys[string(o.Key)]
	switch {
	case o.At > m.now+day:
		return Outcome{Refused: op.Invalid}
	case key.exists() && o.Kind != op.Any && o.Kind != key.Kind:
		return Outcome{Refused: op.WrongKind}
	}
	switch o.Code {
	case op.Add:
		return m.add(o, key, o.Amount)
	case op.AddWithin:
		return m.addWithin(o, key)
	case op.Set:
		return m.set(o, key)
	case op.Delete:
		return m.delete(o, key)
	case op.Expire:
		return m.expire(o, key)
	case op.Insert:
		return m.insert(o, key)
	case op.View:
		return m.view(o, key)
	case op.Gather:
		return Outcome{}
	case op.Merge, op.Union:
		return m.unite(o, key, earlier)
	case op.Visitors:
		return m.visitors(o, key)
	case op.History:
		return m.history(o, key)
	}
	return m.read(o, key)
}

func (m *Model) read(o *op.Op, key Key) Outcome {
	switch o.Code {
	case op.Get:
		value, found := key.read(o)
		return Outcome{Value: value, Hit: found}
	case op.Count:
		if key.Kind == op.MemberSet {
			_, has := key.Entries[string(o.Field)]
			return Outcome{Value: key.Value, Hit: true, HasMember: has && o.Flags.Has(op.WithMember)}
		}
		return Outcome{Value: key.Value, Hit: key.exists(), Entries: key.Entries}
	case op.Size, op.Registers:
		return Outcome{Value: key.Value}
	case op.List, op.Page:
		return Outcome{Entries: key.Entries}
	case op.Inspect:
		if key.ExpiresAt == 0 {
			return Outcome{Value: op.NoExpiry, Hit: key.exists()}
		}
		return Outcome{Value: key.ExpiresAt - m.now, Hit: true}
	case op.Mergeable:
		return Outcome{Hit: key.Kind == op.Counter && key.ExpiresAt == 0 && !m.isHeld(o) && !m.rules.Rule(o.Key).KeepsDays()}
	}
	panic(fmt.Sprintf("the model has no op with the code %d", o.Code))
}

func (m *Model) runKeyless(o *op.Op) Outcome {
	switch o.Code {
	case op.Atomic, op.Sweep, op.Prune, op.Adopt:
		return Outcome{}
	case op.Confirm:
		return m.endHold(o, op.Confirmed)
	case op.Cancel:
		return m.endHold(o, op.Cancelled)
	case op.GetHold:
		return m.getHold(o)
	case op.OpenHolds:
		return m.openHolds()
	case op.Top:
		return m.top(o)
	case op.KeyCount:
		return Outcome{Value: int64(len(m.keys))}
	case op.Scan:
		names := map[string]int64{}
		for name := range m.keysFrom(o.Key) {
			names[name] = 0
		}
		return Outcome{Entries: names}
	}
	panic(fmt.Sprintf("the model has no op with the code %d", o.Code))
}

// unite is a Union or a Merge of a key with the Gathers just before it.
func (m *Model) unite(o *op.Op, key Key, earlier []op.Op) Outcome {
	var union sketch.Union
	union.Add(key.sketch)
	for i := len(earlier) - 1; i >= 0 && earlier[i].Code == op.Gather; i-- {
		source := m.keys[string(earlier[i].Key)]
		if source.exists() && source.Kind != op.Sketch {
			return Outcome{Refused: op.WrongKind}
		}
		union.Add(source.sketch)
	}
	if o.Code == op.Union {
		count, _ := union.Count()
		return Outcome{Value: count}
	}
	return m.put(o, key.withSketch(union.Sketch()), Outcome{})
}
