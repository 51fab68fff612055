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
		switch {
		case c.name == "holds":
			return respHolds(ctx, client)
		case c.name == "batch":
			return send(ctx, client.Pipeline(), c.batch)
		case c.name == "atomic" && !c.onlyAdds():
			return send(ctx, client.TxPipeline(), c.batch)
		}
		return send(ctx, client.Pipeline(), []call{c})
	}
}

const execAbort = "EXECABORT Transaction discarded because of: "

func send(ctx context.Context, pipeline redis.Pipeliner, calls []call) (string, error) {
	var renderers []func() (any, error)
	for _, c := range calls {
		render := queue(ctx, pipeline, c)
		if render == nil {
			return "", cannot(c)
		}
		renderers = append(renderers, render)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		if !errors.As(err, new(redis.Error)) {
			return "", err
		}
		if cause, aborted := strings.CutPrefix(err.Error(), execAbort); aborted {
			return renderRefusal(respCode(cause), cause), nil
		}
	}
	return renderBatch(each(renderers, func(render func() (any, error)) string {
		value, err := render()
		if err != nil {
			return renderRefusal(respCode(err.Error()), err.Error())
		}
		return fmt.Sprint(value)
	})), nil
}

func respHolds(ctx context.Context, client *redis.Client) (string, error) {
	var ids []any
	for from := []any{}; ; {
		reply, err := client.Do(ctx, append([]any{"RK.HOLDS", "LIMIT", holdsPerPage}, from...)...).Result()
		if err != nil {
			return "", err
		}
		page := asRecord(reply)
		ids = append(ids, eachOf(page["holds"], func(hold any) any { return asRecord(hold)["id"] })...)
		if page["cursor"] == nil {
			return renderList(ids), nil
		}
		from = []any{"CURSOR", page["cursor"]}
	}
}

// queue sends a call as the Redis command for it or, failing that, as an RK.* one.
func queue(ctx context.Context, p redis.Pipeliner, c call) (render func() (any, error)) {
	key, field := c.args["key"], c.args["field"]
	// is reports whether the call has this name and, beside its operands, just these arguments.
	is := func(name string, options ...string) bool {
		missing := func(option string) bool { return !c.has(option) }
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
	ttl := asDuration(c.args["ttl"])

	switch {
	case is("add"):
		return number("INCRBY", key, c.args["delta"])
	case is("add", "field"):
		return number("HINCRBY", key, field, c.args["delta"])
	case c.name == "add":
		return number(native("RK.ADD", c)...)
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
	command, renderReply := spell(c)
	if command == nil {
		return nil
	}
	reply := p.Do(ctx, command...)
	return func() (any, error) {
		if reply.Err() != nil {
			return nil, reply.Err()
		}
		return renderReply(reply.Val()), nil
	}
}

// spell gives the command for a call that is about more than a plain counter, and how to render its reply.
func spell(c call) (command []any, render func(reply any) string) {
	word := func(reply any) string { return fmt.Sprint(reply) }
	mainValue := func(reply any) string { return renderWords(reply, anyWord) }
	withKeys := func(name string) []any {
		return append([]any{name}, each(c.keys, func(key string) any { return key })...)
	}
	switch name := "RK." + strings.ToUpper(c.name); c.name {
	case "view", "visitors":
		return native(name, c), mainValue
	case "members/add", "members/remove":
		name = map[string]string{"members/add": "SADD", "members/remove": "SREM"}[c.name]
		if len(c.args) > len(operands[c.name]) {
			name = "RK." + name
		}
		return native(name, c), func(reply any) string { return renderWords(anyWord, isTrue(reply)) }
	case "sketches/add":
		return native("PFADD", c), func(reply any) string { return word(isTrue(reply)) }
	case "union":
		return withKeys("PFCOUNT"), mainValue
	case "merge":
		return withKeys("PFMERGE"), func(reply any) string { return strings.ToLower(word(reply)) }
	case "list":
		return native("RK.COUNTS", c), func(reply any) string { return renderList(eachOf(reply, respListed)) }
	case "history":
		return native(name, c), func(reply any) string { return renderPoints(eachOf(reply, respPoint)) }
	case "top":
		return native(name, c), func(reply any) string { return renderList(eachOf(reply, respRank)) }
	case "atomic":
		return native("RK.BATCH", c), func(reply any) string { return renderBatch(eachOf(reply, word)) }
	case "hold":
		return native(name, c), func(reply any) string { return word(reply) + strings.Repeat(" "+anyWord, len(c.batch)) }
	case "confirm", "cancel":
		return native(name, c), word
	case "state":
		return []any{"RK.HOLDS", "ID", c.args["id"]}, func(reply any) string {
			hold := asRecord(reply)
			return renderWords(hold["state"], renderList(eachOf(hold["changes"], respChange)))
		}
	}
	return nil, nil
}

func eachOf[To any](array any, convert func(any) To) []To { return each(array.([]any), convert) }

func isTrue(reply any) bool { return reply == true || reply == int64(1) }

// asRecord reads a map, which RESP2 sends as an array of names and values.
func asRecord(reply any) map[any]any {
	if record, ok := reply.(map[any]any); ok {
		return record
	}
	record := map[any]any{}
	for pair := range slices.Chunk(reply.([]any), 2) {
		record[pair[0]] = pair[1]
	}
	return record
}

func respListed(reply any) string {
	count := asRecord(reply)
	return renderListed(count["value"].(int64), isTrue(count["estimated"]), isTrue(count["has_member"]))
}

func respRank(reply any) string {
	pair := reply.([]any)
	return renderPair(pair[0].(string), pair[1].(int64))
}

func respPoint(reply any) point {
	pair := reply.([]any)
	start, _ := time.Parse(time.RFC3339, pair[0].(string)) // else it is out of order, or not the time wanted
	return point{start, pair[1].(int64)}
}

func respChange(reply any) string {
	change := asRecord(reply)
	field, isField := change["field"].(string)
	return renderChange(change["key"].(string), field, isField, change["delta"].(int64))
}

// native spells a call as a command: the operands in order, then NAME value, then a KEY for each key or change.
func native(name string, c call) []any {
	command := []any{name}
	for _, name := range operands[c.name] {
		command = append(command, c.args[name])
	}
	for name, text := range c.args {
		if !slices.Contains(operands[c.name], name) {
			command = append(command, strings.ToUpper(name), text)
		}
	}
	for _, key := range c.keys {
		command = append(command, "KEY", key)
	}
	for _, change := range c.batch {
		command = append(command, native("KEY", change)...)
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
	case code == "ERR" && strings.Contains(line, "not an integer"): // to Redis, a sketch is a string
		return "wrong_kind"
	case code == "ERR":
		return line
	default:
		return strings.ToLower(code)
	}
}
