package main

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

// maxProlonging is how many times its length a run may take, to include a checkpoint.
const maxProlonging = 16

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
	dialect
	size
	lab  *lab
	dir  string
	addr func() string // of its RESP port, which a restart changes

	node     *harness.Server // nil for a peer
	profiler string          // the address of reckon's pprof, if asked for

	maxMemory  int          // 0 unless it has been restarted with one
	emptyBytes int          // resident when it had just started
	serial     uint64       // of its next write
	census     *load.Census // of every write since it started
	loaded     bool
	rested     time.Duration // time awake since its last load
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
	work                  load.Work
	draw                  load.Draw
	connections, pipeline int
	// members is how many values {member} takes, if not as many as there are keys.
	members int
	// readOnly says that the work leaves the totals alone. Otherwise it must
	// change each key that it draws as the dataset's own write does.
	readOnly bool
	// fillsJournal says that the work soon brings reckon to a checkpoint, so
	// each of its runs must include one.
	fillsJournal bool
}

func reading(commands ...string) workload {
	return workload{work: load.Commands(commands), readOnly: true}
}

func (s *server) options(w workload) load.Options {
	o := load.Options{
		Addr: s.addr(), Work: w.work, Connections: cmp.Or(w.connections, 50), Pipeline: cmp.Or(w.pipeline, 64), Duration: s.lab.runLength,
		KeyPattern: s.data.pattern, Keys: s.keys, Draw: cmp.Or(w.draw, load.Zipf), Members: cmp.Or(w.members, s.keys), FirstSerial: s.serial,
	}
	switch w.work.(type) {
	case nil:
		o.Work = s.write
	case load.Request:
		o.Addr = s.node.HTTP
	}
	if w.readOnly {
		o.Duration /= 2 // it has no checkpoints to include
	} else {
		o.Census = s.census
	}
	return o
}

// preload gives each key its first writes, unless that has been done.
func (s *server) preload() error {
	if s.loaded {
		return nil
	}
	for _, command := range s.prepare {
		if _, err := s.ask(command...); err != nil {
			return fmt.Errorf("prepare: %w", err)
		}
	}
	options := s.options(workload{draw: load.Sequential, pipeline: 1000})
	options.Connections, options.Duration, options.Ops = 8, 0, int64(s.keys*s.writesEach)
	serial := uint64(options.Ops)
	if s.bulk != nil && s.writesEach == 1 && s.keys%bulkKeys == 0 {
		options.Work, options.Pipeline, options.Ops = s.bulk, options.Pipeline/bulkKeys, options.Ops/bulkKeys
	}
	// One rewrite after the preload leaves the same AOF as one at each doubling.
	err := s.rewriteAOFAtGrowth(0)
	if err == nil {
		_, err = s.lab.send(options)
	}
	if err := errors.Join(err, s.rewriteAOFAtGrowth(100)); err != nil {
		return fmt.Errorf("preload: %w", err)
	}
	s.loaded, s.serial = true, serial
	return nil
}

// rewriteAOFAtGrowth sets the percentage at which a peer does that: 100 by default, and 0 for never.
func (s *server) rewriteAOFAtGrowth(percent int) error {
	if s.product == reckon || s.data.neverRewritten {
		return nil
	}
	_, err := s.ask("CONFIG", "SET", "auto-aof-rewrite-percentage", percent)
	return err
}

// settle waits until the server has no fork and uses next to no CPU, and if
// asked, until reckon has checkpointed its journal.
func (s *server) settle(checkpointed bool) error {
	const window, limit = 300 * time.Millisecond, 5 * time.Minute
	const negligibleJournalBytes = 1 << 10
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
		if status, err := s.status(); err != nil || status.JournalBytes <= negligibleJournalBytes {
			return err
		}
	}
	return fmt.Errorf("still busy after %s without load", limit)
}

func (s *server) rest(d time.Duration) error {
	s.rested += max(d, 0)
	return s.lab.sleep(d)
}

// contender returns the server as a contender that is woken for each run.
func (s *server) contender(run func() (sample, error)) contender {
	return contender{name: string(s.product), run: func() (result sample, err error) {
		err = s.awake(func() (err error) {
			result, err = run()
			return err
		})
		return result, err
	}}
}

// racer returns the server as a contender whose every run is one of w.
func (s *server) racer(w workload) contender {
	c := s.contender(func() (sample, error) { return s.run(w) })
	c.background = s.backgroundName()
	return c
}

func (s *server) run(w workload) (sample, error) {
	s.rested = 0
	before, err := s.backgroundCount()
	if err != nil {
		return sample{}, err
	}
	options := s.options(w)
	profiled := s.lab.startProfile(s.profiler, options.Duration)
	awaited := make(chan error, 1)
	if w.fillsJournal && s.product == reckon {
		options.Prolong = new(atomic.Bool)
		options.Prolong.Store(true)
		go func() {
			defer options.Prolong.Store(false)
			awaited <- s.awaitCheckpointAfter(before)
		}()
	} else {
		awaited <- nil
	}
	result, err := s.lab.rate(s.PID(), options)
	if err := errors.Join(err, profiled(), <-awaited); err != nil {
		return sample{}, err
	}
	after, err := s.backgroundCount()
	if err != nil {
		return sample{}, err
	}
	result.background = after - before
	s.serial += uint64(result.ops)
	return result, s.checkTotals(s.keys)
}

// awaitCheckpointAfter waits until reckon has finished more checkpoints than
// before, or for as long as a run may be prolonged. The table counts them, so
// it shows when a run had none.
func (s *server) awaitCheckpointAfter(before int64) error {
	const interval = 250 * time.Millisecond
	for started := time.Now(); time.Since(started) < maxProlonging*s.lab.runLength; {
		if err := s.lab.sleep(interval); err != nil {
			return err
		}
		if now, err := s.backgroundCount(); err != nil || now > before {
			return err
		}
	}
	return nil
}

// ask sends one command.
func (s *server) ask(words ...any) (any, error) {
	client := s.client()
	defer client.Close()
	return client.Do(s.lab.ctx, words...).Result()
}

// client returns a connection for everything but the load.
func (s *server) client() *goredis.Client {
	return goredis.NewClient(&goredis.Options{
		Addr: s.addr(), Protocol: 2, DisableIdentity: true, MaxRetries: -1, ReadTimeout: 5 * time.Minute,
	})
}
