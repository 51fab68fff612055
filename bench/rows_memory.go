package main

import (
	"fmt"

	"github.com/reckon/reckon/internal/load"
)

func residentMemory() []line {
	numbered, opaque := lineUp(counters, durable, volatile), lineUp(opaqueCounters, durable, volatile)
	limit := len(load.Key(opaqueCounters.pattern, 0)) + 24
	withinLimit := goal{fmt.Sprintf("≤ %d B", limit), func(c comparison) bool { return c.ours.median().value <= float64(limit) }}
	return []line{
		{"resident memory a counter, `video:123`", atMost(0.5), func(l *lab) (comparison, error) {
			// Both line-ups rest at once, so that there is one wait and not two.
			if _, err := l.restedServers(append(opaque, numbered...)...); err != nil {
				return comparison{}, err
			}
			return weigh(l, numbered)
		}},
		{"resident memory a counter, UUID keys", withinLimit, func(l *lab) (comparison, error) {
			defer l.discard(opaque...)
			return weigh(l, opaque)
		}},
	}
}

// weigh divides each server's whole resident memory, once it has rested, by its keys.
func weigh(l *lab, setups []setup) (comparison, error) {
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
			return sample{value: float64(now.residentBytes) / float64(s.keys)}, err
		}})
	}
	return compare(bytesEach, 1, contenders)
}

func checkAllInMemory(s *server) error {
	if s.product == reckon {
		status, err := s.status()
		if err != nil {
			return err
		}
		if status.CellsInMemory < s.keys {
			return fmt.Errorf("only %d cells are in memory, for %d keys", status.CellsInMemory, s.keys)
		}
	}
	return s.checkTotals(s.keys)
}
