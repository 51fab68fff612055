package receive

import (
	"bytes"
	"testing"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

func TestWhatIsAppliedAndWhatIsSetAside(t *testing.T) {
	var entries []byte
	for _, key := range []string{"a", "b", "c"} {
		entries = wire.AppendEntry(entries, &op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: 1}, false)
	}
	late := wire.MaxBatchAge.Milliseconds() + 1
	for name, c := range map[string]struct {
		mark, time int64
		lasting    bool
		moved      string
		applied    string
		aside      int
	}{
		"the next batch":     {mark: 1, applied: "abc"},
		"a repeat":           {mark: 2},
		"an old batch":       {time: late, aside: 1},
		"an edge's old one":  {time: late, lasting: true, applied: "abc"},
		"a key that is gone": {moved: "b", applied: "ac", aside: 1},
	} {
		applied := ""
		run := func(ops []op.Op) {
			for i := range ops {
				applied += string(ops[i].Key)
				ops[i].Listing = &op.Listing{Bytes: wire.Mark(wire.WriterID{}, c.mark).Visitor}
			}
		}
		r := Receiver{Config: config.Default(), Keeps: func(o *op.Op) bool { return string(o.Key) != c.moved }}
		notes, err := r.Apply(run, &wire.Batch{Sequence: 2, Lasting: c.lasting, Entries: entries}, Record{Time: c.time})
		if err != nil || applied != c.applied || len(notes) != 1+c.aside {
			t.Fatalf("%s: applied %q, with %d notes: %v", name, applied, len(notes), err)
		}
		if mark := notes[0]; wire.MarkIn(mark.Visitor) != 2 || (mark.Expiry > 100*late) != c.lasting {
			t.Errorf("%s: the mark is %d, for %d ms", name, wire.MarkIn(mark.Visitor), mark.Expiry)
		}
		if c.aside > 0 && !bytes.HasPrefix(notes[1].ID, wire.UnappliedPrefix()) {
			t.Errorf("%s: nothing was set aside", name)
		}
	}
}
