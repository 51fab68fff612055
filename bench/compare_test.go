package main

import (
	"strings"
	"testing"
)

func TestCompareSparesAPeerThatCannotBeTheBest(t *testing.T) {
	var order strings.Builder
	c, err := compare(opsPerSecond, 3, []contender{
		scripted(&order, "a", 5, 5, 5), scripted(&order, "b", 4), scripted(&order, "c", 9, 8), scripted(&order, "d", 10, 11, 1),
	})
	if err != nil || c.ratio() != 0.5 || order.String() != "abcdacdad" {
		t.Errorf("a ratio of %v from runs %s, and %v; want 0.5 from abcdacdad", c.ratio(), &order, err)
	}
}

func scripted(order *strings.Builder, name string, values ...float64) contender {
	return contender{name: name, run: func() (s sample, _ error) {
		order.WriteString(name)
		s.value, values = values[0], values[1:]
		return s, nil
	}}
}

func TestCompareAlternatesAndTakesTheBetterPeersMedian(t *testing.T) {
	for u, want := range map[unit]float64{opsPerSecond: 60.0 / 30, seconds: 60.0 / 20} {
		var order strings.Builder
		c, err := compare(u, 3, []contender{scripted(&order, "a", 900, 50, 60), scripted(&order, "b", 20, 99, 10), scripted(&order, "c", 11, 31, 30)})
		if err != nil {
			t.Fatal(err)
		}
		if c.ratio() != want || order.String() != "abcabcabc" {
			t.Errorf("unit %d: a ratio of %v from runs %s; want %v from abcabcabc", u, c.ratio(), &order, want)
		}
	}
}
