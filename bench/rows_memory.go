package main

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/load"
)

func residentMemory() []line {
	numbered, opaque := lineUp(counters, durable, volatile), lineUp(opaqueCounters, durable, volatile)
	limit := len(load.Key(opaqueCounters.pattern, 0)) + 24
	return []line{
		{"resident memory a counter, `video:123`", atMost(0.5), weigh(numbered, bytesPerKey).afterResting(numbered, opaque)},
		{"resident memory a counter, UUID keys", within(float64(limit), "B"), weigh(opaque, bytesPerKey).lastOn(opaque)},
	}
}

// collections weighs sets and sketches, and then deletes a large set.
func collections() []line {
	const remark = "less the memory of the empty server"
	perKey := func(s *server, residentBytes int) float64 { return bytesPerKey(s, residentBytes-s.emptyBytes) }
	perMember := func(s *server, residentBytes int) float64 {
		return perKey(s, residentBytes) / float64(s.writesEach*membersPerWrite)
	}
	servers := func(data *dataset) []setup { return lineUp(data, durable, volatile) }
	large, small, of3, of300 := servers(largeSets), servers(smallSets), servers(sketchesOf3), servers(sketchesOf300)
	return []line{
		{"resident memory a member, 2 sets of 5M", atMost(1), weigh(large, perMember).afterResting(large, small, of3, of300).lastOn(large).remarking(remark)},
		{"resident memory a member, 1M sets of 10", atMost(1), weigh(small, perMember).remarking(remark)},
		{"resident memory a sketch of 3, 2M of them", atMost(1), weigh(of3, perKey).lastOn(of3).remarking(remark)},
		{"resident memory a sketch of 300, 100k of them", atMost(1), weigh(of300, perKey).lastOn(of300).remarking(remark)},
		largeDelete(),
	}
}

// afterResting first rests the line-ups of several lines at once, so that there is one wait.
func (m measurement) afterResting(lineUps ...[]setup) measurement {
	return func(l *lab) (comparison, error) {
		if _, err := l.restedServers(slices.Concat(lineUps...)...); err != nil {
			return comparison{}, err
		}
		return m(l)
	}
}

func bytesPerKey(s *server, residentBytes int) float64 {
	return float64(residentBytes) / float64(s.keys)
}

// weigh shares out each server's resident memory, once it has rested.
func weigh(setups []setup, share func(s *server, residentBytes int) float64) measurement {
	return func(l *lab) (comparison, error) {
		servers, err := l.restedServers(setups...)
		if err != nil {
			return comparison{}, err
		}
		if err := together(servers, checkAllInMemory); err != nil {
			return comparison{}, err
		}
		var contenders []contender
		for _, s := range servers {
			contenders = append(contenders, contender{name: string(s.product), run: func() (sample, error) {
				now, err := usageOf(s.PID())
				return sample{value: share(s, now.residentBytes)}, err
			}})
		}
		return compare(bytesEach, 1, contenders)
	}
}

func checkAllInMemory(s *server) error {
	if s.product == reckon {
		status, err := s.status()
		if err != nil {
			return err
		}
		if status.CellsInMemory < s.keys || status.CellsEvicted > 0 {
			return fmt.Errorf("only %d cells are in memory, for %d keys; %d were evicted", status.CellsInMemory, s.keys, status.CellsEvicted)
		}
	}
	return s.checkTotals(s.keys)
}
