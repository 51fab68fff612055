// Package reckon counts views, likes and stock, and keeps every write that it
// acknowledges.
//
// A [Client] comes from [Dial], which reaches a server, or from embedded.Open,
// which runs a node inside the program.
package reckon

import (
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/buffer"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A Client reads and changes counts. It is safe for concurrent use.
type Client struct {
	backend  Backend
	buffer   *buffer.Buffer
	calendar func() config.Calendar
}

// Backend is what a Client calls. Only this module can implement it.
type Backend interface {
	Do(ctx context.Context, ops []op.Op)
	Tally(ctx context.Context, key string, delta int64) *op.Error
	Buffer() *buffer.Buffer
	Flush(ctx context.Context) error
	Close() error
}

// NewClient is for the packages that open a backend, such as embedded.
func NewClient(backend Backend, calendar config.Calendar) *Client {
	return &Client{backend: backend, buffer: backend.Buffer(), calendar: func() config.Calendar { return calendar }}
}

// Add adds delta to a counter, which starts at 0, and returns its new value.
// It takes [ID], [Field], [Min], [Max] and [At].
func (c *Client) Add(ctx context.Context, key string, delta int64, options ...Option) (int64, error) {
	result := c.write(ctx, Add(key, delta, options...))
	return result.Value, result.Err
}

// Tally is Add for a caller that does not need the total. On a buffered key it
// takes nanoseconds, does not allocate, and never waits for a server.
func (c *Client) Tally(ctx context.Context, key string, delta int64) error {
	if c.buffer.TryAdd(key, delta) {
		return nil
	}
	return asError(c.backend.Tally(ctx, key, delta))
}

// Set gives a counter a value, and keeps its expiry. It takes [ID], [Field] and [TTL].
func (c *Client) Set(ctx context.Context, key string, value int64, options ...Option) error {
	return c.write(ctx, Set(key, value, options...)).Err
}

// Delete removes a key of any kind, and reports whether there was one. It takes [ID] and [Field].
func (c *Client) Delete(ctx context.Context, key string, options ...Option) (bool, error) {
	result := c.write(ctx, Delete(key, options...))
	return result.Changed, result.Err
}

// Expire makes a key end after ttl, and reports whether there is such a key. It takes [ID].
func (c *Client) Expire(ctx context.Context, key string, ttl time.Duration, options ...Option) (bool, error) {
	result := c.write(ctx, Expire(key, ttl, options...))
	return result.Changed, result.Err
}

// Persist removes a key's expiry, and reports whether it had one. It takes [ID].
func (c *Client) Persist(ctx context.Context, key string, options ...Option) (bool, error) {
	result := c.write(ctx, Persist(key, options...))
	return result.Changed, result.Err
}

// Flush returns once every write that was acknowledged before the call is on
// disk. Only writes to buffered keys are ever not. See [AsUndelivered].
func (c *Client) Flush(ctx context.Context) error { return c.backend.Flush(ctx) }

// Close flushes, and releases what the client holds. Later calls return [ErrUnavailable].
func (c *Client) Close() error { return c.backend.Close() }

// do runs one op, unless building it has failed.
func (c *Client) do(ctx context.Context, r request) op.Result {
	if r.Err != nil {
		return r.Result
	}
	ops := []op.Op{r.Op}
	c.backend.Do(ctx, ops)
	return ops[0].Result
}

// list runs one op for its listing, which is empty after an error.
func (c *Client) list(ctx context.Context, r request) (op.Listing, error) {
	result := c.do(ctx, r)
	if result.Listing == nil {
		return op.Listing{}, asError(result.Err)
	}
	return *result.Listing, nil
}

func convert[From, To any](items []From, each func(From) To) []To {
	converted := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		converted = append(converted, each(item))
	}
	return converted
}
