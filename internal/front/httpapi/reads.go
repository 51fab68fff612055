package httpapi

import (
	"cmp"

	"github.com/reckon/reckon/internal/op"
)

const (
	// rangeParams are taken by every read of a range of days.
	rangeParams = paramField | paramFrom | paramTo

	defaultTopLimit = 10
)

// read runs the one op that the query describes. Its result has a Listing.
func (x *exchange) read(code op.Code, kind op.Kind, needs params) (*op.Result, *op.Error) {
	a := &x.arguments
	if err := a.need(needs); err != nil {
		return nil, err
	}
	switch keys := x.ops; {
	case len(keys) > 1:
		return nil, op.Errorf(op.Invalid, "key is given twice")
	case len(keys) == 1:
		a.op.Key = keys[0].Key
	}
	a.aim(code, kind)
	x.ops = append(x.ops[:0], a.op)

	x.run()
	result := &x.ops[0].Result
	result.Listing = cmp.Or(result.Listing, &op.Listing{})
	return result, result.Err
}

func (a *arguments) defaultLimit(limit int64) {
	if !a.given.has(paramLimit) {
		a.op.Amount = limit
	}
}

func (x *exchange) visitors() *op.Error {
	result, err := x.read(op.Visitors, op.Counter, paramKey)
	if err != nil {
		return err
	}
	x.reply.raw(`{"value":`).number(result.Value).raw(`,"estimated":`).boolean(result.Estimated).staleness(result).raw("}")
	return x.sendJSON()
}

func (x *exchange) history() *op.Error {
	result, err := x.read(op.History, op.Any, paramKey|paramFrom)
	if err != nil {
		return err
	}
	x.reply.raw(`{"points":[`)
	for i, point := range result.Listing.Points {
		x.reply.separate(i).raw(`{"start":`).moment(point.Start).raw(`,"value":`).number(point.Value).raw("}")
	}
	x.reply.raw("]").staleness(result).raw("}")
	return x.sendJSON()
}

func (x *exchange) top() *op.Error {
	x.arguments.defaultLimit(defaultTopLimit)
	result, err := x.read(op.Top, op.Any, paramPrefix)
	if err != nil {
		return err
	}
	x.reply.raw(`{"counts":[`)
	for i, entry := range result.Listing.Entries {
		x.reply.separate(i).raw(`{"key":`).name(entry.Name).raw(`,"value":`).number(entry.Value).raw("}")
	}
	x.reply.raw("]}")
	return x.sendJSON()
}
