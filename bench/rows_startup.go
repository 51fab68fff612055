package main

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/load"
)

func startUp() []line {
	return []line{
		{"start after idling; peers from RDB", atMost(0.5), startAfterIdling},
		{"start after kill -9 under load; peers from AOF", atMost(0.5), startAfterCrash},
	}
}

func startAfterIdling(l *lab) (comparison, error) {
	setups := lineUp(counters, durable, volatile)
	defer l.discard(setups...)
	servers, err := l.restedServers(setups...)
	if err != nil {
		return comparison{}, err
	}
	err = together(servers[1:], func(peer *server) error {
		client := peer.client()
		defer client.Close()
		return client.Save(l.ctx).Err()
	})
	if err != nil {
		return comparison{}, err
	}
	var contenders []contender
	for _, s := range servers {
		contenders = append(contenders, contender{name: string(s.product), run: s.timeRestart})
	}
	return compare(seconds, l.runs, contenders)
}

func startAfterCrash(l *lab) (comparison, error) {
	setups := lineUp(counters, durable, durable)
	defer l.discard(setups...)
	var contenders []contender
	for _, setup := range setups {
		contenders = append(contenders, contender{name: string(setup.product), run: func() (sample, error) {
			if setup.product == reckon {
				// Once restarted it has few cells in memory. It would take less
				// load, and so have less to replay, than one that has them all.
				defer l.discard(setup)
			}
			s, err := l.server(setup)
			if err != nil {
				return sample{}, err
			}
			if err := s.killUnderLoad(); err != nil {
				return sample{}, err
			}
			return s.timeRestart()
		}})
	}
	return compare(seconds, l.runs, contenders)
}

// killUnderLoad gives a new reckon no rest between its preload and the load.
func (s *server) killUnderLoad() error {
	if err := s.Resume(); err != nil {
		return err
	}
	if err := s.preload(); err != nil {
		return err
	}
	if s.product != reckon { // its AOF is to be as compact as the preload allows
		if err := s.settle(false); err != nil {
			return err
		}
	}
	s.rested = 0
	options := s.options(workload{})
	options.Duration = time.Hour
	killer := time.AfterFunc(s.lab.runLength, s.Kill)
	_, err := load.Run(s.lab.ctx, options)
	if killer.Stop() {
		return fmt.Errorf("the load ended before the kill: %w", err)
	}
	return nil
}

// timeRestart kills the server, and times a new one until it has served the
// hottest key's true total. The other totals are checked off the clock.
func (s *server) timeRestart() (sample, error) {
	s.Kill()
	started := time.Now()
	if err := s.Restart(); err != nil {
		return sample{}, err
	}
	if err := s.checkTotals(1); err != nil {
		return sample{}, err
	}
	elapsed := time.Since(started)
	if err := s.checkTotals(s.keys); err != nil {
		return sample{}, err
	}
	return sample{value: elapsed.Seconds()}, s.Pause()
}
