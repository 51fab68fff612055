package pebble

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/cell"
)

func TestLoadAnswersAlikeWithAndWithoutFilters(t *testing.T) {
	d, err := Open(vfs.NewMem(), "data", 0, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for _, cells := range []map[string]string{{"Ka": "1", "Kb": "2", "Kb\x00": "3", "Kd": "4"}, {"Ka": "5", "Kb": ""}} {
		var list cell.List
		for name, value := range cells {
			list = list.Append([]byte(name), []byte(value))
		}
		if err := d.Store.Write(cell.Sort(list)); err != nil {
			t.Fatal(err)
		}
	}
	names := [][]byte{[]byte("K"), []byte("Ka"), []byte("Kb"), []byte("Kb\x00"), []byte("Kc"), []byte("Kd"), []byte("Ke")}
	for _, cacheBytes := range []int64{smallCacheBytes, 0} {
		d.Store.cacheBytes.Store(cacheBytes)
		values, err := d.Store.Load(names)
		if got, want := fmt.Sprintf("%q", values), `["" "5" "" "3" "" "4" ""]`; got != want || err != nil {
			t.Errorf("with a cache of %d bytes: got %s (%v), want %s", cacheBytes, got, err, want)
		}
	}
}
