package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/internal/load"
)

// A busy site's load comes at its own pace, whatever the server does: each
// millisecond, ten views of one video and a list page of fifty.
const (
	viewsEachTick = 10
	keysOnAPage   = 50
)

func clusterUnderSiteLoad() []line {
	const work = "cluster: 10k writes/s on one key and 50k key reads/s over 10M counters: "
	var pages, views, seen []time.Duration
	run := onCluster(postgres, func(b *testbed) (c comparison, err error) {
		if err = b.preload(); err == nil {
			pages, views, seen, err = b.runSite()
		}
		return c, err
	})
	quantile := func(times *[]time.Duration, q float64) measurement {
		return func(l *lab) (c comparison, err error) {
			if pages == nil {
				if _, err := run(l); err != nil {
					return c, err
				}
			}
			slices.Sort(*times)
			at := func(q float64) time.Duration { return (*times)[int(q*float64(len(*times)-1))] }
			return comparison{
				unit: milliseconds, remarks: []string{"one run; the median is " + formatDuration(at(0.5))},
				ours: contender{name: "reckon", samples: []sample{{value: at(q).Seconds() * 1000}}},
			}, nil
		}
	}
	return []line{
		{work + "p99 of a write", within(10, "ms"), quantile(&views, 0.99)},
		{work + "p99 of a read of 50", within(10, "ms"), quantile(&pages, 0.99)},
		{work + "the longest until the other node shows a write", within(1000, "ms"), quantile(&seen, 1)},
	}
}

// preload gives each counter the value 1, no faster than the database takes them.
func (b *testbed) preload() error {
	counts, err := b.join(b.Cluster)
	if err != nil {
		return err
	}
	defer counts.Close()
	const step = 100_000
	for n := range b.keys {
		if err := counts.Tally(b.ctx, videoKey(n), 1); err != nil {
			return err
		}
		if n%step == 0 && n > 0 {
			if err := b.awaitValue(videoKey(n-step), 1); err != nil {
				return err
			}
		}
	}
	for b.clients[0].DBSize(b.ctx).Val() < int64(b.keys) && b.sleep(time.Second) == nil {
		continue
	}
	return b.sleep(b.idle / 2)
}

// runSite times each request from when it was due, so that a stall counts against all that it delays.
func (b *testbed) runSite() (pages, views, seen []time.Duration, err error) {
	picker, err := load.NewPicker(load.Zipf, b.keys)
	if err != nil {
		return nil, nil, nil, err
	}
	var mu sync.Mutex
	var running sync.WaitGroup
	timed := func(times *[]time.Duration, due time.Time, request func() error) {
		running.Go(func() {
			failure := request()
			mu.Lock()
			defer mu.Unlock()
			if *times = append(*times, time.Since(due)); err == nil {
				err = failure
			}
		})
	}
	const hot = "video:hot"
	ticks, random, started := int(20*b.runLength/time.Millisecond), rand.NewPCG(1, 2), time.Now()
	for tick := 0; tick < ticks && b.ctx.Err() == nil; tick++ {
		due, node := started.Add(time.Duration(tick)*time.Millisecond), b.clients[tick%2]
		time.Sleep(time.Until(due))
		page := make([]string, keysOnAPage)
		for i := range page {
			page[i] = videoKey(int(picker.Pick(0, random)))
		}
		timed(&pages, due, func() error {
			values, err := node.MGet(b.ctx, page...).Result()
			if err == nil && slices.ContainsFunc(values, func(v any) bool { return v != "1" }) {
				err = fmt.Errorf("counters of 1 read as %v", values)
			}
			return err
		})
		timed(&views, due, func() error {
			_, err := node.Pipelined(b.ctx, func(p goredis.Pipeliner) error {
				for range viewsEachTick {
					p.Incr(b.ctx, hot)
				}
				return nil
			})
			return err
		})
		if probe := fmt.Sprint("video:probe:", tick); tick%1000 == 0 {
			timed(&seen, due, func() error {
				err := b.awaitValue(probe, 0) // so that the other node has a view to outlive
				if err = errors.Join(err, b.clients[0].Incr(b.ctx, probe).Err()); err == nil {
					err = b.awaitValue(probe, 1)
				}
				return err
			})
		}
	}
	if running.Wait(); err == nil {
		err = b.awaitValue(hot, int64(ticks*viewsEachTick))
	}
	return pages, views, seen, err
}
