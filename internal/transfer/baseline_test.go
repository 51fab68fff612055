package transfer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

func TestBaselineGoesUnderLiveCounts(t *testing.T) {
	for _, field := range []string{"", "views"} {
		s, live := newSite(t, &clock{}), add("page:1", 7)
		if field != "" {
			live.Kind, live.Field = op.Hash, []byte(field)
		}
		s.must(live)
		aimed := func(code op.Code) op.Op { return op.Op{Code: code, Kind: live.Kind, Key: live.Key, Field: live.Field} }
		for _, step := range []struct {
			value    int
			importer Importer
			tally    Tally
			total    int64
		}{
			{1000, Importer{DryRun: true}, Tally{Changed: 1}, 7},
			{1000, Importer{}, Tally{Changed: 1}, 1007},
			{1000, Importer{}, Tally{Unchanged: 1}, 1007},
			{1010, Importer{}, Tally{Changed: 1}, 1017},
			{900, Importer{}, Tally{Lower: 1}, 1017},
			{900, Importer{Replace: true}, Tally{Changed: 1}, 907},
		} {
			summary, err := s.tryImport(step.importer, fmt.Sprintf("key,field,value\npage:1,%s,%d", field, step.value))
			check(t, err)
			if total := s.must(aimed(op.Get)).Value; total != step.total || fmt.Sprint(summary.Tally) != fmt.Sprint(step.tally) {
				t.Fatalf("after %+v the total is %d and the tally %+v", step, total, summary.Tally)
			}
		}

		today, top, history := config.DateOf(s.clock.now()), aimed(op.Top), aimed(op.History)
		top.Key, top.Amount, history.From = []byte("page:"), 5, today
		allTime := s.must(top).Listing.Entries
		top.From = today
		if daily, points := s.must(top).Listing.Entries, s.must(history).Listing.Points; allTime[0].Value != 907 || daily[0].Value != 7 || points[0].Value != 7 {
			t.Errorf("all time %v, today %v, history %v", allTime, daily, points)
		}

		// A baseline ends with its number, also where the key lives on.
		if field != "" {
			s.must(op.Op{Code: op.Add, Kind: op.Hash, Key: live.Key, Field: []byte("other")})
		}
		s.must(aimed(op.Delete))
		s.mustImport("key,field,value\npage:1," + field + ",5")
		if total := s.must(aimed(op.Get)).Value; total != 5 {
			t.Errorf("after a delete, the import gave %d", total)
		}
	}
}

func TestARemovedMemberIsNotImportedAgain(t *testing.T) {
	c := &clock{}
	from, to := newSite(t, c), newSite(t, c)
	member := func(code op.Code, key, name string) op.Op {
		return op.Op{Code: code, Kind: op.MemberSet, Key: []byte(key), Field: []byte(name)}
	}
	from.must(member(op.Insert, "two", "u1"), member(op.Insert, "two", "u2"), member(op.Insert, "one", "u1"))
	to.must(member(op.Insert, "one", "u1"))
	text := from.export()
	to.mustImport(text)
	to.must(member(op.Delete, "two", "u1"), member(op.Delete, "one", "u1"))
	if summary := to.mustImport(text); summary.Lower != 2 {
		t.Errorf("got %+v", summary)
	}
	to.expect("two", 1)
	to.expect("one", 0)

	_, err := to.tryImport(Importer{Replace: true}, text)
	check(t, err)
	to.expect("two", 2)
	to.expect("one", 1)
}

func TestARefusedRowImportsNothing(t *testing.T) {
	s := newSite(t, &clock{})
	s.must(add("big", 1))
	s.must(op.Op{Code: op.Insert, Kind: op.MemberSet, Key: []byte("likes"), Field: []byte("u1")})
	summary, err := s.tryImport(Importer{}, "key,value\nfine,1\nstock:1,-1\nstock:2,1001\nbig,9223372036854775807\nlikes,3\n")
	check(t, err)
	var got []string
	for _, p := range summary.Problems {
		got = append(got, fmt.Sprint(p.Line, " ", p.Code))
	}
	if want := "3 out_of_bounds, 4 out_of_bounds, 5 overflow, 6 wrong_kind"; strings.Join(got, ", ") != want || summary.Applied {
		t.Errorf("got %v, want %s", got, want)
	}
	s.expectKeys(2)
}

func TestARepeatIsFoundFarApart(t *testing.T) {
	var text strings.Builder
	text.WriteString("key,value\n")
	const rows = 300_000 // enough for the buckets to go to disk
	for i := range rows {
		fmt.Fprintf(&text, "k%d,1\n", i)
	}
	text.WriteString("k17,1\nk5,1\n")
	s := newSite(t, &clock{})
	_, err := s.tryImport(Importer{}, text.String())
	if want := fmt.Sprintf(`line %d: "k17" comes twice; see line 19`, rows+2); fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
	s.expectKeys(0)
}
