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
		{"resident memory a counter, `video:123`", atMost(0.5), weigh(numbered, scale{each: keyCount}).afterResting(numbered, opaque)},
		{"resident memory a counter, UUID keys", within(float64(limit), "B"), weigh(opaque, scale{each: keyCount}).lastOn(opaque)},
		{"stretch: resident memory a counter, dense ids", within(10, "B"), weigh(numbered, scale{each: keyCount})},
	}
}

// collections weighs sets and sketches, and then deletes a large set.
func collections() []line {
	perKey, perMember := scale{each: keyCount, net: true}, scale{each: memberCount, net: true}
	servers := func(data *dataset) []setup { return lineUp(data, durable, volatile) }
	large, small, of3, of300 := servers(largeSets), servers(smallSets), servers(sketchesOf3), servers(sketchesOf300)
	return []line{
		{"resident memory a member, 2 sets of 5M", atMost(1), weigh(large, perMember).afterResting(large, small, of3, of300).lastOn(large)},
		{"resident memory a member, 1M sets of 10", atMost(1), weigh(small, perMember)},
		{"resident memory a sketch of 3, 2M of them", atMost(1), weigh(of3, perKey).lastOn(of3)},
		{"resident memory a sketch of 300, 100k of them", atMost(1), weigh(of300, perKey).lastOn(of300)},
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

// A scale says how a server's memory is shared out.
type scale struct {
	each func(size) int
	// net leaves out what the server took when it was empty.
	net bool
}

func keyCount(s size) int    { return s.keys }
func memberCount(s size) int { return s.keys * s.writesEach * membersPerWrite }

// weigh shares out each server's resident memory, once it has rested.
func weigh(setups []setup, by scale) measurement {
	return func(l *lab) (comparison, error) {
		servers, err := l.restedServers(setups...)
		if err != nil {
			return comparison{}, err
		}
		var ours nodeStatus
		err = together(servers, func(s *server) (err error) {
			if s.product == reckon {
				if ours, err = s.statusWithAllInMemory(); err != nil {
					return err
				}
			}
			return s.checkTotals(s.keys)
		})
		if err != nil {
			return comparison{}, err
		}
		share := func(bytes int) float64 { return float64(bytes) / float64(by.each(servers[0].size)) }
		var contenders []contender
		for _, s := range servers {
			contenders = append(contenders, contender{name: string(s.product), run: func() (sample, error) {
				now, err := usageOf(s.PID())
				if by.net {
					now.residentBytes -= s.emptyBytes
				}
				return sample{value: share(now.residentBytes)}, err
			}})
		}
		c, err := compare(bytesEach, 1, contenders)
		c.remarks = []string{"reckon's cells alone " + bytesEach.format(share(ours.MemoryBytes))}
		if by.net {
			c.remarks = append(c.remarks, "the others are less the memory of the empty server")
		}
		return c, err
	}
}

func (s *server) statusWithAllInMemory() (nodeStatus, error) {
	status, err := s.status()
	if err == nil && (status.CellsInMemory < s.keys || status.CellsEvicted > 0) {
		err = fmt.Errorf("only %d cells are in memory, for %d keys; %d were evicted", status.CellsInMemory, s.keys, status.CellsEvicted)
	}
	return status, err
}
