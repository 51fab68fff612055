package stock

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the sale")
	seeds     = flag.Uint64("seeds", 3, "how many seeds to run")
)

const (
	opening  = 150
	buyers   = 120
	perBuyer = 3
	// shopping is how many orders are under way at once.
	shopping = 12
)

// An order is one checkout. Its buyer sends each step until a reply gets through.
type order struct {
	id       string
	buyer    int
	quantity int64
	// told is the last verdict that reached the buyer.
	told string
	// mayBePaid and mayBeUndone say what has been sent, answered or not.
	mayBePaid, mayBeUndone bool
}

// boughtKey is long, so that buyers come and go from memory.
func boughtKey(buyer int) string { return sim.LongKey("bought:", buyer) }

func (o *order) hold() []op.Op {
	return sim.Hold(o.id, ttl.Milliseconds(),
		sim.Add("stock:a", -o.quantity), sim.Add("sold", o.quantity), sim.Within(0, perBuyer, sim.Add(boughtKey(o.buyer), o.quantity)))
}

// allows reports whether a hold's state fits what its buyer has sent and been told.
func (o *order) allows(state string) bool {
	switch {
	case o.told == "out_of_bounds":
		return state == "unknown_hold"
	case o.told != "" && o.told != "held":
		return state == o.told
	}
	return state == "held" || state == "expired" || state == "unknown_hold" && o.told == "" ||
		state == "confirmed" && o.mayBePaid || state == "cancelled" && o.mayBeUndone
}

type sale struct {
	*shop
	*rand.Rand
	orders, underWay []*order
	// events counts the verdicts and the faults, to show that the run had them all.
	events map[string]int
}

// send runs a request over a bad network to a node with bad power, and returns the verdict if it got through.
func (s *sale) send(request ...op.Op) (verdict string) {
	switch roll := s.IntN(100); {
	case roll < 2:
		s.events["power loss"]++
		s.losePowerDuring(request)
		return ""
	case roll < 20:
		s.events["lost reply"]++
		s.run(request...)
		return ""
	}
	return s.verdict(request...)
}

// losePowerDuring cuts the power just before the next sync, or else just after the request.
func (s *sale) losePowerDuring(request []op.Op) {
	disk, percent, seed := s.disk, s.IntN(101), s.Uint64()
	var left atomic.Pointer[sim.Disk]
	cut := func() { left.CompareAndSwap(nil, disk.AfterPowerLoss(percent, seed)) }
	disk.SetHook(func(o errorfs.Op) error {
		if sim.IsSync(o) {
			cut()
		}
		return nil
	})
	s.run(request...)
	cut()
	s.stop(left.Load())
	s.stepClock(ttl)
	s.start()
}

func (s *sale) stepClock(most time.Duration) {
	s.clock.Step(time.Duration(s.Int64N(int64(most))) - most/3)
}

// step takes an order one request further, and reports whether its buyer has left.
func (s *sale) step(o *order) (left bool) {
	var verdict string
	switch roll := s.IntN(20); {
	case roll == 0: // gives up, perhaps before the hold has arrived
		o.mayBeUndone = true
		verdict = s.send(sim.Cancel(o.id))
	case o.told == "" || roll == 1:
		verdict = s.send(o.hold()...)
	case roll < 5:
		return true
	case roll < 12:
		o.mayBePaid = true
		verdict = s.send(sim.Confirm(o.id))
	}
	if verdict == "" {
		return false
	}
	if !o.allows(verdict) && (verdict != "out_of_bounds" || o.told != "") {
		s.Fatalf("%+v was then told %q", *o, verdict)
	}
	s.events[verdict]++
	o.told = verdict
	return verdict != "held"
}

// audit reads the books at one instant, and checks them against each other and against what buyers know.
func (s *sale) audit() (held int64) {
	reads := []op.Op{sim.Get("stock:a"), sim.Get("sold")}
	for buyer := range buyers {
		reads = append(reads, sim.Get(boughtKey(buyer)))
	}
	for _, o := range s.orders {
		reads = append(reads, sim.GetHold(o.id))
	}
	got := s.run(reads...) // the clock stands still meanwhile
	available, sold, bought, holds := got[0].Value, got[1].Value, got[2:2+buyers], got[2+buyers:]

	var paid int64
	paidBy := make([]int64, buyers)
	for i, o := range s.orders {
		state := holds[i].State.String() + string(holds[i].Refused)
		if !o.allows(state) {
			s.Fatalf("%+v is %q", *o, state)
		}
		switch holds[i].State {
		case op.Held:
			held += o.quantity
		case op.Confirmed:
			paid, paidBy[o.buyer] = paid+o.quantity, paidBy[o.buyer]+o.quantity
		}
	}
	if available < 0 || available+held+sold != opening || sold != paid {
		s.Fatalf("of %d, %d are available, %d held and %d sold, and buyers paid for %d", opening, available, held, sold, paid)
	}
	for buyer, paid := range paidBy {
		if bought[buyer].Value != paid || paid > perBuyer {
			s.Fatalf("buyer %d paid for %d, and is booked with %+v", buyer, paid, bought[buyer])
		}
	}
	return held
}

func (s *sale) play(steps int) {
	s.expect("", sim.Set("stock:a", opening))
	for i := range steps {
		if len(s.underWay) < shopping {
			o := &order{id: fmt.Sprint("order", len(s.orders)), buyer: s.IntN(buyers), quantity: 1 + s.Int64N(2)}
			s.orders, s.underWay = append(s.orders, o), append(s.underWay, o)
		}
		if next := s.IntN(len(s.underWay)); s.step(s.underWay[next]) {
			s.underWay = slices.Delete(s.underWay, next, next+1)
		}
		s.expect("", sim.Add(sim.LongKey("crowd:", i), 1))
		s.stepClock(ttl / 8)
		s.audit()
	}
	s.clock.Step(10 * ttl)
	if held := s.audit(); held != 0 {
		s.Errorf("%d are still held long after the sale", held)
	}
}

func TestSaleKeepsItsBooks(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := &sale{shop: openShop(t), Rand: rand.New(rand.NewPCG(seed, 0)), events: map[string]int{}}
			s.play(1200)
			for _, event := range []string{"held", "confirmed", "cancelled", "expired", "out_of_bounds", "lost reply", "power loss"} {
				if s.events[event] == 0 {
					t.Errorf("the sale had no %q: %v", event, s.events)
				}
			}
		})
	}
}
