package contract

import (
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
	key     string
	number  int64 // the delta or the value
	ttl     time.Duration
	options []reckon.Option
}

func inGo(c call) (goCall, error) {
	g := goCall{call: c, key: c.args["key"]}
	for name, text := range c.args {
		// Each argument is read in only one of these ways.
		number, _ := strconv.ParseInt(text, 10, 64)
		ttl, _ := time.ParseDuration(text)
		at, _ := time.Parse(time.RFC3339, text)
		option, known := map[string]reckon.Option{
			"id": reckon.ID(text), "field": reckon.Field(text), "min": reckon.Min(number), "max": reckon.Max(number),
			"at": reckon.At(at), "ttl": reckon.TTL(ttl),
		}[name]
		switch {
		case slices.Contains(operands[c.name], name):
			if name != "key" {
				g.number, g.ttl = number, ttl
			}
		case known:
			g.options = append(g.options, option)
		default:
			return g, cannot(c)
		}
	}
	return g, nil
}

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
		case "get":
			return renderGo(client.Get(ctx, g.key, g.options...)), nil
		case "counts", "fields":
			counts, err := client.Counts(ctx, keysOf(c), g.options...)
			var parts []any
			for _, count := range counts {
				if c.name == "fields" {
					parts = append(parts, renderFields(count.Fields))
				} else {
					parts = append(parts, count.Value)
				}
			}
			return renderGo(renderList(parts), err), nil
		case "batch":
			return goBatch(ctx, client, c.batch)
		}
		return "", cannot(c)
	}
}

func goBatch(ctx context.Context, client *reckon.Client, calls []call) (string, error) {
	var writes []reckon.Write
	for _, c := range calls {
		g, err := inGo(c)
		write, known := map[string]reckon.Write{
			"add":     reckon.Add(g.key, g.number, g.options...),
			"set":     reckon.Set(g.key, g.number, g.options...),
			"delete":  reckon.Delete(g.key, g.options...),
			"expire":  reckon.Expire(g.key, g.ttl, g.options...),
			"persist": reckon.Persist(g.key, g.options...),
		}[c.name]
		if err != nil || !known {
			return "", cannot(c)
		}
		writes = append(writes, write)
	}
	results, err := client.Batch(ctx, writes...)
	replies := make([]string, len(results))
	for i, result := range results {
		switch calls[i].name {
		case "add":
			replies[i] = renderGo(result.Value, result.Err)
		case "set":
			replies[i] = renderGo(done, result.Err)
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
	"too_many_keys": reckon.ErrTooManyKeys, "id_reused": reckon.ErrIDReused,
}

func renderGo(value any, err error) string {
	if err == nil {
		return fmt.Sprint(value)
	}
	for code, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			return "!" + code
		}
	}
	return "!" + err.Error()
}
