package transfer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

// A workload draws requests of every sort, on few enough keys that they meet.
type workload struct {
	*rand.Rand
	clock *clock
}

var prefixes = []string{"page:", "exact:", "stock:", "\xff\n"}

func (w workload) name(stem string, choices int) []byte {
	return fmt.Append(nil, stem, w.IntN(choices))
}

func (w workload) number(code op.Code, prefix string) op.Op {
	if w.IntN(2) == 0 {
		return op.Op{Code: code, Kind: op.Hash, Key: w.name(prefix+"h", 2), Field: []byte(strings.Repeat("f\xfe", w.IntN(4)*w.IntN(15)))}
	}
	return op.Op{Code: code, Kind: op.Counter, Key: w.name(prefix, 5)}
}

func (w workload) write() []op.Op {
	prefix := prefixes[w.IntN(len(prefixes))]
	o, past := w.number(op.Add, prefix), w.clock.now().Add(-time.Duration(w.IntN(8*24))*time.Hour).UnixMilli()
	group := func(head op.Op, code op.Code) []op.Op {
		ops := []op.Op{head}
		for range head.Amount {
			change := w.number(code, "stock:")
			change.Flags, change.Amount = op.Joined, []int64{-2, -1, 3}[w.IntN(3)]
			ops = append(ops, change)
		}
		return ops
	}
	switch dice := w.IntN(100); {
	case dice < 15:
		o.Amount, o.At = w.Int64N(30)-8, past
	case dice < 45:
		o.Code, o.Visitor, o.At = op.View, w.name("u", 40), past*w.Int64N(2)
	case dice < 60:
		o = op.Op{Code: op.Insert, Kind: op.MemberSet, Key: w.name(prefix+"s", 2), Field: w.name("\xfd", 60)}
	case dice < 64:
		o = op.Op{Code: op.Delete, Kind: op.MemberSet, Key: w.name(prefix+"s", 2), Field: w.name("\xfd", 60)}
	case dice < 72:
		o = op.Op{Code: []op.Code{op.Insert, op.Merge}[dice/71], Kind: op.Sketch, Key: w.name(prefix+"p", 2), Field: w.name("m", 999)}
	case dice < 77:
		o.Code, o.Amount = op.Baseline, w.Int64N(500)
	case dice < 80:
		o.Code, o.Amount = op.Set, w.Int64N(50)
	case dice < 81:
		o.Code = op.Delete
	case dice < 82:
		o = op.Op{Code: op.Expire, Key: o.Key, Flags: op.ExpiresIn, Expiry: w.Int64N(20 * config.Day.Milliseconds())}
	case dice < 84:
		o = op.Op{Code: op.AddWithin, Kind: op.Counter, Key: o.Key, Amount: 9, Flags: op.Saturate}
	case dice < 92:
		return group(op.Op{Code: op.Hold, ID: w.name("order", 200), Amount: 1 + w.Int64N(3), Expiry: 1 + w.Int64N(3*config.Day.Milliseconds())}, op.Reserve)
	case dice < 97:
		return []op.Op{{Code: []op.Code{op.Confirm, op.Cancel}[dice%2], ID: w.name("order", 200)}}
	default:
		return group(op.Op{Code: op.Atomic, ID: w.name("batch", 99), Amount: 2}, op.Add)
	}
	if w.IntN(5) == 0 {
		o.ID = w.name("request", 50)
	}
	return []op.Op{o}
}

func (w workload) read() []op.Op {
	prefix, today := prefixes[w.IntN(len(prefixes))], config.DateOf(w.clock.now())
	o := w.number([]op.Code{op.Get, op.Inspect, op.Visitors, op.History, op.Top}[w.IntN(5)], prefix)
	if o.Amount = w.Int64N(2); w.IntN(4) > 0 {
		o.From = today - config.Date(w.IntN(5))
	}
	if o.Code == op.Top {
		o.Key, o.Amount = []byte("page:"), 100
	}
	return []op.Op{o, {Code: op.Count, Key: w.name(prefix+"p", 2)}, {Code: op.GetHold, ID: w.name("order", 200)}, {Code: op.KeyCount}}
}

func (s *site) work(seed uint64, requests int) (sent [][]op.Op) {
	w := workload{rand.New(rand.NewPCG(seed, 0)), s.clock}
	for range requests {
		ops := w.write()
		sent = append(sent, op.Clone(ops))
		s.Do(s.t.Context(), ops)
		s.clock.pass(time.Duration(w.IntN(120)) * time.Second)
	}
	return sent
}

func (s *site) expectFacts(export string) {
	s.t.Helper()
	// The first line differs from one export to the next, and with it the checksum.
	facts := func(export string) []string {
		return strings.Split(export[:strings.LastIndex(export, "crc32c")], "\n")[1:]
	}
	want, got := facts(export), facts(s.export())
	for i := range min(len(want), len(got)) {
		if got[i] != want[i] {
			s.t.Fatalf("line %d:\n got %s\nwant %s", i+2, got[i], want[i])
		}
	}
}

func TestAnExportCarriesEverything(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &clock{}
			from, to := newSite(t, c), newSite(t, c)
			sent := from.work(seed, 4000)
			export := from.export()
			for _, name := range types {
				if name != "" && !strings.Contains(export, `"type":"`+name+`"`) {
					t.Errorf("the workload left no %s", name)
				}
			}
			to.mustImport(export)
			to.expectFacts(export)
			if again := to.mustImport(export); again.Changed+again.Lower+again.Own > 0 {
				t.Errorf("the second import: %+v", again)
			}
			to.expectFacts(export)

			// From here on, no request can tell the two apart: not a retry, nor a hold's end.
			w := workload{rand.New(rand.NewPCG(seed, 1)), c}
			for i := range 3000 {
				ours := slices.Concat(w.read(), [][]op.Op{sent[len(sent)-1-i/2], w.write()}[i%2])
				ours = slices.DeleteFunc(ours, func(o op.Op) bool { return o.Code == op.KeyCount || o.Code == op.Baseline })
				theirs := op.Clone(ours)
				from.Do(t.Context(), ours)
				to.Do(t.Context(), theirs)
				for j := range ours {
					if a, b := ours[j].Result, theirs[j].Result; !reflect.DeepEqual(a, b) && fmt.Sprint(a.Err, a.Listing, a.Value) != fmt.Sprint(b.Err, b.Listing, b.Value) {
						t.Fatalf("%+v\ngave %+v %v\n and %+v %v", ours[j], a, a.Listing, b, b.Listing)
					}
				}
				c.pass(time.Duration(w.IntN(200)) * time.Second)
			}
		})
	}
}

func TestLargeKeysComeInPieces(t *testing.T) {
	c := &clock{}
	from, to := newSite(t, c), newSite(t, c)
	const size = 9000
	for i := range size {
		name := fmt.Append(nil, "n", i)
		from.must(
			op.Op{Code: op.Insert, Kind: op.MemberSet, Key: []byte("page:set"), Field: name},
			op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte("sketch"), Field: name},
			op.Op{Code: op.View, Kind: op.Hash, Key: []byte("page:wide"), Field: name[:min(len(name), 4)], Visitor: name},
			op.Op{Code: op.View, Kind: op.Hash, Key: []byte("exact:deep"), Field: name[:i%2], Visitor: name},
			op.Op{Code: op.View, Kind: op.Counter, Key: []byte("page:deep"), Visitor: name},
			add(string(name), 1))
	}
	export := from.export()
	for _, name := range []string{"member", "visit"} {
		if got := strings.Count(export, `"type":"`+name+`"`); got != size {
			t.Errorf("%d lines of the type %s, want %d", got, name, size)
		}
	}
	if got := strings.Count(export, `"type":"view"`); got != 2*size {
		t.Errorf("%d views, want %d", got, 2*size)
	}
	if summary := to.mustImport(export); summary.Changed < summary.Rows-1002 { // a subject's day may add nothing to all time
		t.Errorf("facts were repeated: %+v", summary)
	}
	to.expectFacts(export)
	to.expect("page:wide", 1000)
	to.expectKeys(size + 5)
}

func TestAnExportGoesUnderLiveCounts(t *testing.T) {
	c := &clock{}
	from, to := newSite(t, c), newSite(t, c)
	from.mustImport("key,value\npage:1,1000")
	from.must(add("page:1", 7))
	to.must(add("page:1", 20))
	to.mustImport(from.export())
	to.expect("page:1", 1027)
	to.mustImport("key,value\npage:1,1000")
	from.must(add("page:1", 3))
	to.mustImport(from.export())
	to.expect("page:1", 1030)
	if points := to.must(op.Op{Code: op.History, Key: []byte("page:1"), From: config.DateOf(c.now())}).Listing.Points; points[0].Value != 30 {
		t.Errorf("today has %d, want 30", points[0].Value)
	}
}

func TestAServerTakesBackOnlyWhatItHasLost(t *testing.T) {
	c := &clock{}
	first, second := newSite(t, c), newSite(t, c)
	first.must(add("page:kept", 5), add("page:lost", 6))
	own := first.export()
	second.mustImport(own)
	first.must(op.Op{Code: op.Delete, Key: []byte("page:lost")})
	for _, export := range []string{own, second.export(), own} {
		if summary := first.mustImport(export); summary.Own == 0 {
			t.Errorf("nothing was left out: %+v", summary)
		}
		first.expect("page:kept", 5)
		first.expect("page:lost", 6)
	}
	first.expectFacts(own)
}

type nodeFunc func(ctx context.Context, ops []op.Op)

func (f nodeFunc) Do(ctx context.Context, ops []op.Op) { f(ctx, ops) }

func TestAHoldThatExpiresDuringAnExportGivesBackOnce(t *testing.T) {
	for _, expiresBefore := range []op.Code{op.DumpKeys, op.DumpMemories} {
		c := &clock{}
		from, to := newSite(t, c), newSite(t, c)
		from.must(add("stock:1", 10))
		for id, ttl := range map[string]time.Duration{"short": time.Minute, "long": time.Hour} {
			from.must(op.Op{Code: op.Hold, ID: []byte(id), Amount: 1, Expiry: ttl.Milliseconds()},
				op.Op{Code: op.Reserve, Kind: op.Counter, Flags: op.Joined, Key: []byte("stock:1"), Amount: -3})
		}
		to.mustImport(from.exportThrough(nodeFunc(func(ctx context.Context, ops []op.Op) {
			if ops[0].Code == expiresBefore {
				c.pass(2 * time.Minute)
			}
			from.Do(ctx, ops)
		}), "stock:"))
		to.expect("stock:1", 7)
		c.pass(time.Hour)
		to.expect("stock:1", 10)
	}
}

func TestADamagedExportImportsNothing(t *testing.T) {
	c := &clock{}
	from, to := newSite(t, c), newSite(t, c)
	from.must(add("a", 41), add("page:1", 2))
	export := from.export()
	for text, want := range map[string]string{
		strings.Split(export, `{"type":"end"`)[0]:                            "cut short after",
		export[:len(export)-9]:                                               "cut short within",
		strings.Replace(export, `"value":41`, `"value":42`, 1):               "edited or damaged",
		strings.Replace(export, `"reckon_export":1`, `"reckon_export":2`, 1): "has format version 2",
		strings.Replace(export, `"counter"`, `"sketch"`, 1):                  "line 2: a key of the kind sketch cannot hold",
		export + export: "more after",
	} {
		if _, err := to.tryImport(Importer{}, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	to.expectKeys(0)

	ruleless := siteWith(t, c, "")
	if summary, _ := ruleless.tryImport(Importer{}, export); !strings.Contains(fmt.Sprint(summary.Problems), "history = true") {
		t.Errorf("history would be lost in silence: %+v", summary)
	}
	ruleless.expectKeys(0)
}

func FuzzFile(f *testing.F) {
	s := newSite(f, &clock{})
	s.work(1, 300)
	lines := strings.SplitAfter(s.export(), "\n")
	for i := 1; i < len(lines); i += 7 {
		f.Add(lines[0] + lines[i])
	}
	f.Add("Title\nkey;field;value\na;\"b\";1 000\n")
	f.Fuzz(func(t *testing.T, text string) {
		// The server must take whatever the command has let through.
		importer := Importer{DryRun: true, Send: func(ctx context.Context, batch []byte) (Tally, error) {
			tally, err := s.send(ctx, batch)
			if err != nil {
				t.Error(err)
			}
			return tally, err
		}}
		_, _ = importer.Run(t.Context(), File(strings.NewReader(text)))
	})
}

// FuzzApply holds that whatever a server has taken, it can count on and export.
func FuzzApply(f *testing.F) {
	c := &clock{}
	source := newSite(f, c)
	sent, seen := source.work(1, 600), map[[2]byte]int{}
	collector := Importer{DryRun: true, Send: func(_ context.Context, batch []byte) (Tally, error) {
		_, rows, _ := strings.Cut(string(batch), "\n")
		for rest := []byte(rows); len(rest) > 0; {
			row, after, _ := nextRow(rest)
			if sort := [2]byte{row.Fact[0], byte(row.Kind)}; seen[sort] < 3 {
				seen[sort]++
				f.Add(rest[:len(rest)-len(after)])
			}
			rest = after
		}
		return Tally{}, nil
	}}
	_, err := collector.Run(f.Context(), File(strings.NewReader(source.export())))
	check(f, err)
	s := newSite(f, c)
	f.Fuzz(func(t *testing.T, rows []byte) {
		if _, err := Apply(t.Context(), s, append([]byte("{\"version\":1}\n"), rows...)); err != nil {
			return
		}
		row, _, _ := nextRow(rows)
		for _, ops := range sent {
			if string(ops[0].ID) == string(row.Name) || string(ops[0].Key) == string(row.Key) {
				s.Do(t.Context(), op.Clone(ops))
			}
		}
		ops := []op.Op{{Code: op.Cancel, ID: row.Name}, {Code: op.Count, Key: row.Key}, {Code: op.Visitors, Key: row.Key}, {Code: op.Dump, Key: row.Key}}
		if s.Do(t.Context(), ops); ops[3].Err != nil {
			return
		}
		piece := count.Piece(ops[3].Listing.Bytes)
		for fact := range piece.Facts() {
			load := op.Op{Code: op.Load, Kind: piece.Head().Kind, Key: row.Key, Field: fact.Name, Visitor: fact.Append(nil)}
			if err := checkOp(&load); err != nil {
				t.Errorf("%+v would not import: %v", fact, err)
			}
		}
	})
}
