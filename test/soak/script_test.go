//go:build external && linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

const (
	hourMillis = 60 * 60 * 1000
	// farMillis is further off than any clock steps.
	farMillis = 48 * hourMillis
)

// A script is one writer with keys of its own, who changes doors at every
// call. Since nothing else touches them, each reply must be the model's.
type script struct {
	*rand.Rand
	d      *deployment
	class  class
	doors  []*door
	prefix string
	holds  int

	model *sim.Model
	// earlier are the models before each write, and latest is the last write.
	earlier []*sim.Model
	latest  request
	// last answered the last write. Unless the keys are strong, only its process is sure to show that, and only that.
	last answer
}

func (s *script) counter() string { return fmt.Sprint(s.prefix, s.IntN(2)) }
func (s *script) hash() string    { return s.prefix + "hash" }
func (s *script) set() string     { return s.prefix + "set" }
func (s *script) keys() []string  { return []string{s.prefix + "0", s.prefix + "1", s.hash(), s.set()} }
func (s *script) name() string    { return fmt.Sprint("n", s.IntN(3)) }
func (s *script) amount() int64   { return s.Int64N(13) - 5 }

func (s *script) holdID(number int) string { return fmt.Sprint(s.prefix, "hold", number) }
func (s *script) recentHold() string       { return s.holdID(s.holds - s.IntN(2)) }

func (s *script) transfer() []op.Op {
	return []op.Op{sim.Within(-5, 30, sim.Add(s.prefix+"0", -2)), sim.Within(-30, 15, sim.Add(s.prefix+"1", 2))}
}

type move struct {
	name       string
	strongOnly bool
	draw       func(s *script) request
}

var moves = []move{
	{"add or subtract", false, func(s *script) request { return request{sim.Add(s.counter(), s.amount())} }},
	{"set", false, func(s *script) request { return request{sim.Set(s.counter(), s.amount())} }},
	{"delete", false, func(s *script) request { return request{sim.Delete(pick(s.Rand, s.keys()))} }},
	{"expire", false, func(s *script) request { return request{sim.Expire(s.counter(), farMillis)} }},
	{"view in a window", false, func(s *script) request { return request{sim.View(s.counter(), s.name())} }},
	{"set a field", false, func(s *script) request { return request{sim.OnField(s.name(), sim.Set(s.hash(), s.amount()))} }},
	{"delete a field", false, func(s *script) request { return request{sim.OnField(s.name(), sim.Delete(s.hash()))} }},
	{"like", false, func(s *script) request { return request{sim.Like(s.set(), s.name())} }},
	{"unlike", false, func(s *script) request { return request{sim.Unlike(s.set(), s.name())} }},
	{"add within bounds", true, func(s *script) request { return request{sim.Within(0, 10, sim.Add(s.counter(), s.amount()))} }},
	{"atomic batch", true, func(s *script) request { return sim.Atomic("", s.transfer()...) }},
	{"hold", true, func(s *script) request { s.holds++; return sim.Hold(s.holdID(s.holds), hourMillis, s.transfer()...) }},
	{"confirm", true, func(s *script) request { return request{sim.Confirm(s.recentHold())} }},
	{"cancel", true, func(s *script) request { return request{sim.Cancel(s.recentHold())} }},
}

func (d *deployment) newScript(rng *rand.Rand, c class) *script {
	return &script{
		Rand: rng, d: d, class: c, doors: d.safeDoors(c), model: sim.NewModel(d.rules),
		prefix: fmt.Sprint(c.prefix(scripted), d.serial.Add(1), ":"),
	}
}

// play makes moves until ctx ends, or until it can no longer tell what its keys hold.
func (s *script) play(ctx context.Context) {
	for {
		for _, m := range shuffled(s.Rand, moves) {
			if m.strongOnly && s.class != strong {
				continue
			}
			if time.Sleep(pace); ctx.Err() != nil || !s.write(m) || !s.read() {
				return
			}
		}
	}
}

func (s *script) write(m move) bool {
	r, doors := m.draw(s), shuffled(s.Rand, s.doors)
	withID := r.with(fmt.Sprint("id", s.d.serial.Add(1)))
	if doors[0].takes(withID) {
		r = withID
	}
	if s.last = s.d.insist(doors, r); passing(s.last.refusal) {
		return false
	}
	if !s.compare(r, s.last) {
		return false
	}
	s.earlier, s.latest = append(s.earlier, s.model.Clone()), r
	s.model.Run(r...)
	s.d.did(m.name, s.class, s.last.door)
	return true
}

func (s *script) read() bool {
	r, through := request(each(s.keys(), sim.Count)), s.last.door
	switch written := s.latest[0]; {
	case s.class == strong:
		through = pick(s.Rand, s.doors)
	case written.Kind == op.Hash:
		r = request{sim.OnField(string(written.Field), sim.Get(s.hash()))}
	default:
		r = request{sim.Count(string(written.Key))}
	}
	got, refusal := s.d.send(through, r)
	if passing(refusal) {
		return true
	}
	return s.compare(r, answer{reply: got, refusal: refusal, door: through})
}

// foresee returns in words what a model would answer.
func foresee(m *sim.Model, r request) string {
	var want reply
	for i, outcome := range m.Clone().Run(r...) {
		switch o := r[i]; {
		case outcome.Refused == op.Aborted:
		case outcome.Refused != "":
			return string(outcome.Refused)
		case o.Code == op.Set || o.Code == op.Atomic || o.Code == op.Reserve:
		case o.Code == op.Delete || o.Code == op.Expire || o.Code == op.Insert:
			want = changed(outcome.Hit)
		case outcome.State != 0:
			want = valued(int64(outcome.State))
		default:
			want.values = append(want.values, outcome.Value)
		}
	}
	return fmt.Sprint(want.values)
}

// compare fails the run unless an answer is the model's, and blames the promise that explains the difference.
func (s *script) compare(r request, a answer) bool {
	got, want := fmt.Sprint(a.values), foresee(s.model, r)
	if a.refusal != nil {
		got = string(a.refusal.Reason)
	}
	if got == want {
		return true
	}
	explains := func(m *sim.Model) bool { return foresee(m, r) == got }
	twice := s.model.Clone()
	if again := slices.Clone(s.latest); again != nil && again[0].Code.HasKey() {
		again[0].ID = nil
		twice.Run(again...)
	}
	broken := noPromise
	switch isWrite := r[0].Code.IsWrite(); {
	case !isWrite && explains(sim.NewModel(s.d.rules)):
		broken = neverZero
	case explains(twice):
		broken = once
	case !slices.ContainsFunc(s.earlier, explains):
	case isWrite:
		broken = kept
	default:
		broken = neverFalls
	}
	s.d.fail(broken, "%v answered %v with %s, and the model with %s", a.door, r, got, want)
	return false
}

// clear removes the script's keys.
func (s *script) clear() {
	for number := range s.holds {
		if id := s.holdID(number + 1); s.model.Run(sim.GetHold(id))[0].Refused == "" {
			s.d.insist(s.doors, request{sim.Cancel(id)}) // refused if it was confirmed
		}
	}
	for _, key := range s.keys() {
		s.d.demand(s.doors, request{sim.Delete(key)})
	}
}
