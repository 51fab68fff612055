package formats

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/sim"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect runs a request, and compares what its last op gives.
func (s *site) expect(t *testing.T, want string, ops ...op.Op) {
	t.Helper()
	s.Do(t.Context(), ops)
	if o := &ops[len(ops)-1]; describe(o) != want {
		t.Errorf("code %d on %q %q gives %s, want %s", o.Code, o.Key, o.ID, describe(o), want)
	}
}

// describe leaves out the points of a history that are 0.
func describe(o *op.Op) string {
	switch {
	case o.Err != nil:
		return string(o.Err.Reason)
	case o.State != 0 && o.Listing == nil:
		return o.State.String()
	case o.Listing == nil && o.Code == op.Count:
		return fmt.Sprint(o.Holds, " ", o.Value)
	case o.Listing == nil:
		return fmt.Sprint(o.Value)
	}
	var parts []string
	for _, e := range o.Listing.Entries {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s=%d", e.Name, e.Value), "=0"))
	}
	if o.Code != op.Top {
		slices.Sort(parts)
	}
	for _, p := range slices.DeleteFunc(o.Listing.Points, func(p op.Point) bool { return p.Value == 0 }) {
		parts = append(parts, fmt.Sprintf("%s=%d", p.Start.Format("02T15"), p.Value))
	}
	for _, h := range o.Listing.Holds {
		parts = append(parts, fmt.Sprintf("%s:%s", h.ID, h.State))
		for _, c := range h.Changes {
			parts = append(parts, fmt.Sprintf("%s%s%+d", c.Key, c.Field, c.Delta))
		}
	}
	for _, total := range o.Listing.Totals {
		parts = append(parts, fmt.Sprintf("%s=%d/%d/%t", total.Key, total.Value, total.Imported, total.Expired))
	}
	return strings.Join(parts, " ") + string(o.Listing.Bytes)
}

func dated(code op.Code, key string, from, to config.Date) op.Op {
	return op.Op{Code: code, Kind: op.Counter, Key: []byte(key), From: from, To: to}
}

func with(amount int64, o op.Op) op.Op {
	o.Amount = amount
	return o
}

// expectNumbers checks what every format carries.
func (s *site) expectNumbers(t *testing.T) {
	for key, want := range map[string]string{
		"plain": "counter 42", "negative": "counter -8", "largest": "counter 9223372036854775807", "\xff\x00": "counter 3",
		"deleted": "none 0", "deleted set": "none 0", "limited": "counter 4", "slotted": "counter 1", "relayed": "counter 8",
		"stock:a": "counter 87", "stock:h": "blue=20", "coupon:a": "counter 1", "coupon:b": "counter 1", "hash": "a=1 b=-2",
		"page:a": "counter 4", "page:b": "counter 11", "page:h": "views=1", "page:moved": "counter 30", "exact:a": "counter 4",
		"article:1": "counter 7", "article:2": "counter 12", "article:3": "counter 1", "article:4": "none 0", "article:5": "counter 70",
		"imported": "counter 1007", "imported hash": "f=50",
	} {
		s.expect(t, want, sim.Count(key))
	}
	for i := range 40 {
		s.expect(t, fmt.Sprint(i), sim.OnField(fmt.Sprint("member", i), sim.Get("large hash")))
	}
	s.expect(t, "40", op.Op{Code: op.Size, Kind: op.Hash, Key: []byte("large hash")})
}

// expectCounts checks all that an export carries. It writes to the site, and moves its clock.
func (s *site) expectCounts(t *testing.T) {
	s.expectNumbers(t)
	s.expect(t, "32", op.Op{Code: op.KeyCount})
	s.expectMembers(t)
	s.expectViews(t)
	s.expectBaselines(t)
	s.expectRepeats(t)
	s.expect(t, "too_many_keys", sim.Add("coupon:c", 1))
	s.expect(t, "7200000", op.Op{Code: op.Inspect, Key: []byte("limited")})
	s.expectHolds(t)

	must(t, s.moveTo(dayTwo.Add(2*time.Hour)))
	s.expect(t, "none 0", sim.Count("limited"))
	s.expect(t, "31", op.Op{Code: op.KeyCount})
	s.expect(t, "90", sim.Get("stock:a")) // the open hold has expired
	s.expect(t, "5", sim.View("page:a", "ann"))
}

func (s *site) expectMembers(t *testing.T) {
	for key, want := range map[string]string{"set": "ann bob cy", "page:likes": "ann", "imported set": "ann"} {
		s.expect(t, want, sim.Members(key))
	}
	var members []string
	for i := range 40 {
		if i != 7 {
			members = append(members, fmt.Sprint("member", i))
		}
	}
	s.expect(t, strings.Join(slices.Sorted(slices.Values(members)), " "), sim.Members("large set"))
	s.expect(t, "set 39", sim.Count("large set"))
	// Members that a sketch has must still hash to where they are. The large ones have 201 and 2,002.
	s.Do(t.Context(), []op.Op{insert("sketch:exact", "cy"), merge("sketch:sparse", sketchOf(200)), merge("sketch:dense", sketchOf(2000))})
	for key, want := range map[string]string{"exact": "3", "sparse": "202", "dense": "2009", "redis": "1"} {
		s.expect(t, "sketch "+want, sim.Count("sketch:"+key))
	}
}

func (s *site) expectViews(t *testing.T) {
	for _, key := range []string{"page:a", "exact:a"} {
		s.expect(t, "3", sim.Visitors(key))
		s.expect(t, "2", dated(op.Visitors, key, firstDate, firstDate))
		s.expect(t, "2", dated(op.Visitors, key, secondDate, secondDate))
		s.expect(t, "3", dated(op.Visitors, key, firstDate, secondDate))
	}
	s.expect(t, "1", sim.OnField("views", sim.Visitors("page:h")))
	s.expect(t, "1", dated(op.Visitors, "page:moved", firstDate, firstDate))
	s.expect(t, "09T00=2 10T00=2", dated(op.History, "page:a", firstDate, secondDate))
	s.expect(t, "09T00=1", sim.OnField("views", dated(op.History, "page:h", firstDate, secondDate)))
	s.expect(t, "09T12=9 09T13=2", with(op.StepHour, dated(op.History, "page:b", firstDate, secondDate)))
	s.expect(t, "09T12=6", with(op.StepHour, dated(op.History, "page:moved", firstDate, secondDate)))
	s.expect(t, "page:moved=30 page:b=11 page:a=4 page:likes=1", with(9, dated(op.Top, "page:", 0, 0)))
	s.expect(t, "page:b=11 page:moved=6 page:a=2 page:likes=1", with(9, dated(op.Top, "page:", firstDate, firstDate)))
	s.expect(t, "page:h=1", sim.OnField("views", with(9, dated(op.Top, "page:", 0, 0))))
	s.expect(t, "4", sim.View("page:a", "dee"))
	s.expect(t, "5", sim.View("exact:a", "bob"))
	s.expect(t, "3", sim.Visitors("exact:a"))
}

func (s *site) expectBaselines(t *testing.T) {
	s.expect(t, "1107", baseline("imported", 1100))
	s.expect(t, "51", sim.OnField("f", baseline("imported hash", 51)))
	s.expect(t, "31", baseline("page:moved", 25))
}

func (s *site) expectRepeats(t *testing.T) {
	s.expect(t, "1042", sim.Add("plain", 1000))
	s.expect(t, "42", firstRequest())
	s.expect(t, "id_reused", with(3, firstRequest()))
	s.expect(t, "3", atomicBatch()...)
	s.expect(t, "-8", sim.Get("negative"))
	// These would now be taken, were they not remembered.
	s.expect(t, "187", sim.Add("stock:a", 100))
	s.expect(t, "out_of_bounds", refusedRequest())
	s.expect(t, "out_of_bounds", refusedHold()...)
	s.expect(t, "87", sim.Add("stock:a", -100))
	s.expect(t, "wrong_kind", wrongRequest())
}

func (s *site) expectHolds(t *testing.T) {
	for id, want := range map[string]string{
		"confirmed": "confirmed stock:a-10", "cancelled": "cancelled stock:a-20", "expired": "expired stock:a-1", "never came": "cancelled",
	} {
		s.expect(t, id+":"+want, sim.GetHold(id))
	}
	s.expect(t, "20", openHold()...)
	s.expect(t, "open:held stock:a-3 stock:hblue+4", op.Op{Code: op.OpenHolds, Amount: 9})
	s.expect(t, "out_of_bounds", sim.OnField("blue", sim.Add("stock:h", 977))) // 4 are reserved
	s.expect(t, "has_holds", sim.Delete("stock:a"))
}

func (s *site) note(t *testing.T, id []byte) []byte {
	ops := []op.Op{{Code: op.ReadNote, ID: id}}
	if s.Do(t.Context(), ops); ops[0].Err != nil {
		t.Fatal(ops[0].Err)
	}
	return ops[0].Listing.Bytes
}

// expectBookkeeping checks what an export leaves behind.
func (s *site) expectBookkeeping(t *testing.T) {
	s.expect(t, "text", op.Op{Code: op.ReadNote, ID: []byte("note")})
	s.expect(t, "1", slotted())
	s.Do(t.Context(), []op.Op{load("imported set", op.MemberSet, count.Fact{Sort: count.MemberFact, Name: []byte("bob")})})
	s.expect(t, "ann", sim.Members("imported set"))
	s.Do(t.Context(), []op.Op{load("page:moved", op.Counter, count.Fact{Sort: count.DayFact, When: int64(firstDate), Value: 6})})
	s.expect(t, "09T00=6", dated(op.History, "page:moved", firstDate, firstDate))

	batch := relayed()
	must(t, s.hearFromRelay(t.Context()))
	s.expect(t, "8", sim.Get("relayed"))
	decision, _, err := wire.NextResult(s.note(t, wire.DecisionsID(batch.Writer, batch.Sequence)), time.UTC)
	if mark := wire.MarkIn(s.note(t, wire.MarkID(batch.Writer))); err != nil || mark != 3 || decision.Value != 8 {
		t.Errorf("the relay's mark is %d, and its decision %+v, %v", mark, decision, err)
	}
	cells, err := s.cells(t.Context())
	must(t, err)
	var aside []string
	for _, c := range cells {
		if strings.HasPrefix(string(c.Name), string(count.NoteName(wire.UnappliedPrefix()))) {
			var o op.Op
			u := wire.UnappliedIn(count.NoteIn(c.Value))
			_, _, err := wire.NextEntry(u.Entry, &o)
			aside = append(aside, fmt.Sprintf("%s%+d at %d, %v", o.Key, o.Amount, u.Time, err))
		}
	}
	if got, want := fmt.Sprint(aside), "[hash+1 at 1710043200000, <nil>]"; got != want {
		t.Errorf("set aside: %s, want %s", got, want)
	}
}

// expectOutbox gives each waiting key's value, what of it was imported, and whether it has expired.
func (s *site) expectOutbox(t *testing.T) {
	s.expect(t, "article:1=7/0/false article:2=12/0/false article:3=1/0/false article:4=0/0/true article:5=70/70/false", forMirror(op.Outbox, "", 9))
	s.expect(t, "article:2=12/0/false", forMirror(op.UrgentOutbox, "", 9))
}

func (s *site) expectAll(t *testing.T) {
	s.expectOutbox(t)
	s.expectBookkeeping(t)
	s.expectCounts(t)
}
