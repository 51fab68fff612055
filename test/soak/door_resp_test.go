//go:build external && linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/internal/op"
)

type respFront struct{ *redis.Client }

func newRESPFront(address string) respFront {
	return respFront{redis.NewClient(&redis.Options{
		Addr: address, Protocol: 2, DisableIdentity: true, PoolSize: 4 * maxInFlight,
		MaxRetries: -1, DialerRetries: 1, ReadTimeout: callTimeout,
	})}
}

// command uses Redis's own commands wherever they will do.
func command(r request) []any {
	o := r[0]
	id := option("ID", o.ID)
	var field []any
	if o.Kind == op.Hash {
		field = option("FIELD", o.Field)
	}
	plain := func(onCounter, onField string, rest ...any) []any {
		if o.Kind.IsCollection() {
			return words(onField, o.Key, o.Field, rest)
		}
		return words(onCounter, o.Key, rest)
	}
	switch o.Code {
	case op.Add:
		if id == nil && bounds(o) == nil {
			return plain("INCRBY", "HINCRBY", o.Amount)
		}
		return words("RK.ADD", o.Key, o.Amount, field, bounds(o), id)
	case op.Set:
		return plain("SET", "HSET", o.Amount)
	case op.Insert, op.Delete:
		name := map[op.Code]string{op.Insert: "SADD", op.Delete: "SREM"}[o.Code]
		switch {
		case o.Kind == op.Sketch:
			return words("PFADD", o.Key, o.Field)
		case o.Kind != op.MemberSet:
			return plain("DEL", "HDEL")
		case id != nil:
			name = "RK." + name
		}
		return words(name, o.Key, o.Field, id)
	case op.Expire:
		return words("PEXPIRE", o.Key, o.Expiry)
	case op.View:
		return words("RK.VIEW", o.Key, option("VISITOR", o.Visitor), id)
	case op.Atomic:
		return words("RK.BATCH", id, keyed(r[1:]))
	case op.Hold:
		return words("RK.HOLD", o.ID, fmt.Sprint(o.Expiry, "ms"), keyed(r[1:]))
	case op.Confirm, op.Cancel:
		return words("RK."+strings.ToUpper(verbs[o.Code]), o.ID)
	case op.Get:
		return plain("GET", "HGET")
	case op.Count:
		return words("RK.COUNTS", keyed(r))
	case op.Visitors:
		return words("RK.VISITORS", o.Key)
	case op.History:
		from, to := aroundToday()
		return words("RK.HISTORY", o.Key, "day", from, to)
	default:
		return words("RK.TOP", o.Key, "LIMIT", topLimit)
	}
}

// words flattens the lists among its arguments.
func words(parts ...any) (all []any) {
	for _, part := range parts {
		if list, ok := part.([]any); ok {
			all = append(all, list...)
		} else {
			all = append(all, part)
		}
	}
	return all
}

func option(name string, value []byte) []any {
	if len(value) == 0 {
		return nil
	}
	return words(name, value)
}

func bounds(o op.Op) []any {
	if !o.Flags.Has(op.HasMin) {
		return nil
	}
	return words("MIN", o.Min, "MAX", o.Max)
}

func keyed(ops []op.Op) (all []any) {
	for _, o := range ops {
		if all = append(all, "KEY", o.Key); o.Code != op.Count {
			all = words(all, o.Amount, bounds(o))
		}
	}
	return all
}

func (f respFront) call(ctx context.Context, r request) (reply, error) {
	answer, err := f.Do(ctx, command(r)...).Result()
	o := r[0]
	if errors.Is(err, redis.Nil) {
		if o.Code == op.Get {
			return valued(0), nil
		}
		return reply{}, nil // an edge has counted the write, and does not know its total
	}
	if refusal, ok := errors.AsType[redis.Error](err); ok {
		code, detail, _ := strings.Cut(refusal.Error(), " ")
		return reply{}, &op.Error{
			Reason: op.Reason(strings.ToLower(code)), Detail: detail, OutcomeUnknown: code == "PENDING" || strings.Contains(detail, "outcome unknown"),
		}
	}
	if err != nil || o.Code == op.Set || o.Kind == op.Sketch {
		return reply{}, err
	}
	switch answer := answer.(type) {
	case int64:
		return valued(answer), nil
	case string:
		if value, err := strconv.ParseInt(answer, 10, 64); err == nil {
			return valued(value), nil
		}
		return stated(answer), nil
	}
	got := reply{ranks: map[string]int64{}}
	for _, item := range answer.([]any) {
		switch parts, _ := item.([]any); o.Code {
		case op.Atomic:
			got.values = append(got.values, item.(int64))
		case op.Count:
			got.values = append(got.values, parts[3].(int64))
		case op.History:
			got.values = append(got.values, parts[1].(int64))
		default:
			got.ranks[parts[0].(string)] = parts[1].(int64)
		}
	}
	return got, nil
}
