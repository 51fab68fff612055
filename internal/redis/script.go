package redis

import (
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/rueidis"
)

// whereWritable makes Redis refuse a script wherever it would refuse a write: on a
// replica, after a failed save, or with too few replicas. What it holds there has
// stopped following the worker. A full Redis still answers, since Replace empties it.
const whereWritable = "#!lua flags=allow-oom\n"

var (
	//go:embed lua/claim.lua
	claimLua string
	//go:embed lua/live.lua
	liveLua string
	//go:embed lua/read.lua
	readLua string
	//go:embed lua/refill.lua
	refillLua string
	//go:embed lua/write.lua
	writeLua string
	//go:embed lua/publish.lua
	publishLua string
	//go:embed lua/replace.lua
	replaceLua string

	claimScript   = rueidis.NewLuaScript(whereWritable + claimLua)
	readScript    = rueidis.NewLuaScript(whereWritable + liveLua + readLua)
	refillScript  = rueidis.NewLuaScript(liveLua + refillLua)
	publishScript = rueidis.NewLuaScript(liveLua + writeLua + publishLua)
	replaceScript = rueidis.NewLuaScript(liveLua + writeLua + replaceLua)
)

var errNameless = errors.New("a cell has no name")

// A call gathers the arguments of a script that starts with lua/live.lua.
//
// It copies bytes, since the client may still be sending them after a
// cancelled call has returned and the caller has reused its buffers.
type call struct {
	args     []string
	copies   strings.Builder
	nameless bool
}

// newCall makes room for about so many arguments, and so many bytes in them.
func newCall(args, bytes int) *call {
	c := &call{args: make([]string, 0, args+8)}
	c.copies.Grow(bytes)
	return c
}

func (c *call) text(s string) { c.args = append(c.args, s) }

func (c *call) number(n int) { c.text(strconv.Itoa(n)) }

func (c *call) bytes(b []byte) {
	start := c.copies.Len()
	c.copies.Write(b)
	c.text(c.copies.String()[start:])
}

func (c *call) name(name []byte) {
	c.nameless = c.nameless || len(name) == 0
	c.bytes(name)
}

// list adds the arguments that fill adds, after their count.
func (c *call) list(fill func()) {
	at := len(c.args)
	c.text("")
	fill()
	c.args[at] = strconv.Itoa(len(c.args) - at - 1)
}

// runOn runs a script on a partition's keys. A script refuses by returning nil, which becomes refusal.
func (c *Cache) runOn(ctx context.Context, partition int, script *rueidis.Lua, call *call, refusal error) (rueidis.RedisMessage, error) {
	if call.nameless {
		return rueidis.RedisMessage{}, errNameless
	}
	reply, err := c.link.run(ctx, script, c.keys(partition), call.args).ToMessage()
	switch {
	case rueidis.IsRedisNil(err):
		return reply, refusal
	case err != nil:
		return reply, fmt.Errorf("redis: partition %d: %w", partition, err)
	}
	return reply, nil
}

// keys names a partition's live hash and index. The hash tag comes before any brace of a cell's name.
func (c *Cache) keys(partition int) []string {
	prefix := "reckon:{" + c.instance + ":" + strconv.Itoa(partition) + "}:"
	return []string{prefix + "live", prefix + "index"}
}
