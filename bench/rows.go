package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A line of the table holds one piece of work against its goal.
type line struct {
	work    string
	goal    goal
	measure measurement
}

type measurement func(*lab) (comparison, error)

// remarking adds a remark to the line's notes.
func (m measurement) remarking(remark string) measurement {
	return func(l *lab) (comparison, error) {
		c, err := m(l)
		c.remarks = append(c.remarks, remark)
		return c, err
	}
}

// lastOn frees servers that no later line needs.
func (m measurement) lastOn(setups []setup) measurement {
	return func(l *lab) (comparison, error) {
		defer l.discard(setups...)
		return m(l)
	}
}

// rows lists the table by number.
func rows() map[int][]line {
	return map[int][]line{
		1:  hotIncrement(),
		2:  spreadIncrement(),
		3:  fieldIncrement(),
		4:  unpipelinedIncrement(),
		5:  bufferedIncrement(),
		6:  reads(),
		7:  residentMemory(),
		8:  startUp(),
		9:  overHTTP(),
		10: inProcess(),
		11: memberAdds(),
		12: views(),
		13: collections(),
		14: pageReads(),
		15: boundedDecrement(),
		16: holdThenConfirm(),
		17: clusterUnderSiteLoad(),
		18: clusterAdds(),
		19: clusterDecrements(),
		20: clusterRecovery(),
		21: throughDial(),
		22: atAnEdge(),
		23: mirroring(),
		24: inAndOut(),
		25: watching(),
		26: vastCounters(),
		27: cappedCounters(),
		28: largeHash(),
		29: manyConnections(),
		30: manyRules(),
		31: otherKeyShapes(),
	}
}

// order is how the rows are run: those that share a preload or a back end come
// together, and one that uses up its servers comes after the others on them.
var order = []int{
	1, 2, 4, 5, 6, 7, 9, 22, 24, 23, 8, 3, 10, 11, 12, 13, 14, 15, 16, 21, 25, 20, 19, 18, 17,
	28, 29, 30, 31, 26, 27,
	32, 35, 33, 34,
}

func usesBackEnd(row int) bool { return row >= 17 && row <= 20 || row == 33 || row == 34 }

// parseRows reads a list such as 1,4-6, and returns its rows in the order to run them.
func parseRows(list string) ([]int, error) {
	if list == "" {
		return order, nil
	}
	chosen := map[int]bool{}
	for text := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		first, _ := strconv.Atoi(from) // no row is 0
		last, _ := strconv.Atoi(to)
		if !slices.Contains(order, first) || !slices.Contains(order, last) || first > last {
			return nil, fmt.Errorf("there is no row %q: they go from 1 to %d", text, slices.Max(order))
		}
		for number := first; number <= last; number++ {
			chosen[number] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(order), func(number int) bool { return !chosen[number] }), nil
}
