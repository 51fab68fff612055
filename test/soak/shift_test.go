//go:build external && linux

package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

const (
	shiftLength = 40 * time.Second
	// maxStaleness is how long a healed process may answer with too little before that is called a loss.
	maxStaleness = 20 * time.Second
)

// work runs shifts until the run is over.
func (d *deployment) work() {
	for _, c := range classes {
		d.lasting = append(d.lasting, newTally(mirroredAdd, c, c.prefix(mirrored)+"total", d.safeDoors(c)))
	}
	d.open(d.lasting)
	d.awaitRows()
	for shift := 1; !d.over(); shift++ {
		d.shift(shift)
	}
}

func (d *deployment) shift(number int) {
	began := time.Now()
	d.startCallLog()
	fresh := d.newTallies(number)
	d.open(fresh)
	tallies := slices.Concat(fresh, d.lasting)
	d.note("shift %d is open", number)

	ctx, stop := context.WithCancel(context.Background())
	var busy sync.WaitGroup
	for _, through := range d.doors {
		busy.Go(func() { d.traffic(ctx, d.dice(number, through), through, tallies) })
	}
	scripts := make([][]*script, len(classes))
	for i, c := range classes {
		busy.Go(func() {
			for rng := d.dice(number, c); ctx.Err() == nil; {
				s := d.newScript(rng, c)
				scripts[i] = append(scripts[i], s)
				s.play(ctx)
			}
		})
	}
	busy.Go(func() { d.watchRows(ctx) })
	for end := time.Now().Add(shiftLength); time.Now().Before(end) && !d.over(); {
		d.round()
	}
	stop()
	busy.Wait()

	d.note("shift %d is being audited", number)
	d.audit(tallies)
	if d.verdict.failed() {
		return
	}
	d.awaitRows()
	busy.Go(func() { inParallel(slices.Concat(scripts...), (*script).clear) })
	busy.Go(func() { d.expire(fresh) })
	busy.Wait()
	d.measure(time.Since(began))
}

func (d *deployment) newTallies(shift int) (tallies []*tally) {
	for _, s := range sorts {
		for _, c := range classes {
			if s.strongOnly && c != strong {
				continue
			}
			key := fmt.Sprint(c.prefix(s.use), shift, ":", strings.ReplaceAll(s.name, " ", "-"))
			tallies = append(tallies, newTally(s, c, key, d.doors))
			// What a crash may lose of the one would hide other losses, so its twin is written where none comes.
			if safe := d.safeDoors(c); len(safe) < len(d.doors) {
				tallies = append(tallies, newTally(s, c, key+":safe", safe))
			}
		}
	}
	return tallies
}

func inParallel[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { do(item) })
	}
	running.Wait()
}

// open makes the tallies' first writes, through Dial so that they are durable, and waits until every process shows them.
func (d *deployment) open(tallies []*tally) {
	inParallel(tallies, func(t *tally) {
		for number := range opening {
			for _, r := range t.write(t.key, fmt.Sprint("#", number+1)) {
				d.demand(d.client.doors, r)
			}
		}
		d.awaitEverywhere(t.reading(t.reads[0]), opening)
	})
}

func (d *deployment) awaitEverywhere(read op.Op, want int64) {
	for _, p := range d.processes {
		d.await(func() error {
			if a := d.insist(p.doors, request{read}); !slices.Equal(a.values, []int64{want}) {
				return fmt.Errorf("%v answers %v with %v, and not %d", a.door, request{read}, a.values, want)
			}
			return nil
		})
	}
}

// audit holds every process of a healed deployment to all that is owed, in every way of reading it.
func (d *deployment) audit(tallies []*tally) {
	// A top list is made only once the process's own writes have been applied.
	inParallel(d.processes, func(p *process) {
		d.insist(p.doors, request{{Code: op.Top, Key: []byte(buffered.prefix(page))}})
	})
	inParallel(d.processes, func(p *process) {
		var short time.Duration
		for i, t := range tallies {
			through := p.doors[i%len(p.doors)]
			for _, read := range t.reads {
				d.await(func() error {
					value, refusal := d.read(through, t, read)
					switch owed := t.owed(); {
					case refusal != nil:
						return fmt.Errorf("the audit of %s at %v: %w", t.key, through, refusal)
					case value >= owed:
					case short < maxStaleness:
						short += retryPause
						return fmt.Errorf("%s is short at %v", t.key, through)
					default:
						d.fail(kept, "after healing, %v gives %d for %s of %s, but %d writes were acknowledged", through, value, verbs[read], t.key, owed)
					}
					return nil
				})
			}
		}
	})
}

// expire lets the tallies' keys run out, and with them a hold.
func (d *deployment) expire(tallies []*tally) {
	const soonMillis = 200
	doors, stock := d.client.doors, fmt.Sprint(strong.prefix(plain), "stock", d.serial.Add(1))
	d.demand(doors, request{sim.Add(stock, 5)})
	d.demand(doors, sim.Hold(stock, soonMillis, sim.Add(stock, -2)))
	inParallel(tallies, func(t *tally) {
		d.demand(doors, request{sim.Expire(t.key, soonMillis)})
		time.Sleep(soonMillis * time.Millisecond)
		d.awaitEverywhere(sim.Count(t.key), 0)
	})
	d.awaitEverywhere(sim.Count(stock), 5)
	d.demand(doors, request{sim.Delete(stock)})
}
