package reckon

import (
	"context"

	"github.com/reckon/reckon/internal/buffer"
)

// A Counter is a handle to one counter, for hot paths: its Tally does not even
// look the key up. It is safe for concurrent use, holds no resources, and stays
// good when the key is deleted.
type Counter struct {
	handle buffer.Handle
	client *Client
}

// Counter returns a handle to the counter with the given key.
func (c *Client) Counter(key string) *Counter {
	counter := &Counter{client: c}
	counter.handle.Init(c.buffer, key)
	return counter
}

// Tally is [Client.Tally] on this counter.
func (c *Counter) Tally(ctx context.Context, delta int64) error {
	if c.handle.TryAdd(delta) {
		return nil
	}
	return c.client.Tally(ctx, c.handle.Key(), delta)
}

// Add is [Client.Add] on this counter.
func (c *Counter) Add(ctx context.Context, delta int64, options ...Option) (int64, error) {
	return c.client.Add(ctx, c.handle.Key(), delta, options...)
}

// Get is [Client.Get] on this counter.
func (c *Counter) Get(ctx context.Context) (int64, error) { return c.client.Get(ctx, c.handle.Key()) }
