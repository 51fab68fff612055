//go:build external && linux

package soak

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/harness"
	"github.com/reckon/reckon/test/sim"
	"github.com/reckon/reckon/test/soak/weather"
)

const (
	// maxClockStep is within the day by which a relay's clock may be wrong.
	maxClockStep = 6 * time.Hour
	// longOutage outlasts the consumer group's patience, and a frozen node's locks.
	longOutage = 8 * time.Second
)

// A fault is something that can go wrong with a target, which has one at a time.
type fault struct {
	kind, target string
	// inject lets it last for a time, heals it, and reports whether it was seen to take effect.
	inject func(rng *rand.Rand, lasts time.Duration) bool
}

func (f fault) String() string { return f.kind + ": " + f.target }

func (d *deployment) addFault(kind, target string, inject func(*rand.Rand, time.Duration) bool) {
	d.faults = append(d.faults, fault{kind, target, inject})
}

// round lets up to three faults overlap, and then waits for the deployment to recover.
func (d *deployment) round() {
	var injections []func()
	for _, f := range d.draw(1 + d.rng.IntN(3)) {
		rng := rand.New(rand.NewPCG(d.rng.Uint64(), 0))
		delay, lasts := upTo(rng, time.Second), 300*time.Millisecond+upTo(rng, 2500*time.Millisecond)
		if rng.IntN(8) == 0 && !d.brief {
			lasts = longOutage
		}
		injections = append(injections, func() {
			time.Sleep(delay)
			d.note("%v, for %v", f, lasts)
			if !f.inject(rng, lasts) {
				d.note("no effect was seen of %v", f)
				return
			}
			d.note("healed %v", f)
			d.injected.tick(d.title(f))
		})
	}
	inParallel(injections, func(inject func()) { inject() })

	inParallel(d.processes, func(p *process) {
		if p.server != nil && !p.server.Running() && !d.stuck.Load() {
			d.fail(noPromise, "%s has ended by itself: %v", p.name, p.server.Wait())
			d.stuck.Store(true)
		}
		for _, c := range []class{strong, eventual} {
			d.demand(p.doors, request{sim.Add(c.prefix(plain)+"pulse:"+p.name, 1)})
		}
	})
	time.Sleep(500 * time.Millisecond)
}

func upTo(rng *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(rng.Int64N(most.Milliseconds())) * time.Millisecond
}

// title is what a fault is counted under. A brief run needs only one of each kind, on any deployment.
func (d *deployment) title(f fault) string {
	if d.brief {
		return f.kind
	}
	return fmt.Sprint(d.name, ", ", f)
}

// draw takes faults on different targets from a shuffled deck, after up to two that have yet to take effect.
func (d *deployment) draw(count int) (drawn []fault) {
	fits := func(f fault) bool {
		return !slices.ContainsFunc(drawn, func(other fault) bool { return other.target == f.target || d.title(other) == d.title(f) })
	}
	missing := d.injected.missing()
	for _, f := range shuffled(d.dice(len(missing)), d.faults) {
		if len(drawn) < 2 && slices.Contains(missing, d.title(f)) && fits(f) {
			drawn = append(drawn, f)
		}
	}
	if len(d.deck) == 0 {
		d.deck = shuffled(d.rng, d.faults)
	}
	for len(drawn) < count && len(d.deck) > 0 && fits(d.deck[0]) {
		drawn, d.deck = append(drawn, d.deck[0]), d.deck[1:]
	}
	return drawn
}

// soon reports whether something happens within a few seconds.
func soon(happened func() bool) bool {
	for deadline := time.Now().Add(3 * time.Second); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// addLinkFaults breaks some links together, and heals them one by one, so that a relay
// ends up at any of its nodes. The fault counts if someone connects again after it.
func (d *deployment) addLinkFaults(name string, links ...*harness.Proxy) {
	accepted := func() (total int64) {
		for _, link := range links {
			total += link.Accepted()
		}
		return total
	}
	inject := func(begin func(*harness.Proxy)) func(*rand.Rand, time.Duration) bool {
		return func(rng *rand.Rand, lasts time.Duration) bool {
			inParallel(links, begin)
			before := accepted()
			time.Sleep(lasts)
			for _, link := range shuffled(rng, links) {
				link.Cut()
				link.Heal()
				time.Sleep(300 * time.Millisecond)
			}
			return soon(func() bool { return accepted() > before })
		}
	}
	d.addFault("cut link", name, inject((*harness.Proxy).Cut))
	d.addFault("lost replies", name, inject((*harness.Proxy).DropReplies))
}

type freezable interface {
	Freeze() error
	Resume() error
	PID() int
}

func (d *deployment) addFreeze(name string, p freezable) {
	d.addFault("freeze", name, func(_ *rand.Rand, lasts time.Duration) bool {
		d.check(p.Freeze())
		defer func() { d.check(p.Resume()) }()
		time.Sleep(lasts)
		process, err := procfs.NewProc(p.PID())
		if err != nil {
			return false
		}
		stat, err := process.Stat()
		return err == nil && stat.State == "T"
	})
}

// addKill takes the address of a server's Process, which a restart replaces.
func (d *deployment) addKill(name string, p **harness.Process, kill func(), restart func() error) {
	d.addFault("kill -9", name, func(_ *rand.Rand, lasts time.Duration) bool {
		if !(*p).Running() {
			d.fail(noPromise, "%s has ended by itself: %v", name, (*p).Wait())
		}
		kill()
		d.keepLog(name, *p)
		time.Sleep(lasts / 2)
		d.restart(name, restart) // a cluster's node needs all three servers to start
		return true
	})
}

func (p *process) kill() {
	p.server.Kill()
	p.life.Add(1)
}

func (d *deployment) addProcessFaults(p *process) {
	if d.addFreeze(p.name, p.server); p.mortal {
		d.addKill(p.name, &p.server.Process, p.kill, p.server.Restart)
	}
}

func (d *deployment) addServerFaults(broker *harness.Broker, cache *harness.Peer) {
	d.addFreeze("the broker", broker)
	d.addFreeze("the database", d.database)
	d.addFreeze("Redis", cache)
	d.addKill("the database", &d.database.Process, d.database.Kill, d.database.Restart)
	d.addKill("Redis", &cache.Process, func() { cache.Kill() }, func() error { return cache.Revive(nil) })
	if !d.brief {
		d.addKill("the broker", &broker.Process, func() { broker.Kill() }, broker.Restart)
	}
	d.t.Cleanup(func() { d.keepLog("the broker", broker.Process); d.keepLog("the database", d.database.Process) })

	d.addFault("emptied Redis", "Redis", func(*rand.Rand, time.Duration) bool {
		keys, _ := cache.Do("DBSIZE") // nil after an error, which the next call meets too
		_, err := cache.Do("FLUSHALL")
		d.check(err)
		return keys != int64(0)
	})
	d.addFault("Redis with old data", "Redis", func(_ *rand.Rand, lasts time.Duration) bool {
		old, err := cache.Snapshot()
		d.check(err)
		time.Sleep(lasts)
		d.restart("Redis", func() error { return cache.Revive(old) })
		return true
	})
}

// under keeps a process under some weather for a time, once it has felt that.
func (d *deployment) under(p *process, state weather.State, meanwhile func()) bool {
	state.Serial = d.serial.Add(1)
	d.check(state.Write(p.weather))
	defer func() { d.check(weather.State{}.Write(p.weather)) }()
	felt := soon(func() bool { return strings.Contains(p.server.Log(), state.Felt()) })
	if felt {
		meanwhile()
	}
	return felt
}

// addClockSteps sets a clock wrong and then right again, so each fault is a step in both directions.
func (d *deployment) addClockSteps(p *process, mostAhead time.Duration) {
	d.addFault("clock step", p.name, func(rng *rand.Rand, lasts time.Duration) bool {
		step := pick(rng, []time.Duration{time.Second + upTo(rng, mostAhead), -time.Second - upTo(rng, maxClockStep)})
		return d.under(p, weather.State{ClockStep: step}, func() { time.Sleep(lasts) })
	})
}

func (d *deployment) addDiskFaults(p *process) {
	d.addFault("full disk", p.name, func(_ *rand.Rand, lasts time.Duration) bool {
		key := fmt.Sprint(strong.prefix(plain), "full", d.serial.Add(1))
		d.demand(p.doors, request{sim.Add(key, 5)})
		d.demand(p.doors, sim.Hold(key+"a", hourMillis, sim.Add(key, -1)))
		d.demand(p.doors, sim.Hold(key+"b", hourMillis, sim.Add(key, -1)))
		ends := []request{{sim.Confirm(key + "a")}, {sim.Cancel(key + "b")}, {sim.Get(key)}, request{sim.Delete(key)}.with("end")}
		felt := d.under(p, weather.State{DiskFull: true}, func() {
			d.awaitRefusal(p)
			for _, r := range ends {
				d.awaitDespiteFull(p, r)
			}
			time.Sleep(lasts)
		})
		for i := 0; !felt && i < len(ends); i++ {
			d.insist(p.doors, ends[i])
		}
		return felt
	})
	if p.mortal {
		// The process may stop serving or end, and needs a restart either way.
		d.addFault("failing disk", p.name, func(_ *rand.Rand, lasts time.Duration) bool {
			felt := d.under(p, weather.State{DiskFailing: true}, func() { time.Sleep(lasts / 2) })
			p.kill()
			d.keepLog(p.name, p.server.Process)
			d.restart(p.name, p.server.Restart)
			return felt
		})
	}
}

// awaitRefusal writes to a process that has seen its disk to be full.
func (d *deployment) awaitRefusal(p *process) {
	const tooMany = 50
	taken := 0
	d.await(func() error {
		_, refusal := d.send(p.doors[0], request{sim.Add(eventual.prefix(plain)+"filler", 1)})
		switch {
		case refusal != nil && refusal.Reason == op.Full:
			return nil
		case refusal != nil:
			return fmt.Errorf("a write to a full disk: %w", refusal)
		case taken < tooMany:
			taken++
			return fmt.Errorf("%s takes writes", p.name)
		}
		d.fail(refusesWhenFull, "%s has acknowledged %d writes since it saw that its disk was full", p.name, taken)
		return nil
	})
}

func (d *deployment) awaitDespiteFull(p *process, r request) {
	through := p.doors[1]
	d.await(func() error {
		_, refusal := d.send(through, r)
		if refusal != nil && refusal.Reason == op.Full {
			d.fail(refusesWhenFull, "%v must work when full, but %v refused it: %v", r, through, refusal)
		} else if d.allowOnlyFaults(through, r, refusal); refusal != nil && passing(refusal) {
			return fmt.Errorf("%v on a full disk: %w", r, refusal)
		}
		return nil
	})
}

// addFullBuffer cuts a small client off, and fills its memory. All that it took must arrive.
func (d *deployment) addFullBuffer(centre *process, logger *slog.Logger) {
	const memory = 1 << 20
	link := d.link(centre.server.HTTP)
	client, err := reckon.Dial("http://"+link.Addr, reckon.DialOptions{MaxMemory: memory, Logger: logger})
	must(d.t, err)
	d.t.Cleanup(func() { client.Close() })
	small := &process{name: "the small client"}

	d.addFault("full buffer", small.name, func(*rand.Rand, time.Duration) bool {
		key, taken := fmt.Sprint(buffered.prefix(plain), "flood", d.serial.Add(1)), int64(0)
		link.Cut()
		var refusal *op.Error
		for ; refusal == nil && taken < memory; taken++ {
			refusal = refusalOf(client.TallyView(context.Background(), key, fmt.Sprint(taken%exactSketch)))
		}
		link.Heal()
		if taken--; refusal == nil || refusal.Reason != op.Full {
			d.fail(refusesWhenFull, "a client with %d bytes took %d views without its server, and then said: %v", memory, taken, refusal)
		}
		through := []*door{{dialFront{client}, "Dial", small}}
		// It is decided after all that came before it.
		if a := d.demand(through, request{sim.Add(key, 0)}); a.refusal == nil && a.values[0] != taken {
			broken := map[bool]promise{true: once, false: refusesWhenFull}[a.values[0] > taken]
			d.fail(broken, "a client took %d views of %s until it was full, and %d have counted", taken, key, a.values[0])
		}
		d.demand(through, request{sim.Delete(key)})
		return true
	})
}
