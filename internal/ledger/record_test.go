package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRecordsReplayToTheLastValueOfEachCell(t *testing.T) {
	random, recent := rand.New(rand.NewPCG(1, 0)), new(recentChanges)
	want, replayed := map[string]string{}, map[string]string{}
	for position := Position(1); position < 200; position++ {
		b := newBatch(position, nil, recent)
		for range random.IntN(100) {
			number := random.Uint64N(12)
			// Some cells share a whole hash, and others only their place among the recent changes.
			name, hash := fmt.Sprint("K", number), number%3+number%2<<32
			value := strings.Repeat(fmt.Sprint(random.IntN(10)), random.IntN(3))
			if old := want[name]; len(old) == 2 && len(value) == 1 {
				b.addPatch(hash, []byte(name), 1, []byte(value))
				want[name] = old[:1] + value
			} else {
				b.add(hash, []byte(name), []byte(value))
				want[name] = value
			}
		}
		for c := range RecordChanges(b.record) {
			replayed[string(c.Name)] = replayed[string(c.Name)][:c.Offset] + string(c.Value)
		}
		if !maps.Equal(replayed, want) {
			t.Fatalf("record %d replays to %v, want %v", position, replayed, want)
		}
	}
}

func TestHotCellsTakeOneChangeEach(t *testing.T) {
	b := newBatch(1, nil, new(recentChanges))
	for i := range uint64(1000) {
		b.add(i%2, fmt.Append(nil, "K", i%2), fmt.Appendf(nil, "%03d", i))
	}
	var got []string
	for c := range RecordChanges(b.record) {
		got = append(got, fmt.Sprintf("%s=%s", c.Name, c.Value))
	}
	if want := "K0=998 K1=999"; strings.Join(got, " ") != want {
		t.Errorf("the record holds %v, want %s", got, want)
	}
}
