package access

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/op"
)

// The ids of holds and atomic batches are unique to the server, so a token that
// could name any of them could learn which are taken, and cancel another's hold
// before it arrives. A token with prefixes therefore makes its ids under its own
// name, as "@shop/order-7". It reaches another id only if that is a hold on its
// own keys alone; any other is, to it, an id that no one has used.

// holdsPerLook is how many open holds are read at a time, to find a token's among them.
const holdsPerLook = 1024

func (g *Grant) ownID(id []byte) []byte { return append([]byte("@"+g.name+"/"), id...) }

func (g *Grant) isOwnID(id []byte) bool { return bytes.HasPrefix(id, g.ownID(nil)) }

func (g *Grant) shownID(id []byte) []byte { return bytes.TrimPrefix(id, g.ownID(nil)) }

func (g *Grant) idRoom() int { return op.MaxIDBytes - len("@/") - len(g.name) }

func (g *Grant) checkID(id []byte) *op.Error {
	if len(id) > g.idRoom() {
		return op.Errorf(op.TooLarge, "the id is %d bytes long, and the limit with the token %q is %d", len(id), g.name, g.idRoom())
	}
	return nil
}

func namesHold(o *op.Op) bool { return demands[o.Code].reach == byID && o.Code != op.Atomic }

// reaches reports whether a hold is the token's to see. One that was cancelled before it arrived has no changes.
func (g *Grant) reaches(id []byte, changes []op.Change) bool {
	return (len(changes) > 0 || g.isOwnID(id)) && !slices.ContainsFunc(changes, func(c op.Change) bool { return !g.prefixes.Cover(c.Key) })
}

// resolved is the stored id that a caller's id stands for, or why it cannot be used.
type resolved struct {
	id  []byte
	err *op.Error
}

// resolveIDs looks up the holds that some ops name. A hold's keys never change,
// so what is found to be the token's is still so when the ops run.
func (g *Grant) resolveIDs(ctx context.Context, n Node, ops []op.Op) map[string]resolved {
	if g.prefixes == nil {
		return nil
	}
	ids := map[string]resolved{}
	var looks []op.Op
	for i := range ops {
		o := &ops[i]
		if _, seen := ids[string(o.ID)]; !seen && namesHold(o) && len(o.ID) > 0 && g.Check(o) == nil {
			ids[string(o.ID)] = resolved{}
			looks = append(looks, op.Op{Code: op.GetHold, ID: g.ownID(o.ID)}, op.Op{Code: op.GetHold, ID: o.ID})
		}
	}
	if len(looks) > 0 {
		n.Do(ctx, looks)
	}
	for pair := range slices.Chunk(looks, 2) {
		ids[string(pair[1].ID)] = g.choose(&pair[0], &pair[1])
	}
	return ids
}

// choose picks between an id under the token's name and the same id as it was given.
func (g *Grant) choose(own, given *op.Op) resolved {
	for _, look := range []*op.Op{own, given} {
		switch {
		case look.Err != nil && !errors.Is(look.Err, op.UnknownHold):
			return resolved{err: look.Err}
		case look.Err != nil:
		case g.reaches(look.ID, look.Listing.Holds[0].Changes):
			return resolved{id: look.ID}
		case look == own:
			return resolved{err: op.Errorf(op.Forbidden, "the hold %q has keys outside the prefixes of the token %q", given.ID, g.name)}
		}
	}
	return resolved{id: own.ID}
}

// ownHolds gathers a page of the token's open holds, from one of everyone's
// onwards. It reads on to the token's next hold, since a cursor names one.
func (g *Grant) ownHolds(ctx context.Context, n Node, first op.Op, limit int) op.Result {
	own, changes, look := &op.Listing{}, 0, []op.Op{first}
	for ; look[0].Err == nil; n.Do(ctx, look) {
		for _, hold := range look[0].Listing.Holds {
			if !g.reaches(hold.ID, hold.Changes) {
				continue
			}
			if len(own.Holds) == limit || changes >= op.MaxRequestOps {
				own.Next = hold.Position
				return op.Result{Listing: own}
			}
			hold.ID = g.shownID(hold.ID)
			own.Holds, changes = append(own.Holds, hold), changes+len(hold.Changes)
		}
		if look[0].Listing.Next == nil {
			return op.Result{Listing: own}
		}
		look[0] = op.Op{Code: op.OpenHolds, Amount: holdsPerLook, Field: look[0].Listing.Next}
	}
	return look[0].Result
}

// ownsMemory reports whether a hold, or the reply kept for an id, is the token's to export.
func (g *Grant) ownsMemory(key []byte, f *count.Fact) bool {
	switch {
	case len(key) > 0:
		return g.prefixes.Cover(key)
	case f.Sort != count.HoldFact:
		return g.isOwnID(f.Name)
	}
	hold, _ := count.DecodeHold(f.Bytes)
	changes := make([]op.Change, len(hold.Changes))
	for i, c := range hold.Changes {
		changes[i] = c.Change
	}
	return g.reaches(f.Name, changes)
}

func (g *Grant) ownMemories(cells []cell.Cell) []cell.Cell {
	return slices.DeleteFunc(cells, func(c cell.Cell) bool {
		key, f := count.MemoryIn(c)
		return !g.ownsMemory(key, &f)
	})
}

// checkMemory lets a token import only the ids that it could have made.
func (g *Grant) checkMemory(o *op.Op) *op.Error {
	f, err := count.FactOf(o)
	if err == nil && (!g.isOwnID(f.Name) || !g.ownsMemory(nil, &f)) {
		return op.Errorf(op.Forbidden, "the hold or batch %q is not one that the token %q could have made", f.Name, g.name)
	}
	return err
}
