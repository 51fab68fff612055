package reckon

import (
	"cmp"
	"context"

	"github.com/reckon/reckon/internal/op"
)

// Get returns a counter's value, which is 0 if there is no such key. It takes [Field].
func (c *Client) Get(ctx context.Context, key string, options ...Option) (int64, error) {
	result := c.do(ctx, newRequest("Get", op.Op{Code: op.Get, Kind: op.Counter, Key: []byte(key)}, options, optionField))
	return result.Value, asError(result.Err)
}

// A Count is what one key holds.
type Count struct {
	Key string
	// Value is a counter's value, or the number of a hash's fields or of a set's
	// or a sketch's members. It is 0 if there is no such key.
	Value int64
	// Fields is set for a hash.
	Fields map[string]int64
	// HasMember says that the key is a set that holds the [Member] asked for.
	HasMember bool
	// Estimated says that the key is a sketch too large to count exactly.
	Estimated bool
	// Stale says that the server could not be read, and [AllowStale] let an old count through.
	Stale bool
}

// Counts reads keys of any kind at one moment, and returns them in the order
// asked for. It takes [Field], to read that field of each, or [Member]; and
// [MaxAge] and [AllowStale]. Away from the counts, "one moment" holds for strong keys.
func (c *Client) Counts(ctx context.Context, keys []string, options ...Option) ([]Count, error) {
	r := newRequest("Counts", op.Op{Code: op.Count, Flags: op.Joined}, options, optionField, optionMember, optionMaxAge, optionStale)
	if r.Kind == op.Hash && r.Flags.Has(op.WithMember) {
		r.refuse("Counts takes Field or Member, not both")
	}
	if err := cmp.Or(r.Err, op.CheckCount("keys", len(keys))); err != nil {
		return nil, err
	}
	if r.Kind == op.Hash {
		r.Code = op.Get
	}
	ops := make([]op.Op, len(keys))
	for i, key := range keys {
		ops[i] = r.Op
		ops[i].Key = []byte(key)
	}
	c.backend.Do(ctx, ops)

	counts := make([]Count, len(keys))
	for i := range ops {
		if err := ops[i].Err; err != nil {
			return nil, asError(err)
		}
		counts[i] = Count{Key: keys[i], Value: ops[i].Value, HasMember: ops[i].HasMember, Estimated: ops[i].Estimated}
		counts[i].Stale = ops[i].Doubts.Has(op.Stale)
		if ops[i].Holds == op.Hash {
			counts[i].Fields = make(map[string]int64, ops[i].Value)
			for _, field := range ops[i].Entries() {
				counts[i].Fields[string(field.Name)] = field.Value
			}
		}
	}
	return counts, nil
}
