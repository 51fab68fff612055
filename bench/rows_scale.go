package main

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// These rows ask only that reckon not fall behind, so they make do with one peer.
func pair(data *dataset, peer product) []setup {
	return []setup{{reckon, durable, data}, {peer, durable, data}}
}

// vast is ten times the usual counters. Valkey holds them in less memory than Redis.
var vast = func() *dataset {
	data := countersNamed(counters.pattern, func(asked int) size { return size{10 * asked, 1} })
	data.neverRewritten = true
	return data
}()

const neverRewrites = "the peer is spared its AOF rewrites"

func vastCounters() []line {
	const work = "100M counters: "
	setups := pair(vast, valkey)
	return []line{
		{work + "resident memory a counter", atMost(0.5), weigh(setups, scale{each: keyCount})},
		{work + "GET", atLeast(1), race(setups, reading("GET {key}"))},
		{work + "durable INCR", atLeast(1), race(setups, workload{fillsJournal: true}).remarking(neverRewrites)},
	}
}

func cappedCounters() []line {
	const work, unfair = "100M counters, a tenth in memory: ", "the peer has them all in memory"
	setups := pair(vast, valkey)
	capped := func(m measurement) measurement {
		return func(l *lab) (comparison, error) {
			if s := l.running[setups[0]]; s == nil || s.maxMemory == 0 {
				servers, err := l.servers(setups...)
				if err == nil {
					err = servers[0].awake(servers[0].restartWithATenth)
				}
				if err != nil {
					return comparison{}, err
				}
			}
			return m(l)
		}
	}
	peak := func(l *lab) (comparison, error) {
		s := l.running[setups[0]]
		bytes, err := peakResident(s.PID())
		return comparison{
			unit: mebibytes, remarks: []string{"the peak since its start, through the lines above"},
			ours:  contender{name: string(reckon), samples: []sample{{value: float64(bytes) / (1 << 20)}}},
			peers: []contender{{name: "`--max-memory`", samples: []sample{{value: float64(s.maxMemory) / (1 << 20)}}}},
		}, err
	}
	return []line{
		{work + "GET", noGoal, capped(race(setups, reading("GET {key}"))).remarking(unfair)},
		{work + "durable INCR", noGoal, capped(race(setups, workload{fillsJournal: true})).remarking(unfair)},
		{work + "resident memory", atMost(1), capped(peak).lastOn(setups)},
	}
}

// restartWithATenth gives reckon the --max-memory that holds a tenth of its
// cells, and reads until the popular ones have had time to come in.
func (s *server) restartWithATenth() error {
	const reserved, least = 48 << 20, 64 << 20 // as docs/storage.md shares it out
	if err := s.settle(true); err != nil {
		return err
	}
	status, err := s.statusWithAllInMemory()
	if err != nil {
		return err
	}
	s.maxMemory = max(reserved+status.MemoryBytes/10*16/10, least)
	s.node.Options.Flags = append(s.node.Options.Flags, "--max-memory", fmt.Sprintf("%dKiB", s.maxMemory>>10))
	if err := s.Restart(); err != nil {
		return err
	}
	warmUp := s.options(reading("GET {key}"))
	warmUp.Duration = 3 * s.lab.runLength
	_, err = s.lab.send(warmUp)
	return err
}

func largeHash() []line {
	const work = "a hash of 1M fields: "
	data := alike("{slug}", keyShare(10, 1), "HINCRBY large {key} 1", total{read: "HGET large {key}", perWrite: 1})
	data.ours.verify = func(s *server) error { return s.expect("HLEN large", s.keys) }
	data.theirs.verify = data.ours.verify
	setups := pair(data, redis)
	whole := reading("HGETALL large")
	whole.connections, whole.pipeline = 1, 1
	deletion := measurement(func(l *lab) (comparison, error) {
		servers, err := l.servers(setups...)
		if err != nil {
			return comparison{}, err
		}
		return compare(milliseconds, l.runs, mapSlice(servers, func(s *server) contender { return s.contender(s.timeDeletion) }))
	})
	return []line{
		{work + "HGET", atLeast(1), race(setups, reading("HGET large {key}"))},
		{work + "HLEN", atLeast(1), race(setups, reading("HLEN large"))},
		{work + "HGETALL, one at a time", atLeast(1), race(setups, whole)},
		{work + "durable HINCRBY", atLeast(1), race(setups, workload{fillsJournal: true})},
		{work + "DEL, until its reply", atMost(1), deletion.lastOn(setups).remarking("reckon frees the fields afterwards, as the peer's UNLINK would")},
	}
}

// timeDeletion deletes the large hash, which it first fills again if need be.
func (s *server) timeDeletion() (sample, error) {
	client := s.client()
	defer client.Close()
	if err := errors.Join(s.preload(), s.verify(s), client.Ping(s.lab.ctx).Err()); err != nil {
		return sample{}, err
	}
	started := time.Now()
	err := client.Del(s.lab.ctx, "large").Err()
	took := time.Since(started)
	s.loaded = false
	return sample{value: took.Seconds() * 1000}, errors.Join(err, s.expect("HLEN large", 0))
}

func manyConnections() []line {
	const work, connections = "5,000 connections, no pipeline, 1M keys: ", 5000
	const accepting = "CPU/op includes accepting them"
	setups := pair(countersNamed(counters.pattern, keyShare(10, 1)), redis)
	get := reading("GET {key}")
	get.connections, get.pipeline = connections, 1
	return []line{
		{work + "GET", atLeast(1), race(setups, get).remarking(accepting)},
		{work + "durable INCR", atLeast(1), race(setups, workload{connections: connections, pipeline: 1}).lastOn(setups).remarking(accepting)},
	}
}

// manyRules gives each shop a rule, so a key seldom has the rule of the one before it.
func manyRules() []line {
	plain := countersNamed(items.pattern, keyShare(10, 1))
	ruled := *plain
	var config strings.Builder
	for shop := range 1000 {
		fmt.Fprintf(&config, "[[rule]]\nprefix = \"shop:%d:\"\nmin = %d\n", shop, -shop)
	}
	ruled.config = config.String()
	return []line{{"1,000 rules, each with a bound: durable INCR, 1M keys", atLeast(0.9), raceVariant(&ruled, plain, "reckon without them")}}
}

// raceVariant holds reckon against itself. The runs end before a checkpoint,
// whose cost is the same for both and would only blur the difference.
func raceVariant(variant, plain *dataset, plainName string) measurement {
	setups := []setup{{reckon, durable, variant}, {reckon, durable, plain}}
	return measurement(func(l *lab) (comparison, error) {
		servers, err := l.servers(setups...)
		if err == nil {
			err = together(servers, func(s *server) error { return s.settle(true) })
		}
		if err != nil {
			return comparison{}, err
		}
		contenders := mapSlice(servers, func(s *server) contender { return s.racer(workload{}) })
		contenders[1].name = plainName
		return compare(opsPerSecond, l.runs, contenders)
	}).lastOn(setups[:1]).remarking("runs too short for a checkpoint")
}

func otherKeyShapes() (lines []line) {
	for _, shape := range []struct{ name, pattern string }{
		{"UUID keys", sessions.pattern}, {"URL paths as keys", posts.pattern}, {"keys like `shop:12:item:34:views`", items.pattern},
	} {
		work, setups := "1M "+shape.name+": ", pair(countersNamed(shape.pattern, keyShare(10, 1)), redis)
		lines = append(lines,
			line{work + "GET", atLeast(1), race(setups, reading("GET {key}"))},
			line{work + "durable INCR", atLeast(1), race(setups, workload{fillsJournal: true}).lastOn(setups)})
	}
	return lines
}
