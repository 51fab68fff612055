package main

import (
	"strings"
	"testing"
)

func TestCompareAlternatesAndTakesTheBetterPeersMedian(t *testing.T) {
	for u, want := range map[unit]float64{opsPerSecond: 60.0 / 30, seconds: 60.0 / 20} {
		var order strings.Builder
		scripted := func(name string, values ...float64) contender {
			return contender{name: name, run: func() (s sample, _ error) {
				order.WriteString(name)
				s.value, values = values[0], values[1:]
				return s, nil
			}}
		}
		c, err := compare(u, 3, []contender{scripted("a", 900, 50, 60), scripted("b", 20, 99, 10), scripted("c", 1, 31, 30)})
		if err != nil {
			t.Fatal(err)
		}
		if c.ratio() != want || order.String() != "abcabcabc" {
			t.Errorf("unit %d: a ratio of %v from runs %s; want %v from abcabcabc", u, c.ratio(), &order, want)
		}
	}
}
