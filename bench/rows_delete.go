package main

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// reckon forgets deleted members at a checkpoint, and takes one early only when
// much has changed and its clients send no more than a trickle.
const (
	leastDeleted   = 500_000
	bystanderPause = time.Millisecond
)

// largeDelete has one run, since each needs a preload of its own.
func largeDelete() line {
	oneSet := func(asked int) size { return size{keys: 1, writesEach: max(asked/2, leastDeleted) / membersPerWrite} }
	setups := lineUp(sets(oneSet, membersPerWrite), durable, durable)
	measure := measurement(func(l *lab) (comparison, error) {
		servers, err := l.servers(setups...)
		if err != nil {
			return comparison{}, err
		}
		return compare(milliseconds, 1, mapSlice(servers, func(s *server) contender { return s.contender(s.deleteBesideAClient) }))
	})
	return line{
		"longest durable INCR while a set of 5M is deleted and swept", within(100, "ms"),
		measure.lastOn(setups).remarking("one run, from UNLINK until the members are gone, with a millisecond between INCRs"),
	}
}

// deleteBesideAClient returns the longest wait of a client that keeps writing.
func (s *server) deleteBesideAClient() (sample, error) {
	if err := s.checkTotals(s.keys); err != nil {
		return sample{}, err
	}
	client := s.client()
	defer client.Close()
	if err := client.Ping(s.lab.ctx).Err(); err != nil {
		return sample{}, err
	}
	gone := make(chan error, 1)
	go func() { gone <- s.deleteAndAwaitSweep() }()

	var waits []time.Duration
	for {
		sent := time.Now()
		if err := client.Incr(s.lab.ctx, "bystander").Err(); err != nil {
			return sample{}, err
		}
		waits = append(waits, time.Since(sent))
		select {
		case err := <-gone:
			slices.Sort(waits)
			result := sample{value: waits[len(waits)-1].Seconds() * 1000, p99: waits[len(waits)*99/100]}
			return result, errors.Join(err, s.expect("GET bystander", len(waits)), s.expect("SCARD likes:0", 0))
		case <-time.After(bystanderPause):
		}
	}
}

func (s *server) deleteAndAwaitSweep() error {
	const interval, limit = 100 * time.Millisecond, 3 * time.Minute
	if err := s.expect("UNLINK likes:0", 1); err != nil {
		return err
	}
	for started := time.Now(); time.Since(started) < limit; {
		if err := s.lab.sleep(interval); err != nil {
			return err
		}
		if done, err := s.swept(); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("the members are still there after %s", limit)
}

func (s *server) swept() (bool, error) {
	if s.product == reckon {
		const ownCells = 100 // more than an empty node has
		status, err := s.status()
		return status.CellsInMemory < ownCells, err
	}
	pending, err := s.infoNumber("Memory", "lazyfree_pending_objects")
	return pending == 0, err
}
