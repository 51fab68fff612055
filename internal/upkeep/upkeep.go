// Package upkeep runs the work that goes on beside requests.
package upkeep

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Work does a piece of upkeep, and returns the pause before the next.
type Work func(ctx context.Context) (pause time.Duration, err error)

// A Crew is goroutines that stop together.
type Crew struct {
	ctx     context.Context //nolint:containedctx // it is the crew's own lifetime
	stop    context.CancelFunc
	running sync.WaitGroup
	logger  *slog.Logger
}

// NewCrew returns a crew that works until Stop, or until ctx ends.
func NewCrew(ctx context.Context, logger *slog.Logger) *Crew {
	ctx, stop := context.WithCancel(ctx)
	return &Crew{ctx: ctx, stop: stop, logger: logger}
}

// Go calls run, which is to return when its context ends.
func (c *Crew) Go(run func(ctx context.Context)) { c.running.Go(func() { run(c.ctx) }) }

// Every calls work after first, and then after each pause that it returns. Of
// a run of failures it logs the first.
func (c *Crew) Every(first time.Duration, what string, work Work) { c.On(nil, first, what, work) }

// On is Every, except that a signal cuts a pause short.
func (c *Crew) On(signal Signal, first time.Duration, what string, work Work) {
	c.Go(func(ctx context.Context) {
		timer := time.NewTimer(first)
		defer timer.Stop()
		for failing := false; ; {
			select {
			case <-ctx.Done():
			case <-timer.C:
			case <-signal:
			}
			if ctx.Err() != nil {
				return
			}
			pause, err := work(ctx)
			switch {
			case ctx.Err() != nil:
			case err != nil && !failing:
				c.logger.Error("cannot "+what+"; will keep trying", "error", err)
			case err == nil && failing:
				c.logger.Info("can " + what + " again")
			}
			failing = err != nil
			timer.Reset(pause)
		}
	})
}

// Stop ends the work and waits for it.
func (c *Crew) Stop() {
	c.stop()
	c.running.Wait()
}

// A Signal wakes one goroutine. Raising it again before it is seen does nothing.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep pauses, and reports whether it got to the end before ctx did.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
