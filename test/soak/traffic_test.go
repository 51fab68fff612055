//go:build external && linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

const (
	// pace is the time between a door's calls. Several may be under way, so that one that hangs holds up no other.
	pace        = 60 * time.Millisecond
	maxInFlight = 16
	retryPause  = 100 * time.Millisecond
)

// The things besides ops that a run must see happen.
const (
	settledUnknown = "a write with an unknown outcome was settled by its id"
	repeatedID     = "a repeat got its first reply"
	refusedRead    = "a read was refused in an outage"
)

// send makes one call.
func (d *deployment) send(through *door, r request) (reply, *op.Error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	began := time.Now()
	got, err := through.call(ctx, r)
	refusal := refusalOf(err)
	outcome := fmt.Sprint(got.values, got.ranks)
	if refusal != nil {
		got, outcome = reply{}, fmt.Sprintf("%s (unknown: %t) %s", refusal.Reason, refusal.OutcomeUnknown, refusal.Detail)
	}
	d.calls.Printf("%v, after %v: %v -> %s", through, time.Since(began).Round(time.Millisecond), r, outcome)
	return got, refusal
}

// An answer is a request's last word.
type answer struct {
	reply
	refusal *op.Error
	door    *door
	// life is that of the door's process when it was asked.
	life int64
}

// insist repeats a request, at one door after another, until its answer is not that of a fault.
// It gives up on a write without an id once its outcome is unknown, and fails the run if its patience ends.
func (d *deployment) insist(doors []*door, r request) (a answer) {
	doors = slices.DeleteFunc(slices.Clone(doors), func(through *door) bool { return !through.takes(r) })
	tries, unsure := 0, false
	d.await(func() error {
		a.door = doors[tries%len(doors)]
		tries++
		a.life = a.door.at.life.Load()
		if a.reply, a.refusal = d.send(a.door, r); !passing(a.refusal) {
			if unsure {
				d.events.tick(settledUnknown)
			}
			return nil
		}
		if r[0].Code.IsWrite() && a.refusal.OutcomeUnknown {
			if unsure = true; len(r[0].ID) == 0 {
				return nil
			}
		}
		return fmt.Errorf("%v at %v: %w", r, a.door, a.refusal)
	})
	return a
}

// demand is insist for a write that must not be refused. It gives it an id.
func (d *deployment) demand(doors []*door, r request) answer {
	a := d.insist(doors, r.with(fmt.Sprint("id", d.serial.Add(1))))
	d.allowOnlyFaults(a.door, r, a.refusal)
	return a
}

func (d *deployment) allowOnlyFaults(through *door, r request, refusal *op.Error) {
	if refusal != nil && !passing(refusal) {
		d.fail(noPromise, "%v refused %v with %s: %v", through, r, refusal.Reason, refusal)
	}
}

func shuffled[T any](rng *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func pick[T any](rng *rand.Rand, items []T) T { return items[rng.IntN(len(items))] }

// traffic writes and reads tallies through a door, until ctx ends.
func (d *deployment) traffic(ctx context.Context, rng *rand.Rand, through *door, tallies []*tally) {
	var calls sync.WaitGroup
	defer calls.Wait()
	// Each class has places of its own, so that strong calls which wait out a fault leave room for the others.
	places := map[class]chan struct{}{}
	for _, c := range classes {
		places[c] = make(chan struct{}, maxInFlight/len(classes))
	}
	for ; ctx.Err() == nil; time.Sleep(pace) {
		// Half of the calls, at all doors, meet on one tally for a second.
		t := pick(rng, []*tally{pick(rng, tallies), tallies[d.dice(time.Since(d.began)/time.Second).IntN(len(tallies))]})
		read := pick(rng, t.reads)
		call := func() { _, _ = d.read(through, t, read) }
		switch draw := rng.IntN(10); {
		case draw < 2:
			call = func() { d.readAll(through, t.class, tallies) }
		case draw < 7 && slices.Contains(t.doors, through):
			others := shuffled(rng, t.doors)
			readBack := call
			call = func() {
				if d.write(through, others, t); draw < 5 {
					readBack()
				}
			}
		}
		select {
		case places[t.class] <- struct{}{}:
			calls.Go(func() { call(); <-places[t.class] })
		default:
		}
	}
}

// write raises a tally by one. It goes to the other doors only with an id.
func (d *deployment) write(through *door, others []*door, t *tally) {
	number, ok := t.offer()
	if !ok {
		return
	}
	if t.withIDs {
		d.writeWithID(append([]*door{through}, others...), t, number)
		return
	}
	r, before := t.write(t.key, number)[0], t.look(through.at, op.Count)
	got, refusal := d.send(through, r)
	d.allowOnlyFaults(through, r, refusal)
	if t.book(before.sight.witness, refusal); refusal != nil {
		return
	}
	if d.did(t.name, t.class, through); len(got.values) > 0 && r[0].Code != op.Insert {
		d.judge(before, through, r, got.values[0])
	}
}

func (d *deployment) writeWithID(doors []*door, t *tally, number string) {
	var first answer
	var last request
	for _, r := range t.write(t.key, number) {
		last = r.with(t.key + number)
		if first = d.demand(doors, last); first.refusal != nil {
			return
		}
	}
	by := t.witness(first.door.at)
	if by.life != 0 {
		by.life = first.life
	}
	t.book(by, nil)
	d.did(t.name, t.class, first.door)

	// A crash may lose a buffered write, and its id with it.
	if other := doors[len(doors)-1]; other != doors[0] && (t.class != buffered || !first.door.at.mortal) {
		again, refusal := d.send(other, last)
		if d.allowOnlyFaults(other, last, refusal); refusal != nil {
			return
		}
		if d.events.tick(repeatedID); !slices.Equal(again.values, first.values) {
			d.fail(once, "%v got %v from %v, and its repeat %v from %v", last, first.values, first.door, again.values, other)
		}
	}
}

// read judges one reading of a tally, and returns it.
func (d *deployment) read(through *door, t *tally, read op.Code) (int64, *op.Error) {
	r, before := request{t.reading(read)}, t.look(through.at, read)
	got, refusal := d.send(through, r)
	if d.allowOnlyFaults(through, r, refusal); refusal != nil {
		d.events.tick(refusedRead)
		return 0, refusal
	}
	d.did(verbs[read], t.class, through)
	d.judge(before, through, r, t.valueIn(got))
	return t.valueIn(got), nil
}

// readAll reads a class's tallies in one call, which catches more brief falls than reading each alone.
func (d *deployment) readAll(through *door, c class, tallies []*tally) {
	var r request
	var looks []look
	for _, t := range tallies {
		if t.class == c && slices.Contains(t.reads, op.Count) {
			r, looks = append(r, sim.Count(t.key)), append(looks, t.look(through.at, op.Count))
		}
	}
	got, refusal := d.send(through, r)
	d.allowOnlyFaults(through, r, refusal)
	for i, value := range got.values {
		d.judge(looks[i], through, r[i:i+1], value)
	}
}

func (d *deployment) judge(l look, through *door, r request, value int64) {
	if broken, why := l.judge(value); why != "" {
		d.fail(broken, "%v showed %s as %d in reply to %v, %s", through, l.key, value, r, why)
	}
}
