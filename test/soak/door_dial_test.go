//go:build external && linux

package soak

import (
	"context"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/op"
)

type dialFront struct{ *reckon.Client }

func optionsOf(o op.Op) (options []reckon.Option) {
	if len(o.ID) > 0 {
		options = append(options, reckon.ID(string(o.ID)))
	}
	if o.Kind == op.Hash {
		options = append(options, reckon.Field(string(o.Field)))
	}
	if o.Flags.Has(op.HasMin) {
		options = append(options, reckon.Min(o.Min), reckon.Max(o.Max))
	}
	return options
}

func (f dialFront) call(ctx context.Context, r request) (reply, error) {
	o := r[0]
	if !o.Code.IsWrite() {
		return f.read(ctx, r)
	}
	key, member, id := string(o.Key), string(o.Field), string(o.ID)
	options, ttl := optionsOf(o), time.Duration(o.Expiry)*time.Millisecond
	var adds []reckon.Write
	for _, add := range r[1:] {
		adds = append(adds, reckon.Add(string(add.Key), add.Amount, optionsOf(add)...))
	}
	switch blind := o.Flags.Has(op.Blind); {
	case o.Code == op.Add && blind:
		return reply{}, f.Tally(ctx, key, o.Amount)
	case o.Code == op.View && blind:
		return reply{}, f.TallyView(ctx, key, string(o.Visitor))
	case o.Code == op.Add:
		value, err := f.Add(ctx, key, o.Amount, options...)
		return valued(value), err
	case o.Code == op.View:
		value, _, err := f.View(ctx, key, string(o.Visitor), options...)
		return valued(value), err
	case o.Code == op.Set:
		return reply{}, f.Set(ctx, key, o.Amount, options...)
	case o.Kind == op.Sketch:
		_, err := f.AddToSketch(ctx, key, member, options...)
		return reply{}, err
	case o.Code == op.Insert:
		_, did, err := f.AddMember(ctx, key, member, options...)
		return changed(did), err
	case o.Kind == op.MemberSet:
		_, did, err := f.RemoveMember(ctx, key, member, options...)
		return changed(did), err
	case o.Code == op.Delete:
		did, err := f.Delete(ctx, key, options...)
		return changed(did), err
	case o.Code == op.Expire:
		did, err := f.Expire(ctx, key, ttl, options...)
		return changed(did), err
	case o.Code == op.Hold:
		state, _, err := f.Hold(ctx, id, ttl, adds...)
		return stated(string(state)), err
	case o.Code == op.Confirm:
		return valued(int64(op.Confirmed)), f.Confirm(ctx, id)
	case o.Code == op.Cancel:
		state, err := f.Cancel(ctx, id)
		return stated(string(state)), err
	}
	results, err := f.Atomic(ctx, adds, options...)
	return reply{values: each(results, func(r reckon.Result) int64 { return r.Value })}, err
}

func (f dialFront) read(ctx context.Context, r request) (reply, error) {
	switch key := string(r[0].Key); r[0].Code {
	case op.Get:
		value, err := f.Get(ctx, key, optionsOf(r[0])...)
		return valued(value), err
	case op.Count:
		counts, err := f.Counts(ctx, each(r, func(o op.Op) string { return string(o.Key) }))
		return reply{values: each(counts, func(c reckon.Count) int64 { return c.Value })}, err
	case op.Visitors:
		visitors, _, err := f.Visitors(ctx, key)
		return valued(visitors), err
	case op.History:
		points, err := f.History(ctx, key, reckon.ByHour, f.Today().AddDays(-2), f.Today().AddDays(2))
		return reply{values: each(points, func(p reckon.Point) int64 { return p.Value })}, err
	default:
		counts, err := f.Top(ctx, key, topLimit)
		got := reply{ranks: map[string]int64{}}
		for _, c := range counts {
			got.ranks[c.Key] = c.Value
		}
		return got, err
	}
}

func each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
