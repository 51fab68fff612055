package access

import (
	"context"
	"slices"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A Node runs ops, as a *node.Node does.
type Node interface {
	Do(ctx context.Context, ops []op.Op)
}

// A reach says which keys an op can see or change, and so how prefixes bear on it.
type reach uint8

const (
	// byKey is the key in Key, or the keys that start with it.
	byKey reach = iota + 1
	// byID is an id of the whole server, and the keys of the hold that has it.
	byID
	// byPage is a page of the keys that start with Key.
	byPage
	// byHolds is a page of the open holds.
	byHolds
	// byMemories is a page of holds and ids, and byMemory one of those.
	byMemories
	byMemory
	// noKey tells nothing of any key.
	noKey
	// allKeys cannot be kept to some of them.
	allKeys
)

// A demand is what an op asks of a grant.
type demand struct {
	level config.Access
	reach reach
}

// demands has the codes that a token can be allowed. The others, such as
// upkeep's and the mirrors', are only for an admin token without prefixes.
var demands = func() (d [256]demand) {
	allow := func(level config.Access, r reach, codes ...op.Code) {
		for _, code := range codes {
			d[code] = demand{level, r}
		}
	}
	allow(config.ReadAccess, byKey, op.Get, op.Count, op.Size, op.List, op.Page, op.Inspect, op.Mergeable,
		op.Gather, op.Union, op.Registers, op.Visitors, op.History, op.Top)
	allow(config.ReadAccess, byID, op.GetHold)
	allow(config.ReadAccess, byPage, op.Scan)
	allow(config.ReadAccess, byHolds, op.OpenHolds)
	allow(config.ReadAccess, allKeys, op.KeyCount)

	allow(config.WriteAccess, byKey, op.Add, op.AddWithin, op.Set, op.Delete, op.Expire, op.Insert, op.View, op.Merge, op.Reserve)
	allow(config.WriteAccess, byID, op.Atomic, op.Hold, op.Confirm, op.Cancel)

	allow(config.AdminAccess, byKey, op.Baseline, op.Load, op.Dump, op.TryBaseline, op.TryLoad)
	allow(config.AdminAccess, byPage, op.DumpKeys)
	allow(config.AdminAccess, byMemories, op.DumpMemories)
	allow(config.AdminAccess, byMemory, op.LoadMemory, op.TryLoadMemory)
	// An import and an export keep a note of the servers that counts have come from. No caller names a note.
	allow(config.AdminAccess, noKey, op.Note, op.ReadNote)
	return d
}()

// Check refuses an op that the grant does not allow, whatever is stored. One
// with a key needs nothing more; any other must be run by Do.
func (g *Grant) Check(o *op.Op) *op.Error {
	d := demands[o.Code]
	switch {
	case g.unchecked:
		return nil
	case g.anonymous && showsOnlyACount(o):
		return g.MayRead(o.Key)
	case d.level == 0:
		return op.Errorf(op.Forbidden, "ops with the code %d are the server's own", o.Code)
	case g.level < d.level:
		return g.Need(d.level)
	case g.prefixes == nil:
		return nil
	}
	switch d.reach {
	case byKey:
		return g.MayRead(o.Key)
	case byID:
		return g.checkID(o.ID)
	case byMemory:
		return g.checkMemory(o)
	case allKeys:
		return g.NeedAll()
	default:
		return nil
	}
}

// showsOnlyACount leaves out the reads that say who is in a set.
func showsOnlyACount(o *op.Op) bool {
	return o.Code == op.Count && !o.Flags.Has(op.WithMember) || o.Code == op.Visitors ||
		o.Code == op.Get && (o.Kind == op.Counter || o.Kind == op.Hash)
}

// Do is n.Do for the grant's caller. A unit with an op that is not allowed is
// refused whole, and the others still run in one call.
func (g *Grant) Do(ctx context.Context, n Node, ops []op.Op) {
	if g.unchecked || g.allowsAsTheyAre(ops) {
		n.Do(ctx, ops)
		return
	}
	ids := g.resolveIDs(ctx, n, ops)
	// The caller's ops stay as it made them, and copies are confined and run.
	copies, places := make([]op.Op, 0, len(ops)), make([]int, 0, len(ops))
	for start := 0; start < len(ops); {
		unit := op.Unit(ops[start:])
		if g.admit(unit, ids) {
			for i := range unit {
				copies, places = append(copies, g.confine(unit[i], ids)), append(places, start+i)
			}
		}
		start += len(unit)
	}
	if len(copies) > 0 {
		n.Do(ctx, copies)
	}
	for i, place := range places {
		if copies[i].Err == nil && g.prefixes != nil {
			g.sift(ctx, n, &ops[place], &copies[i])
		}
		ops[place].Result = copies[i].Result
	}
}

func (g *Grant) allowsAsTheyAre(ops []op.Op) bool {
	for i := range ops {
		if g.Check(&ops[i]) != nil || g.prefixes != nil && demands[ops[i].Code].reach != byKey {
			return false
		}
	}
	return true
}

// admit reports whether a unit may run, and otherwise gives it its refusal.
func (g *Grant) admit(unit []op.Op, ids map[string]resolved) bool {
	for i := range unit {
		o := &unit[i]
		err := g.Check(o)
		if err == nil && !o.Code.HasKey() {
			err = o.Check() // the node will see only what confine makes of it
		}
		if err == nil && namesHold(o) {
			err = ids[string(o.ID)].err
		}
		if err != nil {
			op.Abort(unit, i, err)
			return false
		}
	}
	return true
}

// confine returns the op to run in place of one that is allowed.
func (g *Grant) confine(o op.Op, ids map[string]resolved) op.Op {
	switch r := demands[o.Code].reach; {
	case g.prefixes == nil:
	case namesHold(&o):
		o.ID = ids[string(o.ID)].id
	case r == byID && len(o.ID) > 0:
		o.ID = g.ownID(o.ID)
	case r == byPage:
		if left := g.prefixesLeft(&o); len(left) > 0 {
			o.Key = []byte(left[0])
		} else {
			o.Key, o.Amount = []byte(g.prefixes[0]), 1 // to keep its unit whole; sift drops the result
		}
	case r == byHolds:
		o.Amount = holdsPerLook
	}
	return o
}

// sift makes the result of a confined op that of the op that was asked for.
func (g *Grant) sift(ctx context.Context, n Node, asked, ran *op.Op) {
	if ran.Listing == nil {
		return
	}
	switch demands[asked.Code].reach {
	case byID:
		ran.Listing.Holds[0].ID = g.shownID(ran.Listing.Holds[0].ID)
	case byPage:
		switch left := g.prefixesLeft(asked); {
		case len(left) == 0:
			ran.Listing = &op.Listing{}
		case left[:1].Cover(ran.Listing.Next):
		case len(left) == 1:
			ran.Listing.Next = nil
		default:
			ran.Listing.Next = []byte(left[1])
		}
	case byHolds:
		ran.Result = g.ownHolds(ctx, n, *ran, int(asked.Amount))
	case byMemories:
		ran.Listing.Cells = g.ownMemories(ran.Listing.Cells)
	default:
	}
}

// prefixesLeft returns the grant's prefixes that a walk through the keys has
// yet to finish. A page never leaves one, so neither it nor its cursor tells of other keys.
func (g *Grant) prefixesLeft(walk *op.Op) config.Prefixes {
	return slices.DeleteFunc(g.prefixes.Narrow(string(walk.Key)), func(prefix string) bool {
		return prefix < string(walk.Field) && !config.Prefixes{prefix}.Cover(walk.Field)
	})
}

// On returns n as the grant's caller has it.
func (g *Grant) On(n Node) Node { return guarded{g, n} }

type guarded struct {
	grant *Grant
	node  Node
}

func (g guarded) Do(ctx context.Context, ops []op.Op) { g.grant.Do(ctx, g.node, ops) }
