package sim

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// A hold with no state was refused, and one that was never asked for was cancelled ahead of time.
type hold struct {
	request
	state     op.HoldState
	expiresAt int64
	reserves  []op.Op
}

func (h hold) line(id string) string {
	record := op.HoldRecord{ID: []byte(id), State: h.state}
	for _, o := range h.reserves {
		record.ExpiresAt = time.UnixMilli(h.expiresAt)
		record.Changes = append(record.Changes, op.Change{Kind: o.Kind, Key: o.Key, Field: o.Field, Delta: o.Amount})
	}
	return holdLine(record)
}

// reserved returns the most that open holds may yet add to the field that an op is aimed at, or else to its whole key.
func (m *Model) reserved(o *op.Op) (sum int64) {
	for _, h := range m.holds {
		for _, r := range h.reserves {
			if h.state == op.Held && bytes.Equal(r.Key, o.Key) && (o.Kind != op.Hash || bytes.Equal(r.Field, o.Field)) {
				sum, _ = total(sum, max(r.Amount, -r.Amount))
			}
		}
	}
	return sum
}

func (m *Model) isHeld(o *op.Op) bool { return m.reserved(o) > 0 }

func (m *Model) hold(ops []op.Op) (a answer, repeat bool) {
	id := string(ops[0].ID)
	switch h, seen := m.holds[id]; {
	case !seen:
	case h.asked == "":
		return answer{refused: op.HoldCancelled}, true
	case h.asked != asked(ops):
		return answer{refused: op.IDReused}, true
	case h.state == 0:
		return h.answer, true
	default:
		return answer{outcomes: append([]Outcome{{State: h.state}}, h.answer.outcomes...)}, true
	}

	h := hold{request: request{asked: asked(ops)}, state: op.Held, expiresAt: m.now + ops[0].Expiry}
	a.outcomes = []Outcome{{State: op.Held, Hit: true}}
	for i := 1; i < len(ops); i++ {
		outcome := m.reserve(&ops[i], h.expiresAt)
		if outcome.Refused != "" {
			return answer{refused: outcome.Refused, culprit: i}, false
		}
		a.outcomes = append(a.outcomes, outcome)
		h.reserves, h.answer.outcomes = append(h.reserves, ops[i]), append(h.answer.outcomes, Outcome{Value: outcome.Value})
		m.holds[id] = h
	}
	return a, false
}

func (m *Model) reserve(o *op.Op, until int64) Outcome {
	key := m.keys[string(o.Key)]
	prior, _ := key.read(o)
	reason := m.checkMove(o, prior, o.Amount)
	_, fits := total(m.reserved(o), max(o.Amount, -o.Amount))
	switch {
	case key.exists() && key.Kind != o.Kind:
		return Outcome{Refused: op.WrongKind}
	case key.ExpiresAt != 0 && key.ExpiresAt <= until:
		return Outcome{Refused: op.KeyExpires}
	case reason != "":
		return Outcome{Refused: reason}
	case !fits:
		return Outcome{Refused: op.Overflow}
	}
	return m.add(o, key, min(o.Amount, 0))
}

func (m *Model) endHold(o *op.Op, wanted op.HoldState) Outcome {
	id := string(o.ID)
	switch h := m.holds[id]; {
	case h.state == op.Held:
		m.end(id, wanted, m.now)
		return Outcome{State: wanted, Hit: true}
	case h.state == 0 && wanted == op.Confirmed:
		return Outcome{Refused: op.UnknownHold}
	case h.state == 0:
		m.holds[id] = hold{request: request{lapsesAt: m.now + 30*day}, state: op.Cancelled}
		return Outcome{State: op.Cancelled}
	case h.state == wanted, h.state == op.Expired && wanted == op.Cancelled:
		return Outcome{State: h.state}
	default:
		return Outcome{Refused: op.Reason(h.state.String())}
	}
}

// end makes a hold's increments if it is confirmed, and otherwise gives back its decrements.
func (m *Model) end(id string, state op.HoldState, at int64) {
	h := m.holds[id]
	for _, o := range h.reserves {
		if (state == op.Confirmed) == (o.Amount > 0) {
			key, delta := m.keys[string(o.Key)], max(o.Amount, -o.Amount)
			prior, _ := key.read(&o)
			o.At = at
			m.keys[string(o.Key)] = m.noted(&o, key.with(&o, prior+delta), delta)
		}
	}
	h.state, h.lapsesAt = state, at+30*day
	m.holds[id] = h
}

// open returns the ids of the open holds, soonest to expire first.
func (m *Model) open() []string {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(m.holds)), func(id string) bool { return m.holds[id].state != op.Held })
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(cmp.Compare(m.holds[a].expiresAt, m.holds[b].expiresAt), cmp.Compare(a, b))
	})
	return ids
}

func (m *Model) expireHolds() {
	for _, id := range m.open() {
		if at := m.holds[id].expiresAt; at <= m.now {
			m.end(id, op.Expired, at)
		}
	}
	maps.DeleteFunc(m.holds, func(_ string, h hold) bool { return h.state != op.Held && h.lapsesAt <= m.now })
}

func (m *Model) getHold(o *op.Op) Outcome {
	h := m.holds[string(o.ID)]
	if h.state == 0 {
		return Outcome{Refused: op.UnknownHold}
	}
	return Outcome{State: h.state, Lines: []string{h.line(string(o.ID))}}
}

func (m *Model) openHolds() (outcome Outcome) {
	for _, id := range m.open() {
		outcome.Lines = append(outcome.Lines, m.holds[id].line(id))
	}
	return outcome
}
