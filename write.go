package reckon

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// A Write is one step of a batch. Each is built by the function named like the
// [Client] method that does it alone, and takes the same options.
type Write struct{ request request }

// A Result is the outcome of one [Write].
type Result struct {
	// Value is the counter's new value.
	Value int64
	// Changed says whether the write did anything.
	Changed bool
	// Err, if not nil, is why the write was refused.
	Err error
}

// Add is [Client.Add] for a batch.
func Add(key string, delta int64, options ...Option) Write {
	o := op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}
	return Write{newRequest("Add", o, options, optionID, optionField, optionMin, optionMax, optionAt)}
}

// Set is [Client.Set] for a batch.
func Set(key string, value int64, options ...Option) Write {
	o := op.Op{Code: op.Set, Kind: op.Counter, Flags: op.KeepExpiry, Key: []byte(key), Amount: value}
	r := newRequest("Set", o, options, optionID, optionField, optionTTL)
	if r.Kind == op.Hash && r.Flags.Has(op.ExpiresIn) {
		r.refuse("a field has no ttl of its own; expire its key instead")
	}
	return Write{r}
}

// Delete is [Client.Delete] for a batch.
func Delete(key string, options ...Option) Write {
	return Write{newRequest("Delete", op.Op{Code: op.Delete, Key: []byte(key)}, options, optionID, optionField)}
}

// Expire is [Client.Expire] for a batch.
func Expire(key string, ttl time.Duration, options ...Option) Write {
	r := newRequest("Expire", op.Op{Code: op.Expire, Key: []byte(key)}, options, optionID)
	r.expireIn(ttl)
	return Write{r}
}

// Persist is [Client.Persist] for a batch.
func Persist(key string, options ...Option) Write {
	return Write{newRequest("Persist", op.Op{Code: op.Expire, Flags: op.Persist, Key: []byte(key)}, options, optionID)}
}

func (c *Client) write(ctx context.Context, w Write) Result { return resultOf(c.do(ctx, w.request)) }

func resultOf(r op.Result) Result {
	return Result{Value: r.Value, Changed: r.Changed, Err: asError(r.Err)}
}

// Batch applies writes in order, for the price of one, and returns a result
// for each: one that is refused does not stop the others. If any is malformed,
// Batch returns an error and applies none.
func (c *Client) Batch(ctx context.Context, writes ...Write) ([]Result, error) {
	if err := op.CheckCount("writes", len(writes)); err != nil {
		return nil, err
	}
	ops := make([]op.Op, len(writes))
	for i, w := range writes {
		ops[i] = w.request.Op
		if err := cmp.Or(ops[i].Err, ops[i].Check()); err != nil {
			return nil, fmt.Errorf("write %d: %w", i, err)
		}
	}
	c.backend.Do(ctx, ops)
	results := make([]Result, len(ops))
	for i := range ops {
		results[i] = resultOf(ops[i].Result)
	}
	return results, nil
}
