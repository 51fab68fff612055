package reckon

import (
	"context"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// A Write is one step of a batch. Each is built by the function named like the
// [Client] method that does it alone, and takes the same options.
type Write struct{ request request }

// A Result is the outcome of one [Write].
type Result struct {
	// Value is the counter's new value, or the set's new size.
	Value int64
	// Changed says whether the write did anything: for a view, whether it counted.
	Changed bool
	// Undecided says that a view of a buffered key may yet turn out to be a
	// repeat, which only the server can tell. Value leaves it out.
	Undecided bool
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
	return Result{Value: r.Value, Changed: r.Changed, Undecided: r.Doubts.Has(op.Undecided), Err: asError(r.Err)}
}
