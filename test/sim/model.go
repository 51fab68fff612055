package sim

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A Key is what one key holds.
type Key struct {
	Kind op.Kind
	// Value is a counter's number or a collection's size.
	Value int64
	// Entries is replaced, never changed, so copies of a Key may share it.
	Entries   map[string]int64
	ExpiresAt int64 // Unix milliseconds, or 0
}

func (k Key) equal(other Key) bool {
	return k.Kind == other.Kind && k.Value == other.Value && k.ExpiresAt == other.ExpiresAt && maps.Equal(k.Entries, other.Entries)
}

// Keys is all that can be read from a node.
type Keys map[string]Key

// Diff describes the first few differences from the wanted keys, and is empty if there are none.
func (got Keys) Diff(want Keys) string {
	var lines []string
	for name, key := range got {
		if !key.equal(want[name]) {
			lines = append(lines, fmt.Sprintf("%.40q is %+v, want %+v", name, key, want[name]))
		}
	}
	for name, key := range want {
		if _, ok := got[name]; !ok {
			lines = append(lines, fmt.Sprintf("%.40q is missing, want %+v", name, key))
		}
	}
	return strings.Join(lines[:min(len(lines), 3)], "\n")
}

// A Model says what ops must do, as plainly as it can and with none of the
// node's code. A new op is a case in run.
type Model struct {
	rules    *config.Config
	keys     Keys
	requests map[requestID]request
	now      int64
}

type requestID struct{ key, id string }

type request struct {
	asked    string
	outcome  Outcome
	lapsesAt int64
}

// NewModel returns a model of an empty node.
func NewModel(rules *config.Config) *Model {
	return &Model{rules: rules, keys: Keys{}, requests: map[requestID]request{}}
}

// Clone returns a copy that goes its own way.
func (m *Model) Clone() *Model {
	return &Model{rules: m.rules, keys: maps.Clone(m.keys), requests: maps.Clone(m.requests), now: m.now}
}

// Equal reports whether no op could tell two models of one moment apart.
func (m *Model) Equal(other *Model) bool {
	return maps.EqualFunc(m.keys, other.keys, Key.equal) &&
		maps.EqualFunc(m.requests, other.requests, func(a, b request) bool { return a.asked == b.asked && a.outcome.Equal(b.outcome) })
}

// Keys returns what the node should hold. It is valid until the model next changes.
func (m *Model) Keys() Keys { return m.keys }

// Advance moves the time on to now, in Unix milliseconds. It never goes back.
func (m *Model) Advance(now int64) {
	if now > m.now {
		m.now = now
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

func (m *Model) runUnit(unit []op.Op) []Outcome {
	before := m
	if len(unit) > 1 {
		before = m.Clone()
	}
	outcomes := make([]Outcome, len(unit))
	for i := range unit {
		o := &unit[i]
		outcome, repeat := m.recall(o)
		if !repeat {
			outcome = m.run(o)
		}
		aborts := outcome.Refused != "" && outcome.Refused != op.WrongKind && outcome.Refused != op.Overflow
		if aborts {
			*m = *before
			for j := range outcomes {
				outcomes[j] = Outcome{Refused: op.Aborted}
			}
		}
		if len(o.ID) > 0 && !repeat {
			m.requests[idOf(o)] = request{asked(o), outcome, m.now + (24 * time.Hour).Milliseconds()}
		}
		if outcomes[i] = outcome; aborts {
			break
		}
	}
	return outcomes
}

func idOf(o *op.Op) requestID { return requestID{string(o.Key), string(o.ID)} }

func asked(o *op.Op) string {
	return fmt.Sprint(o.Code, o.Kind, o.Flags&^op.Joined, string(o.Field), o.Amount, o.Min, o.Max, o.Expiry)
}

func (m *Model) recall(o *op.Op) (outcome Outcome, repeat bool) {
	first, repeat := m.requests[idOf(o)]
	if repeat && first.asked != asked(o) {
		return Outcome{Refused: op.IDReused}, true
	}
	return first.outcome, repeat
}

// run applies one op. If it refuses the op, it changes nothing.
func (m *Model) run(o *op.Op) Outcome {
	key, exists := m.keys[string(o.Key)]
	if exists && o.Kind != op.Any && o.Kind != key.Kind {
		return Outcome{Refused: op.WrongKind}
	}
	prior, found := key.Value, exists
	if o.Kind.IsCollection() {
		prior, found = key.Entries[string(o.Field)]
	}

	switch o.Code {
	case op.Add:
		if sum := prior + o.Amount; sum < prior == (o.Amount < 0) {
			return m.write(o, key, sum, o.Amount < 0, o.Amount > 0)
		}
		return Outcome{Refused: op.Overflow}
	case op.Set:
		if !o.Kind.IsCollection() && !o.Flags.Has(op.KeepExpiry) {
			key.ExpiresAt = 0
		}
		return m.write(o, key, o.Amount, true, true)
	case op.Delete:
		m.delete(o, key)
		return Outcome{Hit: found}
	case op.Expire:
		changed := exists && (key.ExpiresAt != 0 || !o.Flags.Has(op.Persist))
		if changed {
			m.put(o, key)
		}
		return Outcome{Hit: changed}
	case op.Get:
		return Outcome{Value: prior, Hit: found}
	case op.Count:
		return Outcome{Value: key.Value, Hit: exists, Entries: key.Entries}
	}
	panic(fmt.Sprintf("the model has no op with the code %d", o.Code))
}

// write stores a number. Only a bound that it moves toward can refuse it.
func (m *Model) write(o *op.Op, key Key, value int64, falling, rising bool) Outcome {
	rule := m.rules.Rule(o.Key)
	if falling && (value < rule.Min || o.Flags.Has(op.HasMin) && value < o.Min) ||
		rising && (value > rule.Max || o.Flags.Has(op.HasMax) && value > o.Max) {
		return Outcome{Refused: op.OutOfBounds}
	}
	if key.Kind == op.Any && rule.MaxKeys > 0 && m.keysUnder(rule) >= rule.MaxKeys {
		return Outcome{Refused: op.TooManyKeys}
	}
	if o.Kind.IsCollection() {
		entries := map[string]int64{}
		maps.Copy(entries, key.Entries)
		entries[string(o.Field)] = value
		key.Kind, key.Value, key.Entries = o.Kind, int64(len(entries)), entries
	} else {
		key.Kind, key.Value, key.Entries = op.Counter, value, nil
	}
	m.put(o, key)
	return Outcome{Value: value, Hit: true}
}

// put stores a key, with the expiry that the op asks for.
func (m *Model) put(o *op.Op, key Key) {
	switch {
	case o.Flags.Has(op.Persist):
		key.ExpiresAt = 0
	case o.Flags.Has(op.ExpiresIn):
		key.ExpiresAt = m.now + o.Expiry
	}
	m.keys[string(o.Key)] = key
}

func (m *Model) delete(o *op.Op, key Key) {
	key.Entries = maps.Clone(key.Entries)
	delete(key.Entries, string(o.Field))
	if key.Value = int64(len(key.Entries)); o.Kind.IsCollection() && key.Value > 0 {
		m.keys[string(o.Key)] = key
	} else {
		delete(m.keys, string(o.Key))
	}
}

func (m *Model) keysUnder(rule *config.Rule) (count int64) {
	for name := range m.keys {
		if strings.HasPrefix(name, rule.Prefix) && m.rules.Rule([]byte(name)) == rule {
			count++
		}
	}
	return count
}
