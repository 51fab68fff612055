package main

import (
	goredis "github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/internal/load"
)

// The peers' scripts give reckon's guarantees in as few calls as they can: one
// string for each id, and no read of the stock before its write.

// decrementScript keeps an id for 24 hours with its request and its first
// reply, a refusal included. KEYS: stock, id. ARGV: delta, min.
const decrementScript = `
local request = ARGV[1] .. ' ' .. ARGV[2] .. '|'
local memory = redis.call('GET', KEYS[2])
local value
if not memory then
  value = redis.call('INCRBY', KEYS[1], ARGV[1])
  if value < tonumber(ARGV[2]) then redis.call('DECRBY', KEYS[1], ARGV[1]) end
  redis.call('SET', KEYS[2], string.format('%s%d', request, value), 'EX', '86400')
elseif memory:sub(1, #request) == request then
  value = tonumber(memory:sub(#request + 1))
else
  return redis.error_reply('ID_REUSED for a different request')
end
if value < tonumber(ARGV[2]) then return redis.error_reply('OUT_OF_BOUNDS for the stock') end
return value`

// holdScript files a hold by its expiry, where a job would find it and give
// its stock back. No hold expires during a run, so that job is left out.
// KEYS: stock, hold, open holds. ARGV: ttl in seconds, delta, min.
const holdScript = `
local request = KEYS[1] .. ' ' .. ARGV[1] .. ' ' .. ARGV[2] .. ' ' .. ARGV[3]
local memory = redis.call('GET', KEYS[2])
local state = 'held'
if memory then
  local first
  state, first = memory:match('^(%a+) %d+ (.*)$')
  if first ~= request then return redis.error_reply('ID_REUSED for a different request') end
elseif redis.call('INCRBY', KEYS[1], ARGV[2]) < tonumber(ARGV[3]) then
  redis.call('DECRBY', KEYS[1], ARGV[2])
  state = 'refused'
  redis.call('SET', KEYS[2], 'refused 0 ' .. request, 'EX', '86400')
else
  local expiry = string.format('%d', redis.call('TIME')[1] + ARGV[1])
  redis.call('SET', KEYS[2], 'held ' .. expiry .. ' ' .. request)
  redis.call('ZADD', KEYS[3], expiry, KEYS[2])
end
if state == 'refused' then return redis.error_reply('OUT_OF_BOUNDS for the stock') end
return redis.status_reply(state)`

// confirmScript keeps a finished hold for 30 days. KEYS: hold, open holds.
const confirmScript = `
local state, expiry, request = (redis.call('GET', KEYS[1]) or ''):match('^(%a+) (%d+) (.*)$')
if state == 'held' then
  if tonumber(expiry) <= tonumber(redis.call('TIME')[1]) then return redis.error_reply('EXPIRED already') end
  redis.call('SET', KEYS[1], 'confirmed 0 ' .. request, 'EX', '2592000')
  redis.call('ZREM', KEYS[2], KEYS[1])
elseif state ~= 'confirmed' then
  return redis.error_reply('NOT_HELD so it cannot be confirmed')
end
return redis.status_reply('confirmed')`

func evalSHA(script, arguments string) string {
	return "EVALSHA " + goredis.NewScript(script).Hash() + " " + arguments
}

// stock is one key that no run can sell out. A write sells one, and on a peer leaves one key behind.
func stock(ours, theirs load.Commands, scripts ...string) *dataset {
	const opening = 1_000_000_000
	open, left := []any{"SET", "stock:0", opening}, total{read: "GET {key}", opening: opening, perWrite: -1}
	data := &dataset{
		pattern: "stock:{n}", size: func(int) size { return size{keys: 1, writesEach: 1} },
		ours:   dialect{prepare: [][]any{open}, write: ours, totals: []total{left}},
		theirs: dialect{prepare: [][]any{open}, write: theirs, totals: []total{left, {read: "DBSIZE", opening: 1, perWrite: 1}}},
	}
	for _, script := range scripts {
		data.theirs.prepare = append(data.theirs.prepare, []any{"SCRIPT", "LOAD", script})
	}
	return data
}

var (
	decrementedStock = stock(
		load.Commands{"RK.ADD {key} -1 ID {id} MIN 0"},
		load.Commands{evalSHA(decrementScript, "2 {key} id:{key}:{id} -1 0")},
		decrementScript)
	heldStock = stock(
		load.Commands{"RK.HOLD {id} 15m KEY {key} -1 MIN 0", "RK.CONFIRM {id}"},
		load.Commands{evalSHA(holdScript, "3 {key} hold:{id} holds 900 -1 0"), evalSHA(confirmScript, "2 hold:{id} holds")},
		holdScript, confirmScript)
)

func boundedDecrement() []line {
	const work, remark = "durable bounded decrement with an id, one key", "peers: a Lua script"
	return []line{
		{work, atLeast(4), raceWrites(decrementedStock, workload{draw: load.Hot, fillsJournal: true}).remarking(remark)},
		{work + ", no pipeline", atLeast(1), raceWrites(decrementedStock, workload{draw: load.Hot, pipeline: 1}).remarking(remark)},
	}
}

func holdThenConfirm() []line {
	return []line{{"durable hold, then confirm, one key", atLeast(3), raceWrites(heldStock, workload{draw: load.Hot, fillsJournal: true}).
		remarking("peers: two Lua scripts; an op is both steps, sent in the same pipeline")}}
}
