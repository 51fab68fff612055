package centre_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/centre"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/internal/wire"
)

// disk is memory that can lose power, and is never full.
type disk struct{ *vfs.MemFS }

func (disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: 1 << 40, TotalBytes: 1 << 40}, nil
}

var everything = (*access.Gate)(nil).OrOpen().Open()

type server struct {
	*centre.Centre
	tb   testing.TB
	node *node.Node
	head wire.Head
}

func start(tb testing.TB, fs *vfs.MemFS) *server {
	rules, err := config.Parse("rules", []byte("[[rule]]\nprefix = 'views:'\nclass = 'buffered'"))
	if err != nil {
		tb.Fatal(err)
	}
	n, err := standalone.Open(standalone.Options{Dir: "data", Config: rules, FS: disk{fs}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { n.Close() })
	s := &server{Centre: centre.Of(n), tb: tb, node: n}
	greeting, refusal := s.Greeting(tb.Context(), everything)
	if refusal != nil {
		tb.Fatal(refusal)
	}
	s.head = wire.Head{Instance: greeting.Instance, RulesVersion: greeting.RulesVersion}
	return s
}

func (s *server) call(call centre.Call, body []byte) ([]byte, *op.Error) {
	return call(s.Centre, s.tb.Context(), everything, append(s.head.Append(nil), body...), nil)
}

func runOf(sequence int64, ops ...op.Op) []byte {
	body := wire.AppendRun(nil, wire.BatchID{Writer: wire.WriterID{1}, Sequence: sequence})
	for i := range ops {
		body = wire.AppendOp(body, &ops[i])
	}
	return body
}

func batchOf(ops ...op.Op) []byte {
	batch := wire.Batch{Writer: wire.WriterID{1}, Sequence: 1, Created: time.Now().UnixMilli()}
	for i := range ops {
		batch.Entries = wire.AppendEntry(batch.Entries, &ops[i], false)
	}
	return batch.Encode()
}

func readOf(o op.Op) []byte {
	return (&wire.Read{Now: time.Now().UnixMilli(), Probes: wire.AppendProbe(nil, &o, wire.BatchID{}, false)}).Append(nil)
}

func (s *server) run(sequence int64, ops ...op.Op) op.Result {
	reply, refusal := s.call((*centre.Centre).Run, runOf(sequence, ops...))
	result, _, err := wire.NextResult(reply, time.UTC)
	if refusal != nil || err != nil {
		s.tb.Fatal(refusal, err)
	}
	return result
}

func (s *server) value(key string) int64 {
	ops := []op.Op{{Code: op.Get, Kind: op.Counter, Key: []byte(key)}}
	s.node.Do(s.tb.Context(), ops)
	return ops[0].Value
}

func add(key string, delta int64) op.Op {
	return op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}
}

func TestASlotAnswersARepeatAndRefusesWhatItsWriterHasGivenUp(t *testing.T) {
	s := start(t, vfs.NewMem())
	take := add("a", -3)
	take.Flags = op.HasMin
	for i, step := range []struct {
		sequence int64
		op       op.Op
		value    int64
		reason   op.Reason
	}{
		{1, add("a", 1), 1, ""},
		{1, add("a", 1), 1, ""},
		{3, add("a", 1), 2, ""},
		{2, add("a", 1), 0, op.IDReused},
		{4, take, 0, op.OutOfBounds},
		{4, take, 0, op.OutOfBounds},
		{5, add("a", 1), 3, ""},
	} {
		got := s.run(step.sequence, step.op)
		if got.Value != step.value || (got.Err == nil) != (step.reason == "") || got.Err != nil && got.Err.Reason != step.reason {
			t.Errorf("step %d gave %d, %v", i, got.Value, got.Err)
		}
	}
}

func TestAnAcknowledgedBatchSurvivesAPowerLossWithItsMark(t *testing.T) {
	fs := vfs.NewCrashableMem()
	s := start(t, fs)
	// The refused op in the middle takes nothing else with it.
	future := add("b", 1)
	future.At = time.Now().AddDate(1, 0, 0).UnixMilli()
	batch := batchOf(add("a", 1), future, add("a", 2))
	for range 2 {
		if _, refusal := s.call((*centre.Centre).Send, batch); refusal != nil {
			t.Fatal(refusal)
		}
		fs = fs.CrashClone(vfs.CrashCloneCfg{})
		after := start(t, fs)
		if after.head != s.head || after.value("a") != 3 {
			t.Fatalf("after the crash the server is %v, with %d", after.head, after.value("a"))
		}
		s = after
	}
}

func TestARunOnABufferedKeySurvivesAPowerLossWithItsSlot(t *testing.T) {
	fs := vfs.NewCrashableMem()
	start(t, fs).run(1, add("views:1", 3))
	after := start(t, fs.CrashClone(vfs.CrashCloneCfg{}))
	if kept, repeat := after.value("views:1"), after.run(1, add("views:1", 3)); kept != 3 || repeat.Value != 3 {
		t.Errorf("after the crash the count is %d, and a repeat gives %d, %v", kept, repeat.Value, repeat.Err)
	}
}

var unfit = map[string][]op.Op{
	"a note":             {{Code: op.Note, ID: []byte("m")}},
	"a read of a note":   {{Code: op.ReadNote, ID: []byte("m")}},
	"an add to a set":    {{Code: op.Add, Kind: op.MemberSet, Key: []byte("a"), Amount: 1}},
	"a short slot":       {{Code: op.Add, Kind: op.Counter, Flags: op.Slotted, Key: []byte("a"), ID: []byte("x")}},
	"a short digest":     {{Code: op.View, Kind: op.Counter, Flags: op.Digested, Key: []byte("a"), Visitor: []byte("x")}},
	"a broken sketch":    {{Code: op.Merge, Kind: op.Sketch, Key: []byte("a"), Visitor: []byte{3, 1}}},
	"a head of too many": {{Code: op.Atomic, Amount: 2}, add("a", 1)},
	"a lone gather":      {{Code: op.Gather, Kind: op.Sketch, Key: []byte("a")}},
}

func TestOpsThatNoFrontCouldBuildAreRefused(t *testing.T) {
	s := start(t, vfs.NewMem())
	for name, ops := range unfit {
		_, run := s.call((*centre.Centre).Run, runOf(1, ops...))
		_, send := s.call((*centre.Centre).Send, batchOf(append([]op.Op{add("a", 1)}, ops...)...))
		_, read := s.call((*centre.Centre).Read, readOf(ops[0]))
		for _, refusal := range []*op.Error{run, send, read} {
			if refusal == nil || refusal.Reason != op.Invalid {
				t.Errorf("%s: the calls gave %v, %v and %v", name, run, send, read)
			}
		}
	}
	if _, refusal := s.call((*centre.Centre).Send, batchOf(add(string(make([]byte, 513)), 1))); refusal == nil || refusal.Reason != op.TooLarge {
		t.Errorf("a long key gave %v", refusal)
	}
	if s.value("a") != 0 {
		t.Error("a refused call was applied in part")
	}
}

// FuzzCalls looks for a call that gets past the checks and makes the apply step panic.
func FuzzCalls(f *testing.F) {
	unsealed := func(record []byte) []byte { return record[:len(record)-format.SealBytes] }
	for _, ops := range unfit {
		f.Add(runOf(1, ops...))
		f.Add(unsealed(batchOf(ops...)))
		f.Add(readOf(ops[0]))
	}
	f.Add(runOf(1, op.Op{Code: op.Hold, ID: []byte("h"), Amount: 1, Expiry: 9}, op.Op{Code: op.Reserve, Kind: op.Counter, Flags: op.Joined, Key: []byte("a"), Amount: 1}))
	f.Add(unsealed(batchOf(add("a", 1), op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte("s"), Field: []byte("x")})))
	s := start(f, vfs.NewMem())
	f.Fuzz(func(t *testing.T, body []byte) {
		bodies := [][]byte{body, format.Batch.Sealed(nil, body), body}
		for i, call := range []centre.Call{(*centre.Centre).Run, (*centre.Centre).Send, (*centre.Centre).Read} {
			if _, refusal := call(s.Centre, t.Context(), everything, append(s.head.Append(nil), bodies[i]...), nil); refusal != nil && refusal.Reason == op.Unavailable {
				t.Errorf("the server has stopped serving: %v", refusal)
			}
		}
	})
}
