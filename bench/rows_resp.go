package main

import (
	"slices"

	"github.com/reckon/reckon/internal/load"
)

func hotIncrement() []line {
	return []line{{"durable INCR, one hot key", atLeast(2), race(lineUp(counters, durable, durable), workload{draw: load.Hot})}}
}

// spreadIncrement's first runs also serve the stretch goal, with two more peers taking turns.
func spreadIncrement() []line {
	setups, w := lineUp(counters, durable, durable), workload{fillsJournal: true}
	var sides []contender
	against := func(first, end int) measurement {
		return func(l *lab) (comparison, error) {
			if sides == nil {
				servers, err := l.servers(slices.Concat(setups, lineUp(counters, durable, volatile)[1:])...)
				if err != nil {
					return comparison{}, err
				}
				racers := mapSlice(servers, func(s *server) contender { return s.racer(w) })
				if err := alternate(racers, l.runs); err != nil {
					return comparison{}, err
				}
				sides = racers
			}
			return comparison{unit: opsPerSecond, ours: sides[0], peers: opsPerSecond.bestFirst(sides[first:end])}, nil
		}
	}
	return []line{
		{"durable INCR, Zipf", atLeast(3), against(1, 3)},
		{"durable INCR, uniform", atLeast(3), race(setups, workload{draw: load.Uniform, fillsJournal: true})},
		{"stretch: durable INCR, Zipf, against peers that persist nothing", atLeast(2), against(3, 5)},
	}
}

func fieldIncrement() []line {
	return []line{{"durable HINCRBY", atLeast(2), raceWrites(hashes, workload{fillsJournal: true})}}
}

func unpipelinedIncrement() []line {
	goal := atLeast(1).and("no worse p99", func(ours, peer sample) bool { return ours.p99 <= peer.p99 })
	return []line{{"durable INCR, no pipeline", goal, race(lineUp(counters, durable, durable), workload{pipeline: 1})}}
}

func bufferedIncrement() []line {
	return []line{{"buffered INCR", atLeast(2), race(lineUp(counters, volatile, volatile), workload{fillsJournal: true})}}
}

// reads holds reckon's default class against peers that persist nothing.
func reads() []line {
	servers := lineUp(counters, durable, volatile)
	return []line{
		{"GET", atLeast(2), race(servers, reading("GET {key}"))},
		{"MGET of 50, no pipeline", atLeast(1.5), race(servers, workload{work: load.MGet(50), pipeline: 1, readOnly: true})},
	}
}

// race measures the rate of one workload on every server.
func race(setups []setup, w workload) measurement {
	return raceUnlike(setups, w, w)
}

// raceWrites is race for a dataset's own durable write, on servers that no other line has used.
func raceWrites(data *dataset, w workload) measurement {
	setups := lineUp(data, durable, durable)
	return race(setups, w).lastOn(setups)
}

// raceUnlike is race for work that takes other commands on the peers than on reckon.
func raceUnlike(setups []setup, ours, theirs workload) measurement {
	return func(l *lab) (comparison, error) {
		servers, err := l.servers(setups...)
		if err != nil {
			return comparison{}, err
		}
		contenders := []contender{servers[0].racer(ours)}
		for _, peer := range servers[1:] {
			contenders = append(contenders, peer.racer(theirs))
		}
		return compare(opsPerSecond, l.runs, contenders)
	}
}
