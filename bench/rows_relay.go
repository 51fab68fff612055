package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	api "github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/test/harness"
)

// callers is how many goroutines make the calls that wait for a server.
const callers = 500

func countersOf(size func(int) size) *dataset { return countersNamed(counters.pattern, size) }

func throughDial() []line {
	const cpu = "CPU is the application's"
	return []line{
		{"Dial: buffered add (Tally) on all cores, Zipf over a tenth of the keys", atLeast(10), raceClients(volatile).remarking("timed until all is durable; " + cpu)},
		{"Dial: strong add from 500 goroutines, Zipf over a tenth of the keys", atLeast(1), raceClients(durable).remarking(cpu)},
	}
}

// A library is one Go client's way of adding 1 to keys.
type library struct {
	name string
	open func(*server) (add func(key string) error, closeIt func() error, err error)
	// Each of so many goroutines takes so many keys at a time.
	goroutines, hand int
}

func raceClients(m mode) measurement {
	setups := lineUp(countersOf(keyShare(10, 1)), m, m)
	return measurement(func(l *lab) (comparison, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU()))
		servers, err := l.servers(setups...)
		if err != nil {
			return comparison{}, err
		}
		draws, err := newScript(load.Zipf, servers[0].keys)
		if err != nil {
			return comparison{}, err
		}
		var contenders []contender
		for _, s := range servers {
			libraries := []library{{" with go-redis", openGoRedis, callers, 1}, {" with rueidis", openRueidis, callers, 1}}
			if s.product == reckon && m == volatile {
				libraries = []library{{"", openDial, runtime.NumCPU(), blockOps}}
			} else if s.product == reckon {
				libraries = []library{{"", openDial, callers, 1}}
			}
			d := &dealer{script: draws}
			for _, lib := range libraries {
				c := s.contender(func() (sample, error) { return d.play(s, lib) })
				c.name += lib.name
				contenders = append(contenders, c)
			}
		}
		return compare(opsPerSecond, l.runs, contenders)
	}).lastOn(setups)
}

func openDial(s *server) (add func(string) error, closeIt func() error, err error) {
	ctx := context.WithoutCancel(s.lab.ctx) // as for rueidis
	client, err := api.DialContext(ctx, s.node.URL(), api.DialOptions{Patience: time.Minute, Logger: quiet})
	if err != nil {
		return nil, nil, err
	}
	if s.mode == durable {
		return func(key string) error { _, err := client.Add(ctx, key, 1); return err }, client.Close, nil
	}
	return func(key string) error {
		err := client.Tally(ctx, key, 1)
		// A loop that does nothing else can outrun the server, and must then wait for it.
		for errors.Is(err, api.ErrFull) && s.lab.sleep(time.Millisecond) == nil {
			err = client.Tally(ctx, key, 1)
		}
		return err
	}, client.Close, nil
}

func openGoRedis(s *server) (add func(string) error, closeIt func() error, err error) {
	client := goredis.NewClient(&goredis.Options{Addr: s.addr(), MaxRetries: -1, PoolSize: callers, ReadTimeout: time.Minute})
	return func(key string) error { return client.Incr(s.lab.ctx, key).Err() }, client.Close, nil
}

func openRueidis(s *server) (add func(string) error, closeIt func() error, err error) {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.addr()}, DisableCache: true, ForceSingleClient: true})
	if err != nil {
		return nil, nil, err
	}
	// It is faster with a context that cannot end.
	ctx := context.WithoutCancel(s.lab.ctx)
	add = func(key string) error { return client.Do(ctx, client.B().Incr().Key(key).Build()).Error() }
	return add, func() error { client.Close(); return nil }, nil
}

// A dealer hands out a script's first part to all the runs on one server, so it knows that server's totals.
type dealer struct {
	*script
	dealt atomic.Int64
}

func (d *dealer) play(s *server, lib library) (result sample, err error) {
	add, closeIt, err := lib.open(s)
	if err != nil {
		return sample{}, err
	}
	hand := int64(lib.hand)
	playHand := func() error {
		for _, number := range d.parts[0][(d.dealt.Add(hand)-hand)%partOps:][:hand] {
			if err := add(d.keys[number]); err != nil {
				return err
			}
		}
		return nil
	}
	// Clients first make their connections, and Dial its leases.
	if _, err := repeat(lib.goroutines, s.lab.runLength/4, playHand); err != nil {
		return sample{}, errors.Join(err, closeIt())
	}
	measure := func() (err error) {
		result, err = inProcessRate(func() (int64, error) {
			hands, err := repeat(lib.goroutines, s.lab.runLength, playHand)
			return hands * hand, errors.Join(err, closeIt())
		})
		return err
	}
	if s.product == reckon {
		profiled := s.lab.startProfile(s.profiler, s.lab.runLength)
		err = errors.Join(s.lab.profileSelf(measure), profiled())
	} else {
		err = measure()
	}
	if err != nil {
		return sample{}, err
	}
	reader, played := s.client(), make([]int, len(d.parts))
	defer reader.Close()
	played[0] = int(d.dealt.Load())
	totals := adder{total: func(key string) (int64, error) { return reader.Get(s.lab.ctx, key).Int64() }}
	return result, d.checkTotals(totals, played, s.lab.checkOneIn)
}

func atAnEdge() []line {
	const shared = "the centre runs on the same cores; CPU is the edge's"
	return []line{
		{"an edge: buffered INCR", atLeast(0.8), raceEdge(counters).remarking(shared)},
		{"an edge: buffered INCR, 1,000 active keys", atLeast(0.8), raceEdge(countersOf(atMostKeys(1000))).remarking(shared)},
		{"an edge: catching up an hour of 10,000 writes/s, Zipf over 100,000 keys", within(60, "s"), withEdge(atMostKeys(100_000), catchUp)},
	}
}

func atMostKeys(keys int) func(int) size {
	return func(asked int) size { return size{min(asked, keys), 1} }
}

// withEdge measures with a new centre, which is paused, and an edge of it. The two share their census.
func withEdge(size func(int) size, measure func(edge, centre *server) (comparison, error)) measurement {
	own := setup{reckon, volatile, countersOf(size)}
	return measurement(func(l *lab) (c comparison, err error) {
		servers, err := l.servers(own)
		if err != nil {
			return c, err
		}
		centre, edge := servers[0], *servers[0]
		if edge.dir, err = os.MkdirTemp(l.scratch, "edge"); err != nil {
			return c, err
		}
		defer os.RemoveAll(edge.dir)
		options := harness.Options{Flags: []string{"--upstream", centre.node.URL(), "--max-memory", "8GiB"}}
		if edge.profiler, err = l.withProfiler(&options); err != nil {
			return c, err
		}
		err = centre.awake(func() (err error) {
			edge.node, err = harness.StartReckon(edge.dir, options)
			return err
		})
		if err != nil {
			return c, err
		}
		edge.process, edge.addr = edge.node, func() string { return edge.node.RESP }
		defer edge.Kill()
		return measure(&edge, centre)
	}).lastOn([]setup{own})
}

func raceEdge(data *dataset) measurement {
	alone := setup{reckon, volatile, data}
	return withEdge(data.size, func(edge, centre *server) (comparison, error) {
		servers, err := edge.lab.servers(alone)
		if err != nil {
			return comparison{}, err
		}
		ours := edge.contender(func() (result sample, err error) {
			err = centre.awake(func() (err error) {
				if result, err = edge.run(workload{}); err != nil {
					return err
				}
				return errors.Join(edge.lab.awaitEmptyBacklog(edge.node), centre.checkTotals(centre.keys))
			})
			return result, err
		})
		peer := servers[0].racer(workload{})
		peer.name = "a single node"
		return compare(opsPerSecond, edge.lab.runs, []contender{ours, peer})
	}).lastOn([]setup{alone})
}

// catchUp writes the backlog as fast as the edge takes it, while the centre is
// paused. That takes several times as long as catching up, so there is one run.
func catchUp(edge, centre *server) (comparison, error) {
	const hourOfWrites = 3600 * 10_000
	options := edge.options(workload{})
	options.Duration, options.Ops = 0, hourOfWrites*int64(edge.lab.keys)/int64(fullSize.keys)
	c, err := compare(seconds, 1, []contender{edge.contender(func() (result sample, err error) {
		if _, err := edge.lab.send(options); err != nil {
			return result, err
		}
		err = centre.awake(func() error {
			started := time.Now()
			err := edge.lab.awaitEmptyBacklog(edge.node)
			result.value = time.Since(started).Seconds()
			return errors.Join(err, centre.checkTotals(centre.keys))
		})
		return result, err
	})})
	c.remarks = append(c.remarks, fmt.Sprintf("one run, with a backlog of %d writes", options.Ops))
	return c, err
}

// awaitEmptyBacklog waits until an edge has seen all its writes applied.
func (l *lab) awaitEmptyBacklog(edge *harness.Server) error {
	const limit = 10 * time.Minute
	for started := time.Now(); time.Since(started) < limit; {
		var status node.Pipeline
		body, err := fetch(edge.URL() + "/v1/status")
		if err == nil {
			err = json.Unmarshal(body, &status)
		}
		if err != nil || status.Relay.Unapplied == 0 {
			return err
		}
		if err := l.sleep(20 * time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("the edge has not caught up after %s", limit)
}
