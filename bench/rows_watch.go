package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	watcherCount = 5000
	// A tick is a millisecond.
	watchedWritesEachTick = 10
	watchedKey            = "video:watched"
)

// watching has one run, which gives both its lines.
func watching() []line {
	const work = "5,000 watchers of a key that takes 10k writes/s: "
	setup := lineUp(watchedCounter, durable, durable)[0]
	var result *watchResult
	reporting := func(u unit, value func() float64) measurement {
		return func(l *lab) (comparison, error) {
			if result == nil {
				defer l.discard(setup)
				s, err := l.server(setup)
				if err == nil {
					result, err = s.serveWatchers()
				}
				if err != nil {
					return comparison{}, err
				}
			}
			return comparison{
				unit: u, ours: contender{name: "reckon", samples: []sample{{value: value()}}},
				remarks: []string{fmt.Sprintf("one run; the server took %.0f%% of a core, the writes included", 100*result.cores)},
			}, nil
		}
	}
	return []line{
		{work + "the furthest that any is behind", within(1000, "ms"), reporting(milliseconds, func() float64 { return result.behind.Seconds() * 1000 })},
		{work + "resident memory for each", within(50_000, "B"), reporting(bytesEach, func() float64 { return result.bytesEach })},
	}
}

var watchedCounter = alike("video:{n}", writeShare(1, 1), "INCR {key}", total{read: "GET {key}", perWrite: 1})

type watchResult struct {
	behind           time.Duration
	bytesEach, cores float64
}

// A pacedLoad is writes that fall due at a fixed rate, so that a value says when the next one was due.
type pacedLoad struct {
	ticks   int
	started atomic.Pointer[time.Time]
}

func (p *pacedLoad) total() int64 { return int64(p.ticks * watchedWritesEachTick) }

// behind is how long a watcher that shows a value has been missing a write.
func (p *pacedLoad) behind(shown int64) time.Duration {
	return time.Since(*p.started.Load()) - time.Duration(shown/watchedWritesEachTick)*time.Millisecond
}

// send catches up with whatever fell due while it waited for the last replies.
func (p *pacedLoad) send(ctx context.Context, client *goredis.Client) error {
	started := time.Now()
	p.started.Store(&started)
	for sent := 0; sent < p.ticks; {
		time.Sleep(time.Until(started.Add(time.Duration(sent) * time.Millisecond)))
		due := min(int(time.Since(started)/time.Millisecond)+1, p.ticks)
		_, err := client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for range (due - sent) * watchedWritesEachTick {
				pipe.Incr(ctx, watchedKey)
			}
			return nil
		})
		if sent = due; err != nil {
			return err
		}
	}
	return nil
}

// follow reads a watch up to the last write, and returns the furthest that it was behind.
func (p *pacedLoad) follow(events *bufio.Scanner) (furthest time.Duration, err error) {
	for shown := int64(0); shown < p.total(); {
		if !events.Scan() {
			return 0, errors.Join(fmt.Errorf("a watch ended at %d of %d", shown, p.total()), events.Err())
		}
		_, text, isCount := strings.Cut(events.Text(), `"value":`)
		if !isCount || text == "0}" && shown == 0 {
			continue
		}
		value, err := strconv.ParseInt(strings.TrimSuffix(text, "}"), 10, 64)
		if err != nil || value <= shown || value > p.total() {
			return 0, fmt.Errorf("after %d of %d, a watch got %s", shown, p.total(), events.Text())
		}
		furthest, shown = max(furthest, p.behind(shown)), value
	}
	return furthest, nil
}

func (s *server) serveWatchers() (*watchResult, error) {
	writes := &pacedLoad{ticks: int(4 * s.lab.runLength / time.Millisecond)}
	ctx, cancel := context.WithTimeout(s.lab.ctx, 4*s.lab.runLength+2*time.Minute)
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.node.URL()+"/v1/watch?key="+watchedKey, nil)
	if err != nil {
		return nil, err
	}
	behind, failures := make([]time.Duration, watcherCount), make([]error, watcherCount)
	for i := range watcherCount {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		following.Go(func() {
			defer response.Body.Close()
			behind[i], failures[i] = writes.follow(bufio.NewScanner(response.Body))
		})
	}

	client := s.client()
	defer client.Close()
	cpu, err := timed(s.PID(), func() error { return writes.send(ctx, client) })
	if err != nil {
		return nil, err
	}
	took := time.Since(*writes.started.Load())
	now, err := usageOf(s.PID())
	following.Wait()
	return &watchResult{
		behind: slices.Max(behind), cores: cpu.Seconds() / took.Seconds(), bytesEach: float64(now.residentBytes-s.emptyBytes) / watcherCount,
	}, cmp.Or(err, cmp.Or(failures...))
}
