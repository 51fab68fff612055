package wire

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
)

var (
	fullOp = op.Op{
		Code: op.Set, Kind: op.Hash, Flags: op.Joined | op.HasMin, Key: []byte("k"), Field: []byte("f"), ID: []byte("i"), Visitor: []byte("v"),
		Amount: -1, Min: 2, Max: 3, Expected: 4, Expiry: 5, At: 6, From: 7, To: 8,
	}
	breach  = (&op.Breach{Key: "k", Field: "f", IsField: true, IsMax: true, Bound: 1, Value: 2, Wanted: 3, Reserved: 4}).Refusal()
	results = []op.Result{
		{Value: -1, Prior: 2, Found: true, HasMember: true, Holds: op.Sketch, State: op.Expired},
		{Err: op.AbortedBy(breach)},
		{Err: &op.Error{Reason: op.WrongKind, Detail: "d", OutcomeUnknown: true, Holds: op.Hash, State: op.Held}},
		{Changed: true, Estimated: true, Listing: &op.Listing{
			Entries: []op.Entry{{Name: []byte("n"), Value: 1, Holds: op.Counter}},
			Points:  []op.Point{{Start: time.UnixMilli(1000).UTC(), Value: 2}},
			Holds:   []op.HoldRecord{{ID: []byte("h"), State: op.Cancelled, Position: []byte("p"), Changes: []op.Change{{Kind: op.Hash, Key: []byte("k"), Field: []byte("f"), Delta: 3}}}},
			Next:    []byte{}, Bytes: []byte("b"),
		}},
	}
	someCells = Cells{
		Position: 9,
		Query:    cell.Query{Names: [][]byte{[]byte("a")}, Spans: []cell.Span{{From: []byte("b"), To: []byte("c"), Limit: 1}}},
		Answer:   cell.Answer{Values: [][]byte{[]byte("1")}, Pages: []cell.Page{{Cells: []cell.Cell{{Name: []byte("b"), Value: []byte("2")}}}}},
	}
	someID   = BatchID{WriterID{1}, 2}
	someRead = Read{Floor: 1, Now: 2, Marks: []WriterID{{3}}, Decisions: []BatchID{someID}, Probes: AppendProbe(nil, &fullOp, someID, true)}
)

func same(t *testing.T, got, want any, err error) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestEverythingComesBackAsItWasSent(t *testing.T) {
	for _, want := range results {
		got, _, err := NextResult(AppendResult(nil, &want), time.UTC)
		same(t, got, want, err)
	}
	_, ops, err := DecodeRun(AppendOp(AppendRun(nil, someID), &fullOp), nil)
	same(t, ops, []op.Op{fullOp}, err)
	cells, err := DecodeCells(someCells.Append(nil))
	same(t, cells, someCells, err)
	read, err := DecodeRead(someRead.Append(nil))
	same(t, read, someRead, err)
	want := Batch{Writer: WriterID{1}, Sequence: 2, Created: 3, Lasting: true, Entries: AppendEntry(nil, &fullOp, true)}
	batch, err := DecodeBatch(want.Encode())
	same(t, batch, want, err)
}

func TestSummedEntriesAddUpAndKeepTheirMinutes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type bucket struct {
			field  string
			minute int64
		}
		var entries []byte
		left, last := map[bucket]int64{}, -1
		for range 40 {
			o := op.Op{Code: op.Add, Kind: op.Hash, Key: []byte("k"), Field: []byte(rapid.SampledFrom([]string{"a", "a", "a", "b"}).Draw(t, "field"))}
			o.Amount, o.At = rapid.Int64Range(-100, 1<<50).Draw(t, "amount"), rapid.Int64Range(59_000, 60_100).Draw(t, "at")
			left[bucket{string(o.Field), o.At / 60_000}] += o.Amount
			if last < 0 || !Sum(entries[last:], &o) {
				last, entries = len(entries), AppendEntry(entries, &o, false)
			}
		}
		for len(entries) > 0 {
			var o op.Op
			var err error
			if _, entries, err = NextEntry(entries, &o); err != nil {
				t.Fatal(err)
			}
			left[bucket{string(o.Field), o.At / 60_000}] -= o.Amount
		}
		for b, amount := range left {
			if amount != 0 {
				t.Fatalf("%v is out by %d", b, amount)
			}
		}
	})
}

// roundTrip holds that what a decoder accepts survives another trip.
func roundTrip[T any](t *testing.T, data []byte, decode func([]byte) (T, error), encode func(*T) []byte) {
	if first, err := decode(data); err == nil {
		again, err := decode(encode(&first))
		same(t, again, first, err)
	}
}

// FuzzDecode gives the same bytes to every decoder.
func FuzzDecode(f *testing.F) {
	record := (&Batch{Sequence: 1, Entries: AppendEntry(nil, &fullOp, true)}).Encode()
	for _, seed := range [][]byte{
		record, record[:len(record)-format.SealBytes], AppendOp(AppendRun(nil, someID), &fullOp), AppendEntry(nil, &fullOp, false),
		someCells.Append(nil), someRead.Append(nil), someRead.Probes, Head{"i", "e", "r", 1}.Append(nil), []byte(EdgeReport{Name: "n"}.Encode()),
	} {
		f.Add(seed)
	}
	for i := range results {
		f.Add(AppendResult(nil, &results[i]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		roundTrip(t, data, DecodeBatch, (*Batch).Encode)
		roundTrip(t, format.Batch.Sealed(nil, data), DecodeBatch, (*Batch).Encode)
		roundTrip(t, data, DecodeCells, func(c *Cells) []byte { return c.Append(nil) })
		roundTrip(t, data, DecodeRead, func(r *Read) []byte { return r.Append(nil) })
		roundTrip(t, data, func(data []byte) (Head, error) {
			head, _, err := DecodeHead(data)
			return head, err
		}, func(h *Head) []byte { return h.Append(nil) })
		roundTrip(t, data, func(data []byte) (op.Result, error) {
			result, _, err := NextResult(data, time.UTC)
			return result, err
		}, func(r *op.Result) []byte { return AppendResult(nil, r) })
		roundTrip(t, data, func(data []byte) (Unapplied, error) {
			u := UnappliedIn(data)
			u.Entry = append([]byte{}, u.Entry...)
			return u, nil
		}, func(u *Unapplied) []byte { return u.Keep(0, 0).Visitor })
		if report, ok := DecodeEdgeReport(string(data)); ok {
			again, _ := DecodeEdgeReport(report.Encode())
			same(t, again, report, nil)
		}
		for _, deletion := range (&Batch{Entries: data}).Cleared() {
			if !bytes.HasPrefix(deletion.ID, UnappliedPrefix()) {
				t.Errorf("a tick deletes the note %q", deletion.ID)
			}
		}
		checkOps(t, data)
	})
}

// checkOps compares encodings, since an op's local flags do not travel.
func checkOps(t *testing.T, data []byte) {
	var entry op.Op
	_, ops, _ := DecodeRun(data, nil)
	if _, _, err := NextEntry(data, &entry); err == nil {
		ops = append(ops, entry)
	}
	probes, _ := DecodeProbes(data)
	for _, p := range probes {
		ops = append(ops, p.Op)
	}
	for i := range ops {
		run := AppendOp(AppendRun(nil, someID), &ops[i])
		_, again, err := DecodeRun(run, nil)
		if err != nil || len(again) != 1 || !bytes.Equal(AppendOp(AppendRun(nil, someID), &again[0]), run) {
			t.Errorf("%+v came back as %+v, %v", ops[i], again, err)
		}
	}
}
