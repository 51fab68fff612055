package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

func respFront(t *testing.T, address string, protocol int) front {
	client := redis.NewClient(&redis.Options{Addr: address, Protocol: protocol, MaxRetries: -1, PoolSize: 50, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return func(ctx context.Context, c call) (string, error) {
		calls := c.batch
		if c.name != "batch" {
			calls = []call{c}
		}
		pipeline := client.Pipeline()
		var renderers []func() (any, error)
		for _, c := range calls {
			render := queue(ctx, pipeline, c)
			if render == nil {
				return "", cannot(c)
			}
			renderers = append(renderers, render)
		}
		if _, err := pipeline.Exec(ctx); err != nil && !errors.As(err, new(redis.Error)) {
			return "", err
		}
		replies := make([]string, len(calls))
		for i, render := range renderers {
			if value, err := render(); err != nil {
				replies[i] = "!" + respCode(err.Error())
			} else {
				replies[i] = fmt.Sprint(value)
			}
		}
		return renderBatch(replies), nil
	}
}

// queue sends a call as the Redis command for it or, failing that, as an RK.* one.
func queue(ctx context.Context, p redis.Pipeliner, c call) (render func() (any, error)) {
	key, field := c.args["key"], c.args["field"]
	// is reports whether the call has this name and, beside its operands, just these arguments.
	is := func(name string, options ...string) bool {
		missing := func(option string) bool { _, ok := c.args[option]; return !ok }
		return c.name == name && len(c.args) == len(operands[name])+len(options) && !slices.ContainsFunc(options, missing)
	}
	number := func(command ...any) func() (any, error) {
		reply := p.Do(ctx, command...)
		return func() (any, error) { return orZero(reply.Result()) }
	}
	changed := func(command ...any) func() (any, error) {
		reply := p.Do(ctx, command...)
		return func() (any, error) { return reply.Bool() }
	}
	nothing := func(command ...any) func() (any, error) {
		reply := p.Do(ctx, command...)
		return func() (any, error) { return done, reply.Err() }
	}
	ttl, _ := time.ParseDuration(c.args["ttl"])

	switch {
	case is("add"):
		return number("INCRBY", key, c.args["delta"])
	case is("add", "field"):
		return number("HINCRBY", key, field, c.args["delta"])
	case c.name == "add":
		return number(native(c)...)
	case is("tally"):
		return nothing("INCRBY", key, c.args["delta"])
	case is("set"):
		return nothing("SET", key, c.args["value"], "KEEPTTL")
	case is("set", "ttl"):
		return nothing("SET", key, c.args["value"], "PX", ttl.Milliseconds())
	case is("set", "field"):
		return nothing("HSET", key, field, c.args["value"])
	case is("delete"):
		return changed("DEL", key)
	case is("delete", "field"):
		return changed("HDEL", key, field)
	case is("expire"):
		return changed("PEXPIRE", key, ttl.Milliseconds())
	case is("persist"):
		return changed("PERSIST", key)
	case is("get"):
		return number("GET", key)
	case is("get", "field"):
		return number("HGET", key, field)
	case is("fields"):
		reply := p.HGetAll(ctx, key)
		return func() (any, error) { return renderFields(reply.Val()), reply.Err() }
	case is("counts"):
		reply := p.MGet(ctx, c.keys...)
		return func() (any, error) {
			return strings.ReplaceAll(renderList(reply.Val()), "<nil>", "0"), reply.Err()
		}
	}
	return nil
}

// native spells a call as its RK.* command: the operands in order, then NAME value.
func native(c call) []any {
	command := []any{"RK." + strings.ToUpper(c.name)}
	for _, name := range operands[c.name] {
		command = append(command, c.args[name])
	}
	for name, text := range c.args {
		if !slices.Contains(operands[c.name], name) {
			command = append(command, strings.ToUpper(name), text)
		}
	}
	return command
}

func orZero(value any, err error) (any, error) {
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return value, err
}

// respCode gives the code of an error line, which may be in Redis's words.
func respCode(line string) string {
	switch code, _, _ := strings.Cut(line, " "); {
	case code == "WRONGTYPE":
		return "wrong_kind"
	case code == "ERR" && strings.Contains(line, "would overflow"):
		return "overflow"
	case code == "ERR":
		return line
	default:
		return strings.ToLower(code)
	}
}
