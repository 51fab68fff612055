package reckon

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reckon/reckon/internal/op"
)

// Batch applies writes in order, for the price of one, and returns a result
// for each: one that is refused does not stop the others. If any is malformed,
// Batch returns an error and applies none.
func (c *Client) Batch(ctx context.Context, writes ...Write) ([]Result, error) {
	ops, err := opsOf(writes, 0)
	if err != nil {
		return nil, err
	}
	c.backend.Do(ctx, ops)
	return resultsOf(ops), nil
}

// Atomic applies writes to strong keys in order, all of them or none, and no
// read sees some without the others. If one is refused, that is the error. It
// takes [ID], which stands for the whole batch and is unique among atomic batches.
func (c *Client) Atomic(ctx context.Context, writes []Write, options ...Option) ([]Result, error) {
	head := newRequest("Atomic", op.Op{Code: op.Atomic}, options, optionID)
	if head.Err != nil {
		return nil, head.Err
	}
	ops, err := unitOf(head.Op, writes)
	if err != nil {
		return nil, err
	}
	if c.backend.Do(ctx, ops); ops[0].Err != nil {
		return nil, asError(ops[0].Err)
	}
	return resultsOf(ops[1:]), nil
}

// opsOf checks writes, and returns their ops after a number of empty places.
func opsOf(writes []Write, places int) ([]op.Op, error) {
	if err := op.CheckCount("writes", len(writes)); err != nil {
		return nil, err
	}
	ops := make([]op.Op, places+len(writes))
	for i := range writes {
		o := &ops[places+i]
		*o = writes[i].request.Op
		if err := cmp.Or(o.Err, o.Check()); err != nil {
			return nil, fmt.Errorf("write %d: %w", i, err)
		}
	}
	return ops, nil
}

// unitOf returns an op, and joined to it the writes that it heads.
func unitOf(head op.Op, writes []Write) ([]op.Op, error) {
	ops, err := opsOf(writes, 1)
	if err != nil {
		return nil, err
	}
	for i := range ops {
		ops[i].Flags |= op.Joined
	}
	head.Amount = int64(len(writes))
	ops[0] = head
	return ops, nil
}

func resultsOf(ops []op.Op) []Result {
	results := make([]Result, len(ops))
	for i := range ops {
		results[i] = resultOf(ops[i].Result)
	}
	return results
}
