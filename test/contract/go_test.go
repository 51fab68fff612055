package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reckon/reckon"
)

// goCall is a call with its arguments in Go's types.
type goCall struct {
	call
	key, member string
	number      int64 // the delta or the value
	ttl         time.Duration
	options     []reckon.Option
}

func inGo(c call) (goCall, error) {
	g := goCall{call: c, key: c.args["key"], member: c.args["member"]}
	g.number, g.ttl = asNumber(cmp.Or(c.args["delta"], c.args["value"])), asDuration(c.args["ttl"])
	for name, text := range c.args {
		// Each argument is read in only one of these ways.
		at, _ := time.Parse(time.RFC3339, text)
		option, known := map[string]reckon.Option{
			"id": reckon.ID(text), "field": reckon.Field(text), "min": reckon.Min(asNumber(text)), "max": reckon.Max(asNumber(text)),
			"at": reckon.At(at), "ttl": reckon.TTL(asDuration(text)), "member": reckon.Member(text),
			"from": reckon.From(asDate(text)), "to": reckon.To(asDate(text)),
		}[name]
		switch {
		case slices.Contains(operands[c.name], name), name == "visitor", name == "limit": // parameters, in Go
		case known:
			g.options = append(g.options, option)
		default:
			return g, cannot(c)
		}
	}
	return g, nil
}

func asNumber(text string) int64 { n, _ := strconv.ParseInt(text, 10, 64); return n }

func asDuration(text string) time.Duration { d, _ := time.ParseDuration(text); return d }

func asDate(text string) reckon.Date { d, _ := reckon.ParseDate(text); return d }

func goFront(client *reckon.Client) front {
	return func(ctx context.Context, c call) (string, error) {
		g, err := inGo(c)
		if err != nil {
			return "", err
		}
		switch c.name {
		case "add":
			return renderGo(client.Add(ctx, g.key, g.number, g.options...)), nil
		case "tally":
			return renderGo(done, client.Tally(ctx, g.key, g.number)), nil
		case "set":
			return renderGo(done, client.Set(ctx, g.key, g.number, g.options...)), nil
		case "delete":
			return renderGo(client.Delete(ctx, g.key, g.options...)), nil
		case "expire":
			return renderGo(client.Expire(ctx, g.key, g.ttl, g.options...)), nil
		case "persist":
			return renderGo(client.Persist(ctx, g.key, g.options...)), nil
		case "view":
			return renderGoPair(client.View(ctx, g.key, c.args["visitor"], g.options...)), nil
		case "members/add":
			return renderGoPair(client.AddMember(ctx, g.key, g.member, g.options...)), nil
		case "members/remove":
			return renderGoPair(client.RemoveMember(ctx, g.key, g.member, g.options...)), nil
		case "sketches/add":
			return renderGo(client.AddToSketch(ctx, g.key, g.member, g.options...)), nil
		case "merge":
			return renderGo(done, client.MergeSketches(ctx, c.keys[0], c.keys[1:]...)), nil
		case "confirm":
			return renderGo(reckon.Confirmed, client.Confirm(ctx, c.args["id"])), nil
		case "cancel":
			return renderGo(client.Cancel(ctx, c.args["id"])), nil
		case "batch", "atomic", "hold":
			return goBatch(ctx, client, g)
		}
		return goRead(ctx, client, g)
	}
}

func goRead(ctx context.Context, client *reckon.Client, g goCall) (string, error) {
	switch g.name {
	case "get":
		return renderGo(client.Get(ctx, g.key, g.options...)), nil
	case "counts", "list":
		counts, err := client.Counts(ctx, g.keys, g.options...)
		return renderGo(renderList(each(counts, func(c reckon.Count) string { return renderListed(c.Value, c.Estimated, c.HasMember) })), err), nil
	case "fields":
		counts, err := client.Counts(ctx, []string{g.key}, g.options...)
		return renderGo(renderList(each(counts, func(c reckon.Count) string { return renderFields(c.Fields) })), err), nil
	case "visitors":
		visitors, estimated, err := client.Visitors(ctx, g.key, g.options...)
		return renderGoPair(visitors, renderPrecision(estimated), err), nil
	case "union":
		members, estimated, err := client.CountSketches(ctx, g.keys[0], g.keys[1:]...)
		return renderGoPair(members, renderPrecision(estimated), err), nil
	case "history":
		step := map[string]reckon.Step{"day": reckon.ByDay, "hour": reckon.ByHour}[g.args["step"]]
		points, err := client.History(ctx, g.key, step, asDate(g.args["from"]), asDate(g.args["to"]), g.options...)
		return renderGo(renderPoints(each(points, func(p reckon.Point) point { return point(p) })), err), nil
	case "top":
		counts, err := client.Top(ctx, g.args["prefix"], int(asNumber(cmp.Or(g.args["limit"], "10"))), g.options...)
		return renderGo(renderList(each(counts, func(c reckon.Count) string { return renderPair(c.Key, c.Value) })), err), nil
	case "state":
		hold, err := client.GetHold(ctx, g.args["id"])
		changes := each(hold.Changes, func(c reckon.Change) string { return renderChange(c.Key, c.Field, c.IsField, c.Delta) })
		return renderGoPair(hold.State, renderList(changes), err), nil
	case "holds":
		var ids []string
		for hold, err := range client.OpenHolds(ctx) {
			if err != nil {
				return "", err
			}
			ids = append(ids, hold.ID)
		}
		return renderList(ids), nil
	}
	return "", cannot(g.call)
}

func goWrite(c call) (reckon.Write, error) {
	g, err := inGo(c)
	write, known := map[string]reckon.Write{
		"add":            reckon.Add(g.key, g.number, g.options...),
		"set":            reckon.Set(g.key, g.number, g.options...),
		"delete":         reckon.Delete(g.key, g.options...),
		"expire":         reckon.Expire(g.key, g.ttl, g.options...),
		"persist":        reckon.Persist(g.key, g.options...),
		"view":           reckon.View(g.key, c.args["visitor"], g.options...),
		"members/add":    reckon.AddMember(g.key, g.member, g.options...),
		"members/remove": reckon.RemoveMember(g.key, g.member, g.options...),
		"sketches/add":   reckon.AddToSketch(g.key, g.member, g.options...),
	}[c.name]
	if !known {
		return write, cannot(c)
	}
	return write, err
}

func goBatch(ctx context.Context, client *reckon.Client, g goCall) (_ string, err error) {
	writes := make([]reckon.Write, len(g.batch))
	for i, c := range g.batch {
		if writes[i], err = goWrite(c); err != nil {
			return "", err
		}
	}
	var results []reckon.Result
	switch g.name {
	case "hold":
		state, values, err := client.Hold(ctx, g.args["id"], g.ttl, writes...)
		return renderGoPair(state, renderList(values), err), nil
	case "atomic":
		results, err = client.Atomic(ctx, writes, g.options...)
	default:
		results, err = client.Batch(ctx, writes...)
	}
	replies := make([]string, len(results))
	for i, result := range results {
		switch g.batch[i].name {
		case "add":
			replies[i] = renderGo(result.Value, result.Err)
		case "set":
			replies[i] = renderGo(done, result.Err)
		case "view", "members/add", "members/remove":
			replies[i] = renderGoPair(result.Value, result.Changed, result.Err)
		default:
			replies[i] = renderGo(result.Changed, result.Err)
		}
	}
	return renderGo(renderBatch(replies), err), nil
}

// handleFront keeps one handle for each key, through all that happens to it, and uses it wherever it can.
func handleFront(client *reckon.Client) front {
	var handles sync.Map
	return func(ctx context.Context, c call) (string, error) {
		g, err := inGo(c)
		if err != nil {
			return "", err
		}
		kept, _ := handles.LoadOrStore(g.key, client.Counter(g.key))
		switch counter := kept.(*reckon.Counter); {
		case c.name == "add":
			return renderGo(counter.Add(ctx, g.number, g.options...)), nil
		case c.name == "tally":
			return renderGo(done, counter.Tally(ctx, g.number)), nil
		case c.name == "get" && len(g.options) == 0:
			return renderGo(counter.Get(ctx)), nil
		}
		return goFront(client)(ctx, c)
	}
}

var sentinels = map[string]error{
	"invalid": reckon.ErrInvalid, "too_large": reckon.ErrTooLarge, "needs_strong": reckon.ErrNeedsStrong,
	"wrong_kind": reckon.ErrWrongKind, "overflow": reckon.ErrOverflow, "out_of_bounds": reckon.ErrOutOfBounds,
	"too_many_keys": reckon.ErrTooManyKeys, "id_reused": reckon.ErrIDReused, "not_kept": reckon.ErrNotKept,
	"has_holds": reckon.ErrHasHolds, "key_expires": reckon.ErrKeyExpires, "unknown_hold": reckon.ErrUnknownHold,
	"confirmed": reckon.ErrHoldConfirmed, "cancelled": reckon.ErrHoldCancelled, "expired": reckon.ErrHoldExpired,
}

func renderGoPair(first, second any, err error) string {
	return renderGo(renderWords(first, second), err)
}

func renderGo(value any, err error) string {
	if err == nil {
		return fmt.Sprint(value)
	}
	for code, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			return renderRefusal(code, err.Error())
		}
	}
	return "!" + err.Error()
}
