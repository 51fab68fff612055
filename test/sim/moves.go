package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A move is one of the things that dice may draw. A new op is a row here and a case in Model.
type move[T any] struct {
	weight int // out of maxWeight
	draw   func(d *Dice) T
}

const maxWeight = 20

func draw[T any](d *Dice, moves []move[T]) T {
	for {
		if m := pick(d, moves...); d.IntN(maxWeight) < m.weight {
			return m.draw(d)
		}
	}
}

// writes are those that may be part of an atomic batch.
var writes = []move[op.Op]{
	{20, func(d *Dice) op.Op { return d.dated(d.bounded(d.aimed(Add(d.counter(), d.amount())))) }},
	{12, func(d *Dice) op.Op { return Add(d.longKey(), d.amount()) }},
	{8, func(d *Dice) op.Op { return d.dated(OnField(d.name(), Add(d.hash(), d.amount()))) }},
	{4, func(d *Dice) op.Op { return d.aimed(Add(d.of("stock:", keysOfPrefix), 12)) }},
	{4, func(d *Dice) op.Op {
		key := d.of("capped:", 6)
		return pick(d, Add(key, 1), Like(key, "u"), View(key, "u"), Set(key, 1), Delete(key), Delete(key))
	}},
	{4, func(d *Dice) op.Op {
		o := d.on(op.AddWithin, op.Counter, d.counter())
		o.Amount, o.Flags = d.amount(), pick(d, 0, op.Saturate)
		return d.expiring(d.bounded(o), 0, 0, 0, op.ExpiresIn, op.ExpiresAt, op.ExpiresIn|op.IfNoExpiry, op.Persist)
	}},
	{4, func(d *Dice) op.Op {
		o := Set(d.counter(), d.amount())
		o.Flags, o.Expected = pick(d, 0, 0, 0, op.IfAbsent, op.IfPresent, op.IfEqual, op.IfNotEqual), d.amount()
		return d.expiring(o, 0, 0, op.KeepExpiry, op.ExpiresIn, op.ExpiresAt)
	}},
	{2, func(d *Dice) op.Op { return OnField(d.name(), Set(d.hash(), d.amount())) }},
	{3, func(d *Dice) op.Op { return d.on(op.Delete, pick(d, op.Any, op.Any, op.Counter), d.key()) }},
	{4, func(d *Dice) op.Op { return OnField(d.name(), Delete(d.under("hash:", "page:", "stock:"))) }},
	{3, func(d *Dice) op.Op { return pick(d, Delete(d.longKey()), Expire(d.longKey(), d.millis())) }},
	{4, func(d *Dice) op.Op {
		o := d.on(op.Expire, op.Any, d.key())
		if o.Flags = pick(d, op.Persist, 0, 0, op.IfNoExpiry, op.IfExpiry, op.IfLater, op.IfSooner); o.Flags == op.Persist {
			return o
		}
		return d.expiring(o, op.ExpiresIn, op.ExpiresAt)
	}},
	{12, func(d *Dice) op.Op { return d.dated(Like(d.set(), d.name())) }},
	{7, func(d *Dice) op.Op { return d.dated(Unlike(d.set(), d.name())) }},
	{20, func(d *Dice) op.Op { return d.dated(d.aimed(View(d.page(), d.of("visitor", pick(d, 3, 30))))) }},
	{2, func(d *Dice) op.Op { return View(d.counter(), pick(d, "", "visitor")) }},
	{4, func(d *Dice) op.Op { return d.sketched(d.under("sketch:")) }},
}

var reads = []move[op.Op]{
	{4, func(d *Dice) op.Op { return d.aimed(Get(d.key())) }},
	{4, func(d *Dice) op.Op { return Count(pick(d, d.key(), d.longKey())) }},
	{3, func(d *Dice) op.Op {
		return op.Op{Code: op.Count, Flags: op.WithMember, Key: []byte(d.set()), Field: []byte(d.name())}
	}},
	{2, func(d *Dice) op.Op { return d.on(pick(d, op.Size, op.List), op.MemberSet, d.set()) }},
	{2, func(d *Dice) op.Op { return d.on(pick(d, op.Size, op.List), op.Hash, d.hash()) }},
	{2, func(d *Dice) op.Op { return d.on(pick(d, op.Inspect, op.Mergeable), op.Any, d.key()) }},
	{6, func(d *Dice) op.Op { return d.aimed(pick(d, Visitors(d.page()), d.ranged(Visitors(d.page())))) }},
	{5, func(d *Dice) op.Op {
		o := d.ranged(d.aimed(d.on(op.History, op.Any, d.under("page:", "page:exact:", "post:", "stock:"))))
		o.Amount = pick[int64](d, op.StepDay, op.StepHour)
		return o
	}},
	{10, func(d *Dice) op.Op {
		o := op.Op{Code: op.Top, Key: []byte(pick(d, rankedPrefixes...)), Amount: 1 + d.Int64N(4)}
		o = pick(d, o, o, OnField(d.name(), o))
		return pick(d, o, d.ranged(o))
	}},
	{1, func(d *Dice) op.Op { return d.on(op.Registers, op.Sketch, d.under("sketch:")) }},
	{2, func(d *Dice) op.Op { return GetHold(d.holdID()) }},
}

var requests = []move[[]op.Op]{
	{20, func(d *Dice) []op.Op { return Unit(d.write()) }},
	{20, func(d *Dice) []op.Op { return Unit(d.write()) }},
	{12, func(d *Dice) []op.Op { return Unit(draw(d, reads)) }},
	{4, func(d *Dice) []op.Op { return Atomic(pick(d, "", d.of("batch", 500)), d.several(3, d.write)...) }},
	{8, func(d *Dice) []op.Op { return Hold(d.holdID(), d.millis(), d.several(2, d.change)...) }},
	{2, func(d *Dice) []op.Op { return Hold(d.of("abandoned", 1e9), d.millis(), d.change()) }},
	{3, func(d *Dice) []op.Op { // a checkout in one go
		id := d.of("order", 1e9)
		return append(Hold(id, d.millis(), d.several(2, d.change)...), pick(d, Confirm(id), Cancel(id)))
	}},
	{3, func(d *Dice) []op.Op {
		return Unit(pick(d, Confirm(d.holdID()), Confirm(d.holdID()), Cancel(d.holdID())))
	}},
	{2, func(d *Dice) []op.Op {
		ops := d.several(3, func() op.Op { return d.on(op.Gather, op.Sketch, d.under("sketch:")) })
		if last := &ops[len(ops)-1]; d.oneIn(2) {
			last.Code = op.Union
		} else {
			last.Code, last.ID = op.Merge, []byte(pick(d, "", "merge"))
		}
		return ops
	}},
	{1, func(d *Dice) []op.Op { // enough members to take a sketch toward its next form
		key := d.of("sketch:", 2)
		return d.several(pick(d, 10, 10, 900), func() op.Op { return d.sketched(key) })
	}},
	{1, func(d *Dice) []op.Op { // a collection that ends and begins again
		key := d.under("post:", "hash:")
		return []op.Op{Delete(key), pick(d, Like(key, d.name()), OnField(d.name(), Add(key, 1)))}
	}},
	{1, func(d *Dice) []op.Op { return Unit(op.Op{Code: pick(d, op.Sweep, op.Prune, op.Adopt)}) }},
}

func (d *Dice) write() op.Op {
	o := draw(d, writes)
	if d.oneIn(4) {
		o.ID = []byte(d.of("id", 200))
	}
	return o
}

// change draws one change of a hold.
func (d *Dice) change() op.Op {
	o := d.bounded(d.aimed(Add(d.under("stock:", "stock:", "counter:", "hash:"), d.amount())))
	if o.Amount == 0 {
		o.Amount = -1
	}
	return o
}

func (d *Dice) sketched(key string) op.Op {
	o := d.on(op.Insert, op.Sketch, key)
	o.Field = []byte(d.of("member", pick[int](d, 10, 1e6, 1e6, 1e6)))
	return o
}

func (d *Dice) several(most int, draw func() op.Op) []op.Op {
	ops := make([]op.Op, 1+d.IntN(most))
	for i := range ops {
		ops[i] = draw()
	}
	return ops
}

// Unit draws a unit: mostly one request, sometimes a transaction of several.
func (d *Dice) Unit() []op.Op {
	ops := draw(d, requests)
	for d.oneIn(5) {
		ops = append(ops, draw(d, requests)...)
	}
	return Unit(ops...)
}

// Retries returns, each as a unit of its own, the requests among ops that carry an id.
func Retries(ops []op.Op) (retries []op.Op) {
	for _, request := range Requests(ops) {
		if len(request[0].ID) > 0 {
			request = slices.Clone(request)
			request[0].Flags &^= op.Joined
			retries = append(retries, request...)
		}
	}
	return retries
}

// Audit returns reads of what dice can have left in a node beyond its Keys:
// visitors, history, top lists and holds. It also makes the reads that come in pages.
func Audit(now int64) (reads []op.Op) {
	today := config.DateOf(time.UnixMilli(now).UTC())
	for _, prefix := range rankedPrefixes {
		aims := []op.Op{{Code: op.Top, Key: []byte(prefix), Amount: 20}}
		for i := range keysOfPrefix {
			key := fmt.Append(nil, prefix, i)
			aims = append(aims, Visitors(string(key)), op.Op{Code: op.History, Key: key})
			reads = append(reads, op.Op{Code: op.Page, Kind: op.MemberSet, Key: key, Amount: 2}, op.Op{Code: op.Page, Kind: op.Hash, Key: key, Amount: 2})
		}
		for _, aim := range aims {
			for _, o := range []op.Op{aim, OnField("f0", aim)} {
				if o.Code != op.History {
					reads = append(reads, o)
				}
				o.From, o.To = today-keptDays, today+1
				reads = append(reads, o)
			}
		}
	}
	for i := range holdIDs {
		reads = append(reads, GetHold(fmt.Sprint("hold", i)))
	}
	return append(reads, op.Op{Code: op.OpenHolds, Amount: 3}, op.Op{Code: op.Scan, Key: []byte("p"), Amount: 3})
}
