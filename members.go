package reckon

import (
	"context"

	"github.com/reckon/reckon/internal/op"
)

// AddMember puts a member in a set, as for a like. It returns the set's size,
// and whether the member is new. It takes [ID] and [At].
func (c *Client) AddMember(ctx context.Context, key, member string, options ...Option) (size int64, changed bool, err error) {
	result := c.write(ctx, AddMember(key, member, options...))
	return result.Value, result.Changed, result.Err
}

// RemoveMember takes a member out of a set. It returns the set's size, and
// whether the member was there. It takes [ID] and [At].
func (c *Client) RemoveMember(ctx context.Context, key, member string, options ...Option) (size int64, changed bool, err error) {
	result := c.write(ctx, RemoveMember(key, member, options...))
	return result.Value, result.Changed, result.Err
}

// AddToSketch puts a member in a sketch, as PFADD does, and reports whether
// the sketch changed. [Client.Counts] reads it. It takes [ID].
func (c *Client) AddToSketch(ctx context.Context, key, member string, options ...Option) (changed bool, err error) {
	result := c.write(ctx, AddToSketch(key, member, options...))
	return result.Changed, result.Err
}

// AddMember is [Client.AddMember] for a batch.
func AddMember(key, member string, options ...Option) Write {
	o := op.Op{Code: op.Insert, Kind: op.MemberSet, Key: []byte(key), Field: []byte(member)}
	return Write{newRequest("AddMember", o, options, optionID, optionAt)}
}

// RemoveMember is [Client.RemoveMember] for a batch.
func RemoveMember(key, member string, options ...Option) Write {
	o := op.Op{Code: op.Delete, Kind: op.MemberSet, Key: []byte(key), Field: []byte(member)}
	return Write{newRequest("RemoveMember", o, options, optionID, optionAt)}
}

// AddToSketch is [Client.AddToSketch] for a batch.
func AddToSketch(key, member string, options ...Option) Write {
	o := op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte(key), Field: []byte(member)}
	return Write{newRequest("AddToSketch", o, options, optionID)}
}

// CountSketches returns the number of distinct members in some sketches
// together, as PFCOUNT does, and whether that is an estimate.
func (c *Client) CountSketches(ctx context.Context, key string, others ...string) (members int64, estimated bool, err error) {
	result := c.gather(ctx, op.Union, key, others)
	return result.Value, result.Estimated, asError(result.Err)
}

// MergeSketches adds the members of other sketches to one, as PFMERGE does.
func (c *Client) MergeSketches(ctx context.Context, into string, others ...string) error {
	return asError(c.gather(ctx, op.Merge, into, others).Err)
}

// gather runs an op on a sketch together with others.
func (c *Client) gather(ctx context.Context, code op.Code, key string, others []string) op.Result {
	if err := op.CheckCount("keys", 1+len(others)); err != nil {
		return op.Result{Err: err}
	}
	ops := make([]op.Op, 0, len(others)+1)
	for _, other := range others {
		ops = append(ops, op.Op{Code: op.Gather, Kind: op.Sketch, Flags: op.Joined, Key: []byte(other)})
	}
	ops = append(ops, op.Op{Code: code, Kind: op.Sketch, Flags: op.Joined, Key: []byte(key)})
	c.backend.Do(ctx, ops)
	return ops[len(others)].Result
}
