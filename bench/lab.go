package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

// A mode says what a server keeps through a crash.
type mode int

const (
	durable  mode = iota // reckon's strong class; appendfsync always
	volatile             // reckon's buffered class; no persistence
)

// A setup is all that makes one server differ from another.
type setup struct {
	product product
	mode    mode
	data    *dataset
}

// lineUp returns reckon and its peers on one dataset.
func lineUp(data *dataset, ours, theirs mode) []setup {
	return []setup{{reckon, ours, data}, {redis, theirs, data}, {valkey, theirs, data}}
}

// A lab keeps preloaded servers for the lines that share them. They are
// paused, except inside server.awake.
type lab struct {
	settings
	ctx     context.Context
	scratch string
	running map[setup]*server
	backEnd backEnd

	work     string // the line being measured
	profiles int    // written so far
	failures int
}

func newLab(ctx context.Context, s settings) (*lab, error) {
	if _, err := harness.Build(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(s.dir, "bench")
	return &lab{settings: s, ctx: ctx, scratch: scratch, running: map[setup]*server{}}, err
}

func (l *lab) close() {
	l.discardAll()
	l.backEnd.stop()
	os.RemoveAll(l.scratch)
}

// server returns the server with this setup, which is empty if it is new.
func (l *lab) server(setup setup) (*server, error) {
	if l.running[setup] == nil {
		s, err := l.start(setup)
		if err != nil {
			return nil, err
		}
		l.running[setup] = s
	}
	return l.running[setup], nil
}

// servers returns a server for each setup, preloaded, and done with any work
// that the preload or an earlier line had under way.
func (l *lab) servers(setups ...setup) ([]*server, error) { return l.serversAfter(0, setups) }

// restedServers is servers, each of which has also been left alone for the idle
// time. A peer needs only half of it for its allocator to give pages back.
func (l *lab) restedServers(setups ...setup) ([]*server, error) {
	return l.serversAfter(l.idle, setups)
}

func (l *lab) serversAfter(idle time.Duration, setups []setup) (_ []*server, err error) {
	servers := make([]*server, len(setups))
	for i, setup := range setups {
		if servers[i], err = l.server(setup); err != nil {
			return nil, err
		}
	}
	return servers, together(servers, func(s *server) error {
		fresh := !s.loaded
		if err := s.preload(); err != nil {
			return err
		}
		if err := s.settle(fresh && s.product == reckon); err != nil {
			return err
		}
		if s.product != reckon {
			return s.rest(idle/2 - s.rested)
		}
		return s.rest(idle - s.rested)
	})
}

// together wakes all the servers at once, for work that is not measured.
func together(servers []*server, f func(*server) error) error {
	errs := make([]error, len(servers))
	var running sync.WaitGroup
	for i, s := range servers {
		running.Go(func() {
			if err := s.awake(func() error { return f(s) }); err != nil {
				errs[i] = fmt.Errorf("%s: %w", s.product, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

func (l *lab) discard(setups ...setup) {
	for _, setup := range setups {
		if s := l.running[setup]; s != nil {
			s.Kill()
			os.RemoveAll(s.dir)
			delete(l.running, setup)
		}
	}
}

func (l *lab) discardAll() {
	for setup := range l.running {
		l.discard(setup)
	}
}

func (l *lab) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
	case <-l.ctx.Done():
	}
	return l.ctx.Err()
}

// send runs a load in which every op must succeed.
func (l *lab) send(options load.Options) (load.Result, error) {
	result, err := load.Run(l.ctx, options)
	if err == nil && result.Refused > 0 {
		err = fmt.Errorf("%d ops were refused, as with %q", result.Refused, result.Refusal)
	}
	return result, err
}

// rate runs a load against a process, and measures both.
func (l *lab) rate(pid int, options load.Options) (sample, error) {
	var result load.Result
	cpu, err := timed(pid, func() (err error) {
		result, err = l.send(options)
		return err
	})
	if err != nil {
		return sample{}, err
	}
	return sample{value: result.Rate(), ops: result.Ops, cpuPerOp: cpu / time.Duration(max(result.Ops, 1)), p99: result.P99}, nil
}
