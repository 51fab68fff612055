package relay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// A counter is a key, or a field of one, that the model only ever adds to.
type counter struct{ key, field string }

func (c counter) aim(o op.Op) op.Op {
	if o.Key = []byte(c.key); c.field != "" {
		o.Kind, o.Field = op.Hash, []byte(c.field)
	}
	return o
}

// books are what the relays have acknowledged, and may have taken without saying so.
type books struct {
	mu           sync.Mutex
	sure, unsure map[counter]int64
	visitors     map[counter]map[string]bool
}

func TestRelaysCountExactlyUnderFaults(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, seed) })
		})
	}
}

func simulate(t *testing.T, seed uint64) {
	w := newWorld(t, 1+int(seed%3))
	counters := []counter{{"b:1", ""}, {"b:2", ""}, {"e:1", ""}, {"days:1", ""}, {"days:h", "a"}, {"days:h", "b"}}
	for i := range 12 { // enough for the hash to outgrow its header
		counters = append(counters, counter{"b:h", fmt.Sprint("a rather long field ", i)})
	}
	b := &books{sure: map[counter]int64{}, unsure: map[counter]int64{}, visitors: map[counter]map[string]bool{}}
	clients := []*client{w.open(byNames(w)), w.open(byOps(w)), w.openEdge(&journal{})}

	var users sync.WaitGroup
	end := time.Now().Add(20 * time.Second)
	for i := range 3 * len(clients) {
		u := &user{t: t, client: clients[i%len(clients)], books: b, dice: rand.New(rand.NewPCG(seed, uint64(i))), least: map[counter]int64{}}
		users.Go(func() {
			for time.Now().Before(end) {
				u.act(counters[u.dice.IntN(len(counters))])
				time.Sleep(time.Duration(u.dice.IntN(60)) * time.Millisecond)
			}
		})
	}
	for dice := rand.New(rand.NewPCG(seed, 99)); time.Now().Before(end); {
		oneIn := func(n int) bool { return dice.IntN(n) == 0 }
		w.set(faults{down: oneIn(6), unreadable: oneIn(8), loseReplies: oneIn(4), stalled: oneIn(3), delay: time.Duration(dice.IntN(30)) * time.Millisecond})
		time.Sleep(time.Duration(dice.IntN(1500)) * time.Millisecond)
	}
	users.Wait()
	w.set(faults{})
	time.Sleep(2 * time.Second)

	for _, c := range counters {
		// A write whose outcome was unknown stayed with its relay, which has sent it since.
		total := b.sure[c] + b.unsure[c]
		if got := w.truth(c.aim(get(""))); got != total || b.sure[c] == 0 {
			t.Errorf("%v is %d upstream, and should be %d", c, got, total)
		}
		for _, client := range clients {
			if client.want(c.aim(get("")), total); c.key[0] == 'd' {
				client.want(c.aim(visitors("")), int64(len(b.visitors[c])))
			}
		}
	}
	for _, client := range clients {
		if stats := client.Stats(); stats.Unapplied != 0 || stats.Outage != nil {
			t.Errorf("a relay has not settled: %+v", stats)
		}
	}
}

// A user is one goroutine. least is the lowest that it may be shown of each counter.
type user struct {
	t      *testing.T
	client *client
	books  *books
	dice   *rand.Rand
	least  map[counter]int64
	ids    int
}

func (u *user) act(c counter) {
	o, delta := c.aim(add("", 1+u.dice.Int64N(200))), int64(0)
	switch roll := u.dice.IntN(10); {
	case roll < 3:
		o = c.aim(get(""))
	case roll < 5:
		o = c.aim(view("", fmt.Sprint("visitor", u.dice.IntN(100))))
	case roll == 5:
		u.ids++
		o.ID = fmt.Appendf(nil, "%p-%d", u, u.ids)
	case roll == 6 && c.field == "" && c.key[0] != 'e':
		u.adjust(c, o.Amount)
		u.record(c, o, o.Amount, u.client.tally(c.key, o.Amount))
		return
	case roll == 7 && c.key[0] == 'd':
		if err := u.client.do(c.aim(visitors(""))).Err; err != nil && !isFault(err) {
			u.t.Errorf("the visitors of %v: %v", c, err)
		}
		return
	}
	if o.Flags = []op.Flags{0, 0, op.Lenient, op.Lenient | op.Blind}[u.dice.IntN(4)]; o.Code.IsWrite() {
		delta = max(o.Amount, 1)
	}
	// Until a write is known to have failed, others may see it.
	u.adjust(c, delta)
	result := u.client.do(o)
	if u.record(c, o, delta, result.Err); result.Err != nil || result.Doubts.Has(op.NoValue) {
		return
	}
	if result.Value < u.least[c] {
		u.t.Errorf("op %d showed %v as %d, when it was at least %d", o.Code, c, result.Value, u.least[c])
	}
	u.least[c] = result.Value
	u.books.mu.Lock()
	defer u.books.mu.Unlock()
	if most := u.books.sure[c] + u.books.unsure[c]; result.Value > most {
		u.t.Errorf("%v was shown as %d, when only %d had been added", c, result.Value, most)
	}
}

func (u *user) adjust(c counter, delta int64) {
	u.books.mu.Lock()
	defer u.books.mu.Unlock()
	u.books.unsure[c] += delta
}

func isFault(err *op.Error) bool {
	return err.Reason == op.Pending || err.Reason == op.Unavailable && !strings.Contains(err.Detail, "keep changing")
}

// record moves a write that has been answered from the unsure to the sure, or strikes it out.
func (u *user) record(c counter, o op.Op, delta int64, err *op.Error) {
	b := u.books
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err != nil && !isFault(err):
		u.t.Errorf("op %d on %v: %v", o.Code, c, err)
	case err == nil:
		b.sure[c] += delta
		b.unsure[c] -= delta
		u.least[c] += delta
	case !err.OutcomeUnknown:
		b.unsure[c] -= delta
		return
	}
	if o.Code == op.View {
		if b.visitors[c] == nil {
			b.visitors[c] = map[string]bool{}
		}
		b.visitors[c][string(o.Visitor)] = true
	}
}
