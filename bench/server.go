package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

// A process is what reckon and its peers have in common.
type process interface {
	PID() int
	Pause() error
	Resume() error
	Kill()
	Restart() error
}

// A server is a running product that holds one dataset.
type server struct {
	setup
	process
	lab  *lab
	dir  string
	addr func() string // of its RESP port, which a restart changes

	node     *harness.Server // nil for a peer
	profiler string          // the address of reckon's pprof, if asked for

	keys   int
	census *load.Census // of every write since it started
	loaded bool
	rested time.Duration // time awake since its last load
}

// awake lets the server run for the length of f.
func (s *server) awake(f func() error) error {
	if err := s.Resume(); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err
	}
	return s.Pause()
}

// A workload is what a run sends. Its zero value is the dataset's own write,
// from 50 connections in pipelines of 64, on keys drawn by Zipf's law.
type workload struct {
	work     load.Work
	draw     load.Draw
	pipeline int
	// readOnly says that the work leaves the totals alone. Otherwise it must
	// add one to the total of each key that it draws.
	readOnly bool
}

func (s *server) options(w workload) load.Options {
	o := load.Options{
		Addr: s.addr(), Work: w.work, Connections: 50, Pipeline: w.pipeline, Duration: s.lab.runLength,
		KeyPattern: s.data.pattern, Keys: s.keys, Draw: w.draw, Members: s.keys,
	}
	switch w.work.(type) {
	case nil:
		o.Work = load.Commands{s.data.write}
	case load.Request:
		o.Addr = s.node.HTTP
	}
	if o.Pipeline == 0 {
		o.Pipeline = 64
	}
	if o.Draw == "" {
		o.Draw = load.Zipf
	}
	if !w.readOnly {
		o.Census = s.census
	}
	return o
}

// preload writes each key once, unless that has been done.
func (s *server) preload() error {
	if s.loaded {
		return nil
	}
	options := s.options(workload{draw: load.Sequential, pipeline: 1000})
	options.Connections, options.Duration, options.Ops = 8, 0, int64(s.keys)
	if _, err := s.lab.send(options); err != nil {
		return fmt.Errorf("preload: %w", err)
	}
	s.loaded = true
	return nil
}

// settle waits until the server has no fork and uses next to no CPU, and if
// asked, until reckon has checkpointed its journal.
func (s *server) settle(checkpointed bool) error {
	const window, limit = 300 * time.Millisecond, 5 * time.Minute
	for started := time.Now(); time.Since(started) < limit; {
		cpu, err := timed(s.PID(), func() error { return s.rest(window) })
		if err != nil {
			return err
		}
		now, err := usageOf(s.PID())
		if err != nil {
			return err
		}
		if now.forks > 0 || cpu > window/10 {
			continue
		}
		if !checkpointed {
			return nil
		}
		if status, err := s.status(); err != nil || status.JournalBytes == 0 {
			return err
		}
	}
	return fmt.Errorf("still busy after %s without load", limit)
}

func (s *server) rest(d time.Duration) error {
	s.rested += max(d, 0)
	return s.lab.sleep(d)
}

// racer returns the server as a contender whose every run is one of w.
func (s *server) racer(w workload) contender {
	return contender{name: string(s.product), background: s.backgroundName(), run: func() (result sample, err error) {
		err = s.awake(func() (err error) {
			result, err = s.run(w)
			return err
		})
		return result, err
	}}
}

func (s *server) run(w workload) (sample, error) {
	s.rested = 0
	before, err := s.backgroundCount()
	if err != nil {
		return sample{}, err
	}
	profiled := s.startProfile()
	result, err := s.lab.rate(s.PID(), s.options(w))
	if err := errors.Join(err, profiled()); err != nil {
		return sample{}, err
	}
	after, err := s.backgroundCount()
	if err != nil {
		return sample{}, err
	}
	result.background = after - before
	return result, s.checkTotals(s.keys)
}

// checkTotals holds the census against the server, for the keys numbered below end.
func (s *server) checkTotals(end int) error {
	client := s.client()
	defer client.Close()
	type check struct {
		key   string
		tally load.Tally
		reply *goredis.Cmd
	}
	var checks []check
	pipeline := client.Pipeline()
	flush := func() error {
		if _, err := pipeline.Exec(s.lab.ctx); err != nil {
			return fmt.Errorf("read the totals: %w", err)
		}
		for _, c := range checks {
			if total, err := c.reply.Int64(); err != nil || total < c.tally.Acknowledged || total > c.tally.Sent {
				return fmt.Errorf("wrong total: %s is %v after %d writes, %d of them acknowledged",
					c.key, c.reply.Val(), c.tally.Sent, c.tally.Acknowledged)
			}
		}
		checks = checks[:0]
		return nil
	}
	for number, tally := range s.census.All() {
		if number >= uint64(end) {
			break
		}
		key := load.Key(s.data.pattern, number)
		var words []any
		for word := range strings.FieldsSeq(s.data.read) {
			words = append(words, strings.ReplaceAll(word, "{key}", key))
		}
		if checks = append(checks, check{key, tally, pipeline.Do(s.lab.ctx, words...)}); len(checks) == 1000 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// client returns a connection for everything but the load.
func (s *server) client() *goredis.Client {
	return goredis.NewClient(&goredis.Options{
		Addr: s.addr(), Protocol: 2, DisableIdentity: true, MaxRetries: -1, ReadTimeout: 5 * time.Minute,
	})
}
