package cell

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSortOrdersNamesAndKeepsTheLastOfEach(t *testing.T) {
	for _, count := range []int{0, 1, 50, 20_000} {
		random := rand.New(rand.NewPCG(1, uint64(count)))
		var list List
		want := map[string]string{}
		for i := range count {
			// Zero bytes and long shared prefixes are what a word-wise sort can get wrong.
			name := strings.Repeat("K", 1+7*random.IntN(3))
			for range random.IntN(10) {
				name += string([]byte{[]byte{0, 1, 0xff}[random.IntN(3)]})
			}
			want[name] = fmt.Sprint(i)
			list = list.Append([]byte(name), []byte(want[name]))
		}
		sorted := Sort(list)
		if sorted.Len() != len(want) {
			t.Fatalf("%d cells: got %d names, want %d", count, sorted.Len(), len(want))
		}
		for i, name := range slices.Sorted(maps.Keys(want)) {
			if c := sorted.At(i); string(c.Name) != name || string(c.Value) != want[name] || sorted.Search(c.Name) != i {
				t.Fatalf("%d cells: at %d is %q=%s, want %q=%s", count, i, c.Name, c.Value, name, want[name])
			}
		}
	}
}

func TestPrefixEnd(t *testing.T) {
	for prefix, want := range map[string]string{"K": "L", "Ka": "Kb", "Ka\xff\xff": "Kb", "K\xff": "L"} {
		given := []byte(prefix)
		if got := PrefixEnd(given); string(got) != want || string(given) != prefix {
			t.Errorf("PrefixEnd(%q) = %q and left %q, want %q", prefix, got, given, want)
		}
	}
}
