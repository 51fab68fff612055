package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
)

// The counting itself is held to test/contract. These are the things that only Go has.

func openFor(t *testing.T) *reckon.Client {
	client, stop := open()
	t.Cleanup(stop)
	return client
}

func errorOf[Value any](_ Value, err error) error { return err }

func errorOfTwo[First, Second any](_ First, _ Second, err error) error { return err }

func expectCount(t *testing.T, client *reckon.Client, key string, want int64) {
	t.Helper()
	if got, err := client.Get(t.Context(), key); got != want || err != nil {
		t.Errorf("%s is %d, %v; want %d", key, got, err, want)
	}
}

func TestLinksNoBackEnd(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "reckon/internal/op") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	if linked := regexp.MustCompile(`.*(pebble|franz-go|kafka|redis|rueidis|mysql|pgx|amqp).*`).FindAll(out, -1); linked != nil {
		t.Errorf("the root package links %s", linked)
	}
}

func TestSenselessOptionsAreRefused(t *testing.T) {
	client, ctx := openFor(t), t.Context()
	check(client.Set(ctx, "a", 7))
	today := client.Today()
	for _, refusal := range []struct {
		err   error
		names string
	}{
		{errorOf(client.Add(ctx, "a", 1, reckon.TTL(time.Hour))), "TTL"},
		{client.Set(ctx, "a", 1, reckon.Min(0)), "Min"},
		{errorOf(client.Delete(ctx, "a", reckon.Max(0))), "Max"},
		{errorOf(client.Expire(ctx, "a", time.Hour, reckon.Field("f"))), "Field"},
		{errorOf(client.Persist(ctx, "a", reckon.At(time.Now()))), "At"},
		{errorOf(client.Get(ctx, "a", reckon.ID("r1"))), "ID"},
		{errorOf(client.Counts(ctx, []string{"a"}, reckon.ID("r1"))), "ID"},
		{errorOf(client.Add(ctx, "a", 1, reckon.Option{})), "option"},
		{errorOf(client.Expire(ctx, "a", 0)), "ttl"},
		{errorOf(client.Expire(ctx, "a", -time.Second)), "ttl"},
		{client.Set(ctx, "a", 1, reckon.TTL(time.Microsecond)), "ttl"},
		{client.Set(ctx, "h", 1, reckon.Field("f"), reckon.TTL(time.Hour)), "field"},
		{errorOf(client.Batch(ctx, reckon.Add("a", 1), reckon.Expire("a", 0))), "write 1"},
		{errorOf(client.Batch(ctx, reckon.Add("a", 1), reckon.Write{})), "write 1"},
		{errorOf(client.Add(ctx, "a", 1, reckon.At(time.Time{}))), "At"},
		{errorOfTwo(client.View(ctx, "a", "u1", reckon.Max(9))), "Max"},
		{errorOfTwo(client.AddMember(ctx, "s", "u1", reckon.Field("f"))), "Field"},
		{errorOf(client.AddToSketch(ctx, "s", "u1", reckon.At(time.Now()))), "At"},
		{errorOf(client.Counts(ctx, []string{"a"}, reckon.Field("f"), reckon.Member("u1"))), "not both"},
		{errorOfTwo(client.Visitors(ctx, "a", reckon.From(reckon.Date{}.AddDays(1)))), "From"},
		{errorOf(client.Top(ctx, "page:", 1, reckon.From(today), reckon.To(reckon.Date{}))), "To"},
		{errorOf(client.History(ctx, "page:1", reckon.ByDay, today, reckon.Date{})), "To"},
		{errorOf(client.History(ctx, "page:1", 7, today, today)), "step"},
		{errorOf(reckon.ParseDate("2027-02-30")), "2027-02-30"},
		{errorOf(client.Atomic(ctx, []reckon.Write{reckon.Add("a", 1)}, reckon.Min(0))), "Min"},
		{errorOf(client.Atomic(ctx, []reckon.Write{reckon.Add("a", 1), {}})), "write 1"},
		{errorOfTwo(client.Hold(ctx, "h", time.Hour, reckon.Add("a", -1), reckon.Set("a", 1))), "write 1"},
		{errorOfTwo(client.Hold(ctx, "h", time.Hour, reckon.Add("a", -1, reckon.ID("r1")))), "ID"},
		{errorOfTwo(client.Hold(ctx, "h", time.Hour, reckon.Add("a", -1, reckon.At(time.Now())))), "At"},
		{errorOfTwo(client.Hold(ctx, "h", 0, reckon.Add("a", -1))), "ttl"},
		{errorOfTwo(client.Hold(ctx, "h", time.Hour)), "change"},
	} {
		if !errors.Is(refusal.err, reckon.ErrInvalid) || !strings.Contains(refusal.err.Error(), refusal.names) {
			t.Errorf("got %v, want ErrInvalid that names %q", refusal.err, refusal.names)
		}
	}
	expectCount(t, client, "a", 7)
}

func TestRequestSizeLimit(t *testing.T) {
	const limit = 100_000
	client, ctx := openFor(t), t.Context()
	writes, keys := slices.Repeat([]reckon.Write{reckon.Add("a", 1)}, limit+1), slices.Repeat([]string{"a"}, limit+1)
	for _, err := range []error{
		errorOf(client.Batch(ctx, writes...)), errorOf(client.Counts(ctx, keys)),
		errorOf(client.Atomic(ctx, writes)), errorOfTwo(client.Hold(ctx, "h", time.Hour, writes...)), client.MergeSketches(ctx, "s", keys...),
	} {
		if !errors.Is(err, reckon.ErrTooLarge) {
			t.Errorf("past the limit: got %v, want ErrTooLarge", err)
		}
	}
	for _, size := range []int{0, limit} {
		results, batchErr := client.Batch(ctx, writes[:size]...)
		counts, countsErr := client.Counts(ctx, keys[:size])
		if err := errors.Join(batchErr, countsErr); err != nil || len(results) != size || len(counts) != size {
			t.Errorf("%d at once gave %d results, %d counts and %v", size, len(results), len(counts), err)
		}
	}
	expectCount(t, client, "a", limit)
}

func TestCountsOfOneField(t *testing.T) {
	client, ctx := openFor(t), t.Context()
	check(client.Set(ctx, "a", 3, reckon.Field("likes")))
	check(client.Set(ctx, "b", 4, reckon.Field("views")))
	counts, err := client.Counts(ctx, []string{"b", "a", "none"}, reckon.Field("likes"))
	if err != nil || counts[0].Value != 0 || counts[1].Value != 3 || counts[2].Value != 0 {
		t.Errorf("got %v, %v; want 0, 3 and 0", counts, err)
	}
}

func TestBreachOfAnAbortedUnitAndOfItsRepeat(t *testing.T) {
	client, ctx := openFor(t), t.Context()
	seat := func(n int64) reckon.Write { return reckon.Add("seats", n, reckon.Field("a"), reckon.Max(5)) }
	check(errors.Join(client.Set(ctx, "seats", 1, reckon.Field("a")), errorOfTwo(client.Hold(ctx, "h1", time.Hour, seat(3)))))
	want := reckon.Breach{Key: "seats", Field: "a", IsField: true, IsMax: true, Bound: 5, Value: 1, Wanted: 3, Reserved: 3}
	writes := []reckon.Write{reckon.Add("orders", 1), seat(2)}
	for range 2 {
		for _, err := range []error{errorOf(client.Atomic(ctx, writes, reckon.ID("r1"))), errorOfTwo(client.Hold(ctx, "h2", time.Hour, writes...))} {
			if got, ok := reckon.AsBreach(fmt.Errorf("wrapped: %w", err)); got != want || !ok {
				t.Errorf("%v gave %+v, want %+v", err, got, want)
			}
		}
	}
	for _, err := range []error{nil, client.Confirm(ctx, "none")} {
		if _, ok := reckon.AsBreach(err); ok {
			t.Errorf("%v gave a breach", err)
		}
	}
}

func TestOpenHoldsGivesEachOnceWhileTheyEnd(t *testing.T) {
	const holds = 600 // more than two pages
	client, ctx := openFor(t), t.Context()
	var holding sync.WaitGroup
	for i := range holds {
		holding.Go(func() { check(errorOfTwo(client.Hold(ctx, strconv.Itoa(i), time.Hour, reckon.Add("a", -1)))) })
	}
	holding.Wait()
	var ids []string
	for hold, err := range client.OpenHolds(ctx) {
		if ids = append(ids, hold.ID); err != nil || len(ids)%64 == 0 {
			check(errors.Join(err, errorOf(client.Cancel(ctx, hold.ID))))
		}
	}
	if slices.Sort(ids); len(ids) != holds || len(slices.Compact(ids)) != holds {
		t.Errorf("got %d holds, or some twice; want %d", len(ids), holds)
	}

	check(client.Close())
	var failures []error
	for _, err := range client.OpenHolds(ctx) {
		failures = append(failures, err)
	}
	if len(failures) != 1 || !errors.Is(failures[0], reckon.ErrUnavailable) {
		t.Errorf("a closed client gave %v, want one ErrUnavailable", failures)
	}
}

func TestEndedContextChangesNothing(t *testing.T) {
	client := openFor(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, key := range []string{"a", "video:1"} {
		_, err := client.Add(ctx, key, 1)
		if !errors.Is(err, context.Canceled) || !errors.Is(err, reckon.ErrUnavailable) || reckon.OutcomeUnknown(err) {
			t.Errorf("got %v, want a cancellation with a known outcome", err)
		}
		expectCount(t, client, key, 0)
	}
}

func TestClosedClientRefuses(t *testing.T) {
	client, ctx := openFor(t), t.Context()
	views := client.Counter("video:1")
	check(errors.Join(views.Tally(ctx, 1), views.Tally(ctx, 1), client.Close()))
	for i, err := range []error{
		views.Tally(ctx, 1), client.Tally(ctx, "video:1", 1), client.Tally(ctx, "video:2", 1),
		errorOf(client.Add(ctx, "a", 1)), errorOf(views.Get(ctx)), errorOf(client.Counts(ctx, []string{"a"})),
	} {
		if !errors.Is(err, reckon.ErrUnavailable) {
			t.Errorf("call %d gave %v, want ErrUnavailable", i, err)
		}
	}
}

func TestTallyDoesNotAllocate(t *testing.T) {
	client, ctx := openFor(t), t.Context()
	views := client.Counter("video:1")
	allocations := testing.AllocsPerRun(10_000, func() {
		check(views.Tally(ctx, 1))
		check(client.Tally(ctx, "video:1", 1))
	})
	if allocations != 0 {
		t.Errorf("a pair of tallies allocates %v times", allocations)
	}
	expectCount(t, client, "video:1", 2*10_001)
}

func TestTalliesAreExactBesideOtherWrites(t *testing.T) {
	client, ctx := openFor(t), t.Context()
	views := client.Counter("video:1")
	var tallied atomic.Int64
	var done atomic.Bool
	var tallying sync.WaitGroup
	for range 3 {
		tallying.Go(func() {
			for !done.Load() {
				check(errors.Join(views.Tally(ctx, 1), client.Tally(ctx, "video:1", 1)))
				tallied.Add(2)
			}
		})
	}
	// Each of these writes ends the fast path, which the next tally begins again.
	for range 50 {
		check(errors.Join(errorOf(client.Expire(ctx, "video:1", time.Hour)), errorOf(client.Persist(ctx, "video:1"))))
		least := tallied.Load()
		if got, err := views.Get(ctx); got < least || err != nil {
			t.Errorf("got %d, %v after %d tallies", got, err, least)
		}
	}
	done.Store(true)
	tallying.Wait()
	expectCount(t, client, "video:1", tallied.Load())
}
