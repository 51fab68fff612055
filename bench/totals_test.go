package main

import (
	"testing"

	"github.com/reckon/reckon/internal/load"
)

func TestATotalAllowsOnlyWhatItsWritesExplain(t *testing.T) {
	for _, test := range []struct {
		total
		writes    load.Tally
		low, high int64
	}{
		{total{perWrite: 1}, load.Tally{Acknowledged: 7, Sent: 7}, 7, 7},
		{total{opening: 100, perWrite: -1}, load.Tally{Acknowledged: 7, Sent: 9}, 91, 93},
		{total{perWrite: 1, estimated: true}, load.Tally{Acknowledged: 1, Sent: 1}, 1, 1},
		{total{perWrite: 10, estimated: true}, load.Tally{Acknowledged: 100, Sent: 100}, 948, 1052},
	} {
		for got, want := range map[int64]bool{test.low - 1: false, test.low: true, test.high: true, test.high + 1: false} {
			if test.allows(got, test.writes) != want {
				t.Errorf("%+v: allows(%d) is not %t", test, got, want)
			}
		}
	}
}
