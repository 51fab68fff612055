package sim

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// The model keeps every change and every visit, and goes through them all for each read.

type change struct {
	field     string
	at, delta int64
	// hourly says that the rule kept a history at the time, and not just days for a top list.
	hourly bool
}

type visit struct {
	field, visitor string
	at             int64
	// exact is the rule's setting at the time. A read sees only the visits made under the present one.
	exact bool
	// windowEnds is when the view is forgotten as a reason not to count others, or 0 if it never was one.
	windowEnds int64
}

// fieldOf returns the field that an op is aimed at. A set's members share the set's past.
func fieldOf(o *op.Op) string {
	if o.Kind == op.Hash {
		return string(o.Field)
	}
	return ""
}

func (k Key) withoutPast(field string) Key {
	k.changes = slices.DeleteFunc(slices.Clone(k.changes), func(c change) bool { return c.field == field })
	k.visits = slices.DeleteFunc(slices.Clone(k.visits), func(v visit) bool { return v.field == field })
	return k
}

// noted returns a key with a change in its past, if its rule keeps that.
func (m *Model) noted(o *op.Op, key Key, delta int64) Key {
	if rule := m.rules.Rule(o.Key); rule.KeepsDays() {
		key.changes = append(slices.Clip(key.changes), change{fieldOf(o), cmp.Or(o.At, m.now), delta, rule.History})
	}
	return key
}

// addedIn sums a field's changes from start up to end. Each sum stops at the ends of int64.
func (k Key) addedIn(field string, start, end time.Time, hourly bool) (sum int64) {
	for _, c := range k.changes {
		if c.field == field && start.UnixMilli() <= c.at && c.at < end.UnixMilli() && (c.hourly || !hourly) {
			sum, _ = total(sum, c.delta)
		}
	}
	return sum
}

func (m *Model) dateOf(millis int64) config.Date {
	return config.DateOf(time.UnixMilli(millis).In(m.rules.Calendar.Zone()))
}

// days returns the start of each day that a read asks for, and of the day after; or nil if they are not all kept.
func (m *Model) days(o *op.Op, kept int) (starts []time.Time) {
	today := m.dateOf(m.now)
	if o.From < today-config.Date(kept) {
		return nil
	}
	for date := o.From; date <= cmp.Or(o.To, max(today, o.From))+1; date++ {
		starts = append(starts, m.rules.Calendar.Start(date))
	}
	return starts
}

func (m *Model) view(o *op.Op, key Key) Outcome {
	if len(o.Visitor) == 0 {
		return m.add(o, key, 1)
	}
	rule := m.rules.Rule(o.Key)
	window := rule.RepeatWindow.Milliseconds()
	this := visit{field: fieldOf(o), visitor: string(o.Visitor), at: cmp.Or(o.At, m.now), exact: rule.ExactVisitors}
	repeat := slices.ContainsFunc(key.visits, func(v visit) bool {
		return v.field == this.field && v.visitor == this.visitor && m.now < v.windowEnds && max(v.at-this.at, this.at-v.at) < window
	})
	if !repeat && window > 0 {
		this.windowEnds = max(this.at, m.now) + window
	}
	key.visits = append(slices.Clip(key.visits), this)
	if repeat {
		value, _ := key.read(o)
		return m.put(o, key, Outcome{Value: value})
	}
	return m.add(o, key, 1)
}

// visitors is exact, as a sketch is with as few visitors as a simulation has.
func (m *Model) visitors(o *op.Op, key Key) Outcome {
	rule, within := m.rules.Rule(o.Key), func(int64) bool { return true }
	if o.From != 0 {
		days := m.days(o, rule.KeepVisitors)
		if days == nil {
			return Outcome{Refused: op.NotKept}
		}
		within = func(at int64) bool { return days[0].UnixMilli() <= at && at < days[len(days)-1].UnixMilli() }
	}
	seen := map[string]bool{}
	for _, v := range key.visits {
		if v.field == fieldOf(o) && v.exact == rule.ExactVisitors && within(v.at) {
			seen[v.visitor] = true
		}
	}
	return Outcome{Value: int64(len(seen))}
}

func (m *Model) history(o *op.Op, key Key) (outcome Outcome) {
	rule := m.rules.Rule(o.Key)
	starts := m.days(o, rule.KeepHistory)
	switch {
	case rule.History && o.Kind == op.Any && (key.Kind == op.Hash || key.Kind == op.Sketch):
		return Outcome{Refused: op.WrongKind}
	case !rule.History || starts == nil:
		return Outcome{Refused: op.NotKept}
	}
	hourly := o.Amount == op.StepHour
	if hourly {
		first, end := starts[0], starts[len(starts)-1]
		for starts = nil; !first.After(end); first = first.Add(time.Hour) {
			starts = append(starts, first)
		}
	}
	for i, end := range starts[1:] {
		outcome.Lines = append(outcome.Lines, pointLine(starts[i], key.addedIn(fieldOf(o), starts[i], end, hourly)))
	}
	return outcome
}

func (m *Model) top(o *op.Op) Outcome {
	rule := m.rules.Rule(o.Key)
	days := m.days(o, rule.KeepHistory)
	if !rule.Top || rule.Prefix != string(o.Key) || o.From != 0 && days == nil {
		return Outcome{Refused: op.NotKept}
	}
	var ranks []op.Entry
	for name, key := range m.keysFrom(o.Key) {
		if key.Kind == op.Sketch || (key.Kind == op.Hash) != (o.Kind == op.Hash) {
			continue
		}
		value, ranked := key.read(o)
		if o.From != 0 {
			value = 0
			for i, end := range days[1:] {
				value, _ = total(value, key.addedIn(fieldOf(o), days[i], end, false))
			}
			ranked = value != 0
		}
		if ranked {
			ranks = append(ranks, op.Entry{Name: []byte(name), Value: value})
		}
	}
	slices.SortFunc(ranks, func(a, b op.Entry) int { return cmp.Or(cmp.Compare(b.Value, a.Value), bytes.Compare(a.Name, b.Name)) })
	return Outcome{Lines: rankLines(o, ranks[:min(len(ranks), int(o.Amount))])}
}
