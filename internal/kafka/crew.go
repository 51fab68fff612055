package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A crew runs one goroutine for each partition of a membership.
type crew struct {
	ctx  context.Context
	work func(context.Context, int)

	mu   sync.Mutex
	jobs map[int32]job // until they have been stopped and have returned
}

type job struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (c *crew) start(partitions []int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, partition := range partitions {
		if _, running := c.jobs[partition]; running || c.ctx.Err() != nil {
			continue
		}
		ctx, cancel := context.WithCancel(c.ctx)
		done := make(chan struct{})
		c.jobs[partition] = job{cancel, done}
		go func() {
			defer close(done)
			c.work(ctx, int(partition))
		}()
	}
}

// stop cancels all the partitions' jobs before it waits for any.
func (c *crew) stop(partitions []int32) {
	stopping := map[int32]job{}
	c.mu.Lock()
	for _, partition := range partitions {
		if j, ok := c.jobs[partition]; ok {
			j.cancel()
			stopping[partition] = j
		}
	}
	c.mu.Unlock()
	for partition, j := range stopping {
		<-j.done
		c.mu.Lock()
		delete(c.jobs, partition)
		c.mu.Unlock()
	}
}

func (c *crew) partitions() []int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.jobs))
}
