package main

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// inProcessRunLength is shorter than a server's run: with no network in the
// way, a rate is steady sooner.
func (l *lab) inProcessRunLength() time.Duration { return l.runLength / 4 }

// inProcessRate measures work that this process does itself.
func inProcessRate(work func() (ops int64, err error)) (sample, error) {
	var (
		before, after runtime.MemStats
		ops           int64
		elapsed       time.Duration
	)
	runtime.GC() // the last run's garbage is not this one's cost
	cpu, err := timed(os.Getpid(), func() (err error) {
		runtime.ReadMemStats(&before)
		started := time.Now()
		ops, err = work()
		elapsed = time.Since(started)
		runtime.ReadMemStats(&after)
		return err
	})
	if err != nil {
		return sample{}, err
	}
	return sample{
		value:       float64(ops) / elapsed.Seconds(),
		cpuPerOp:    cpu / time.Duration(max(ops, 1)),
		allocsPerOp: float64(after.Mallocs-before.Mallocs) / float64(ops),
	}, nil
}

// repeat makes a call again and again on some goroutines, at least once, and returns how often.
func repeat(goroutines int, length time.Duration, call func() error) (int64, error) {
	var calls atomic.Int64
	var running sync.WaitGroup
	failures, started := make([]error, goroutines), time.Now()
	for i := range failures {
		running.Go(func() {
			for ; failures[i] == nil && (time.Since(started) < length || calls.Load() == 0); calls.Add(1) {
				failures[i] = call()
			}
		})
	}
	running.Wait()
	return calls.Load(), errors.Join(failures...)
}
