package formats

import (
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// These are numbered by their order in the source, so a new one goes at the end of its group.
func TestStoredNumbers(t *testing.T) {
	for want, got := range map[string]any{
		"[0 1 2 3 4]": []op.Kind{op.Any, op.Counter, op.Hash, op.MemberSet, op.Sketch},
		"[1 2 3 4]":   []op.HoldState{op.Held, op.Confirmed, op.Cancelled, op.Expired},
		"[0 1]":       []int{op.StepDay, op.StepHour},
		"[1 2 3 4 5 6 7 8 9 10 11 28 29 30 32 33 34 35]": []op.Code{
			op.Add, op.AddWithin, op.Set, op.Delete, op.Expire, op.Insert, op.View, op.Merge, op.Reserve, op.Baseline, op.Load,
			op.Repost, op.Delivered, op.Cover, op.Atomic, op.Hold, op.Confirm, op.Cancel,
		},
		"[64 65 66 67 68 69 70 71 72 73 74 75 96 97 98 99 100]": []op.Code{
			op.Get, op.Count, op.Size, op.List, op.Page, op.Inspect, op.Mergeable, op.Gather, op.Union, op.Registers, op.Visitors, op.History,
			op.Scan, op.KeyCount, op.Top, op.GetHold, op.OpenHolds,
		},
		"[1 2 3 4 5 6 7 8 9 10 11 12]": []count.FactSort{
			count.NumberFact, count.MemberFact, count.SketchFact, count.DayFact, count.HourFact, count.VisitorSketchFact,
			count.VisitFact, count.VisitorFact, count.ViewFact, count.RequestFact, count.RefusedHoldFact, count.HoldFact,
		},
	} {
		if fmt.Sprintf("%d", got) != want {
			t.Errorf("%T is numbered %d, and was %s; %s", got, got, want, changedFormat)
		}
	}
	for bit, flag := range []op.Flags{
		op.Joined, op.HasMin, op.HasMax, op.Saturate, op.IfAbsent, op.IfPresent, op.IfEqual, op.IfNotEqual,
		op.ExpiresIn, op.ExpiresAt, op.KeepExpiry, op.Persist, op.IfNoExpiry, op.IfExpiry, op.IfLater, op.IfSooner,
		op.Accepted, op.WithMember, op.Lenient, op.Digested, op.Blind, op.Aged, op.Slotted, op.Lower,
	} {
		if flag != 1<<bit {
			t.Errorf("the flag in bit %d is now %#x; %s", bit, flag, changedFormat)
		}
	}
}

func TestKeysStayInTheirPartitions(t *testing.T) {
	var got []int
	for _, key := range []string{"plain", "exact:a", "exact:b", "exact:c", "coupon:a", "coupon:b"} {
		got = append(got, wire.PartitionOf([]byte(key), rules().Rule([]byte(key)), 1000))
	}
	seed := count.Seed(3)
	if got, want := fmt.Sprintf("%d %s %x", got, seed.Name, seed.Value), "[-1 28 25 587 252 252] Mincarnation 82808080808006"; got != want {
		t.Errorf("the partitions, and a space's first cell, are %s and were %s; %s", got, want, changedFormat)
	}
}

func TestRelayCalls(t *testing.T) {
	id, text := wire.BatchID{Writer: wire.WriterID{1}, Sequence: 2}, func(s string) []byte { return []byte(s) }
	o := &op.Op{
		Code: op.Set, Kind: op.Hash, Flags: op.HasMin, Key: text("k"), Field: text("f"), ID: text("i"), Visitor: text("v"),
		Amount: -1, Min: 2, Max: 3, Expected: 4, Expiry: 5, At: 6, From: 7, To: 8,
	}
	read := wire.Read{Floor: 1, Now: 2, Marks: []wire.WriterID{{3}}, Decisions: []wire.BatchID{id}, Probes: wire.AppendProbe(nil, o, id, true)}
	cells := wire.Cells{
		Position: 9,
		Query:    cell.Query{Names: [][]byte{text("a")}, Spans: []cell.Span{{From: text("b"), To: text("c"), Limit: 1}}},
		Answer:   cell.Answer{Values: [][]byte{{1}}, Pages: []cell.Page{{Cells: []cell.Cell{{Name: text("b"), Value: []byte{2}}}, Next: text("n")}}},
	}
	result := op.Result{Value: -1, Prior: 2, Found: true, Estimated: true, Holds: op.Sketch, State: op.Expired, Listing: &op.Listing{
		Entries: []op.Entry{{Name: text("n"), Value: 1, Holds: op.Counter}}, Points: []op.Point{{Start: time.UnixMilli(3), Value: 2}}, Bytes: text("b"),
		Holds: []op.HoldRecord{{ID: text("h"), State: op.Held, ExpiresAt: time.UnixMilli(4), Changes: []op.Change{{Kind: op.Hash, Key: text("k"), Delta: 3}}}},
	}}
	refusal := op.Result{Err: &op.Error{Reason: op.OutOfBounds, Detail: "d", Breach: &op.Breach{Key: "k", IsMax: true, Bound: 1, Value: 2, Wanted: 3, Reserved: 4}}}
	for _, c := range []struct {
		name string
		got  []byte
		want string
	}{
		{"head", wire.Head{Instance: "i", Epoch: "e", RulesVersion: "r", Partition: 3}.Append(nil), "0101690165017206"},
		{"run", wire.AppendOp(wire.AppendRun(nil, id), o), "01000000000000000000000000000000040302ff0702016b016601690176010c0a0804060e10"},
		{"read", read.Append(nil), "020401030000000000000000000000000000000101000000000000000000000000000000" +
			"040302ff8702016b016601690176010c0a0804060e100401000000000000000000000000000000"},
		{"cells", cells.Append(nil), "120101610101010162016302010162010201016e"},
		{"result", wire.AppendResult(nil, &result), "690104040401016e02010106040101680108000102016b0006000162"},
		{"refusal", wire.AppendResult(nil, &refusal), "040200000d6f75745f6f665f626f756e6473016402016b0002040608"},
	} {
		if got := hex.EncodeToString(c.got); got != c.want {
			t.Errorf("a %s is %s, and was %s; %s", c.name, got, c.want, changedFormat)
		}
	}
}
