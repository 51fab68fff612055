package main

import (
	"net/http"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/load"
)

// A call that uses something up, such as DEL, is timed with the call that makes
// it. Each call's last text is a regular expression that its reply must match.

const (
	integer = `^:\d+$`
	digits  = `\$\d+ \d+`
)

// lastWeek is the first and the last day of a range that ends today.
func lastWeek() (from, to string) {
	now := time.Now().UTC()
	return now.AddDate(0, 0, -6).Format(time.DateOnly), now.Format(time.DateOnly)
}

func respFront() front {
	same := func(name string, traits trait, f family, text, want string) call {
		return call{name, traits, sending(f, commands(text), want), sending(f, commands(text), want)}
	}
	own := func(name string, traits trait, f family, text, want string) call {
		return call{name: name, traits: traits, ours: sending(f, commands(text), want)}
	}
	unlike := func(name string, traits trait, f family, text, want, theirs string) call {
		return call{name, traits, sending(f, commands(text), want), sending(f, commands(theirs), "")}
	}
	page := func(each string) string { return strings.Repeat(each, pageKeys) }
	from, to := lastWeek()
	const later = "4000000000" // in Unix seconds
	return front{name: "RESP", calls: []call{
		same("GET", 0, items, "GET {key}", digits),
		same("GET of an unknown key", 0, items, "GET no:{key}", `^\$-1$`),
		same("MGET of 50", 0, items, "MGET"+page(" {newkey}"), `^\*50( `+digits+`){50}$`),
		same("EXISTS", 0, items, "EXISTS {key}", `^:1$`),
		same("TYPE", 0, posts, "TYPE {key}", `^\+hash$`),
		same("TTL", 0, sessions, "TTL {key}", integer),
		same("PTTL", 0, sessions, "PTTL {key}", integer),
		same("EXPIRETIME", 0, sessions, "EXPIRETIME {key}", integer),
		same("PEXPIRETIME", 0, sessions, "PEXPIRETIME {key}", integer),
		same("HGET", 0, posts, "HGET {key} likes", digits),
		same("HMGET", 0, posts, "HMGET {key} views likes", digits+" "+digits),
		same("HGETALL", 0, posts, "HGETALL {key}", `^\*6 `),
		same("HLEN", 0, posts, "HLEN {key}", `^:3$`),
		same("HEXISTS", 0, posts, "HEXISTS {key} likes", `^:1$`),
		same("HSCAN", 0, posts, "HSCAN {key} 0", ` \*6 `),
		same("HGET, large hash", 0, fields, "HGET large:hash {key}", digits),
		same("HLEN, large hash", 0, fields, "HLEN large:hash", `^:\d{3,}$`),
		same("HSCAN of 100, large hash", bulky, fields, "HSCAN large:hash 0 COUNT 100", ` \*\d{3} `),
		same("HGETALL, large hash", bulky|linear, fields, "HGETALL large:hash", `^\*\d{3,} `),
		same("SISMEMBER", 0, likes, "SISMEMBER {key} u7", `^:1$`),
		same("SMISMEMBER", 0, likes, "SMISMEMBER {key} u7 nobody", `^\*2 :1 :0$`),
		same("SCARD", 0, likes, "SCARD {key}", `^:10$`),
		same("SMEMBERS", 0, likes, "SMEMBERS {key}", `^\*10 `),
		same("SSCAN", 0, likes, "SSCAN {key} 0 COUNT 100", ` \*10 `),
		same("SISMEMBER, large set", 0, members, "SISMEMBER large:set {key}", `^:1$`),
		same("SSCAN of 100, large set", bulky, members, "SSCAN large:set 0 COUNT 100", ` \*\d{3} `),
		same("SMEMBERS, large set", bulky|linear, members, "SMEMBERS large:set", `^\*\d{3,} `),
		same("PFCOUNT", 0, uniques, "PFCOUNT {key}", `^:10$`),
		same("PFCOUNT of 3", 0, uniques, "PFCOUNT {key} {newkey} {newkey}", `^:10$`),
		same("SCAN of 100", bulky, items, "SCAN 0 COUNT 100", ` \*\d{2,} `),
		same("SCAN of 100 with MATCH", bulky, items, "SCAN 0 MATCH shop:*:views COUNT 100", ` \*\d{2,} `),
		same("DBSIZE", bulky, items, "DBSIZE", `^:\d{4,}$`),
		unlike("RK.COUNTS of 50", 0, items, "RK.COUNTS"+page(" KEY {newkey}"), `value :\d{9}`, "MGET"+page(" {newkey}")),
		unlike("RK.VISITORS", 0, videos, "RK.VISITORS {key}", `^:1$`, "PFCOUNT v:{key}"),
		own("RK.VISITORS of a week", 0, videos, "RK.VISITORS {key} FROM "+from, `^:1$`),
		own("RK.HISTORY of a week", 0, videos, "RK.HISTORY {key} day "+from+" "+to, `^\*7 .* :[1-9]`),
		unlike("RK.TOP of 100", bulky, videos, "RK.TOP /watch/ LIMIT 100", `^\*100 `, "ZREVRANGE top 0 99 WITHSCORES"),
		own("RK.TOP of 100 over a week", bulky, videos, "RK.TOP /watch/ LIMIT 100 FROM "+from, `^\*100 `),
		own("RK.HOLDS by id", 0, stocks, "RK.HOLDS ID open-{n}", ` held `),
		own("RK.HOLDS of 100", bulky, stocks, "RK.HOLDS", ` \*100 `),

		same("PING", 0, items, "PING", `^\+PONG$`),
		same("ECHO", 0, items, "ECHO {key}", `shop:`),
		same("SELECT", 0, items, "SELECT 0", `^\+OK$`),
		same("HELLO with AUTH", 0, items, "HELLO 2 AUTH default any", ` proto :2 `),
		same("RESET", 0, items, "RESET", `^\+RESET$`),
		same("CLIENT ID, SETNAME, GETNAME, SETINFO", 0, items, "CLIENT ID; CLIENT SETNAME a; CLIENT GETNAME; CLIENT SETINFO LIB-NAME b", ` a \+OK$`),
		same("CLIENT INFO", 0, items, "CLIENT INFO", ` id=`),
		same("CLIENT LIST", bulky, items, "CLIENT LIST", ` id=`),
		same("INFO", bulky, items, "INFO", `redis_version`),
		same("CONFIG GET", 0, items, "CONFIG GET appendonly", `^\*2 `),
		same("COMMAND", bulky, items, "COMMAND", ` incr `),
		same("COMMAND INFO, COUNT, DOCS", 0, items, "COMMAND INFO incr; COMMAND COUNT; COMMAND DOCS incr", ` incr `),
		same("COMMAND LIST", bulky, items, "COMMAND LIST", ` incr\b`),
		same("MULTI, DISCARD", 0, items, "MULTI; INCR {key}; DISCARD", `QUEUED \+OK$`),

		same("INCR", writes, items, "INCR {key}", integer),
		same("INCRBY", writes, items, "INCRBY {key} 5", integer),
		same("DECR", writes, items, "DECR {key}", integer),
		same("DECRBY", writes, items, "DECRBY {key} 5", integer),
		same("INCREX", writes, sessions, "INCREX {key} BYINT 1 EX 86400", `^\*2 :\d+ :1$`),
		same("SET", writes, items, "SET {key} 1000000000", `^\+OK$`),
		same("SETNX", writes, items, "SETNX {key} 1", `^:0$`),
		same("GETSET", writes, items, "GETSET {key} 1000000001", digits),
		same("MSET of 10", writes, items, "MSET"+strings.Repeat(" {newkey} 1000000002", 10), `^\+OK$`),
		same("SETEX", writes, sessions, "SETEX {key} 86400 7", `^\+OK$`),
		same("PSETEX", writes, sessions, "PSETEX {key} 86400000 7", `^\+OK$`),
		same("EXPIRE", writes, sessions, "EXPIRE {key} 86400", `^:1$`),
		same("PEXPIRE", writes, sessions, "PEXPIRE {key} 86400000", `^:1$`),
		same("EXPIREAT", writes, sessions, "EXPIREAT {key} "+later, `^:1$`),
		same("PEXPIREAT", writes, sessions, "PEXPIREAT {key} "+later+"001", `^:1$`),
		same("PERSIST, EXPIRE", writes, sessions, "PERSIST {key}; EXPIRE {key} 86400", `^:1 :1$`),
		same("INCR, GETDEL", writes, items, "INCR new:{id}; GETDEL new:{id}", `^:1 \$1 1$`),
		same("INCR, DEL", writes, items, "INCR new:{id}; DEL new:{id}", `^:1 :1$`),
		same("SADD, UNLINK", writes, items, "SADD new:{id} u1 u2 u3; UNLINK new:{id}", `^:3 :1$`),
		same("MULTI of 2, EXEC", writes, items, "MULTI; INCR {key}; INCR {newkey}; EXEC", `\*2 :\d+ :\d+$`),
		same("HINCRBY", writes, posts, "HINCRBY {key} views 1", integer),
		same("HSET, HDEL", writes, posts, "HSET {key} {id} 1; HDEL {key} {id}", `^:1 :1$`),
		same("HINCRBY, large hash", writes, fields, "HINCRBY large:hash {key} 1", integer),
		same("HSET, HDEL, large hash", writes, fields, "HSET large:hash {id} 1; HDEL large:hash {id}", `^:1 :1$`),
		same("SADD, SREM", writes, likes, "SADD {key} {id}; SREM {key} {id}", `^:1 :1$`),
		same("SADD, SREM, large set", writes, members, "SADD large:set {id}; SREM large:set {id}", `^:1 :1$`),
		same("PFMERGE", writes, uniques, "PFMERGE {key} {newkey}", `^\+OK$`),
		same("PFADD", writes, uniques, "PFADD {key} {id}", `^:[01]$`),
		unlike("RK.ADD with an id", writes, items, "RK.ADD {key} 1 ID {id}", integer, "SET id:{id} 1 NX EX 86400; INCR {key}"),
		unlike("RK.SADD, RK.SREM", writes, likes, "RK.SADD {key} {id}; RK.SREM {key} {id}", `^:1 :1$`, "SADD {key} {id}; SREM {key} {id}"),
		unlike("RK.VIEW, ranked and with history", writes, videos, "RK.VIEW {key} VISITOR u{member}", integer,
			"ZINCRBY top 1 {key}; ZINCRBY top:today 1 {key}; HINCRBY h:{key} day 1; HINCRBY h:{key} hour 1; PFADD v:{key} u{member}; PFADD today:{key} u{member}"),
		unlike("RK.BATCH of 2", writes, stocks, "RK.BATCH KEY {key} -1 KEY {newkey} -1", `^\*2 :`, "MULTI; DECR {key}; DECR {newkey}; EXEC"),
		own("RK.HOLD, RK.CONFIRM", writes, stocks, "RK.HOLD {id} 15m KEY {key} -1; RK.CONFIRM {id}", `^\+held \+confirmed$`),
		own("RK.HOLD, RK.CANCEL", writes, stocks, "RK.HOLD {id} 15m KEY {key} -1; RK.CANCEL {id}", `^\+held \+cancelled$`),
	}}
}

// httpFront leaves /v1/import to the command line, and /v1/relay to Dial.
func httpFront() front {
	get := func(name string, traits trait, f family, target, want string) call {
		return call{name: "GET " + name, traits: traits, ours: sending(f, load.Request{Method: http.MethodGet, Target: target}, want)}
	}
	post := func(name string, traits trait, f family, body, want string) call {
		path, _, _ := strings.Cut(name, " ")
		return call{name: "POST " + name, traits: traits, ours: sending(f, load.Request{Method: http.MethodPost, Target: path, Body: body}, want)}
	}
	list := func(each string) string { return strings.Repeat(each+",", pageKeys-1) + each }
	from, _ := lastWeek()
	const value, hold = `"value":[1-9]`, `"id":"{id}","ttl":"15m","changes":[{"key":"{key}","delta":-1}]`
	return front{name: "HTTP", calls: []call{
		get("/v1/counts", 0, items, "/v1/counts?key={key}", value),
		get("/v1/counts of a hash", 0, posts, "/v1/counts?key={key}", `"likes":7`),
		get("/v1/counts of 50 with member", 0, likes, "/v1/counts?member=u7"+strings.Repeat("&key={newkey}", pageKeys), `"has_member":true`),
		get("/v1/counts of a large hash", bulky|linear, fields, "/v1/counts?key=large:hash", `"fields"`),
		post("/v1/counts of 50", 0, items, `{"key":[`+list(`"{newkey}"`)+`]}`, value),
		get("/v1/visitors", 0, videos, "/v1/visitors?key={key}&from="+from, value),
		get("/v1/history", 0, videos, "/v1/history?key={key}&step=hour&from="+from, value),
		get("/v1/top", bulky, videos, "/v1/top?prefix=/watch/&limit=100", value),
		{name: "GET /v1/watch, until its first value", ours: watchingOnce},
		get("/v1/keys", bulky, items, "/v1/keys?prefix=shop:", `"counter"`),
		get("/v1/holds by id", 0, stocks, "/v1/holds?id=open-{n}", `"held"`),
		get("/v1/holds", bulky, stocks, "/v1/holds", `"held"`),
		get("/v1/export", bulky|linear|central, posts, "/v1/export?prefix=/blog/", `/blog/`),
		get("/v1/export.csv", bulky|linear|central, posts, "/v1/export.csv?prefix=/blog/", `/blog/`),
		get("/v1/rules", 0, items, "/v1/rules", `stock:`),
		get("/v1/status", bulky, items, "/v1/status", `"ready":true`),
		get("/metrics", bulky, items, "/metrics", `reckon_ready 1`),
		get("/healthz", 0, items, "/healthz", ` 200 `),
		get("/readyz", 0, items, "/readyz", ` 200 `),
		get("/", 0, items, "/", `<html`),
		get("/widget.js", 0, items, "/widget.js", `javascript`),
		get("/openapi.yaml", 0, items, "/openapi.yaml", `openapi:`),

		post("/v1/add", writes, items, `{"key":"{key}"}`, value),
		post("/v1/add with an id", writes, items, `{"key":"{key}","id":"{id}"}`, value),
		post("/v1/set", writes, items, `{"key":"{key}","value":1000000000}`, value),
		post("/v1/expire", writes, sessions, `{"key":"{key}","ttl":"1d"}`, `"changed":true`),
		post("/v1/delete of an unknown key", writes, items, `{"key":"no:{key}"}`, `"changed":false`),
		post("/v1/view", writes, videos, `{"key":"{key}","visitor":"u{member}"}`, value),
		post("/v1/members/add", writes, likes, `{"key":"{key}","member":"{id}"}`, `"changed":true`),
		post("/v1/members/remove of a stranger", writes, likes, `{"key":"{key}","member":"{id}"}`, `"changed":false`),
		post("/v1/sketches/add", writes, uniques, `{"key":"{key}","member":"{id}"}`, `"changed"`),
		post("/v1/batch of 50", writes, items, `{"ops":[`+list(`{"op":"add","key":"{newkey}"}`)+`]}`, `\[(\{"value":\d+\},?){50}\]`),
		post("/v1/batch of 50, atomic", writes, stocks, `{"atomic":true,"ops":[`+list(`{"op":"add","key":"{newkey}"}`)+`]}`, value),
		post("/v1/holds", writes, stocks, `{`+hold+`}`, `"held"`),
		post("/v1/holds/confirm and its repeats", writes, stocks, `{"id":"open-7"}`, `"confirmed"`),
		post("/v1/holds/cancel before its hold", writes, stocks, `{"id":"{id}"}`, `"cancelled"`),
	}}
}

// commandFront holds the commands against redis-cli. Rows of their own time
// serve and the mirror.
func commandFront() front {
	cli := func(name string, traits trait, f family, lines, want, theirs string) call {
		c := call{name: name, traits: traits, ours: running(f, lines, "", want)}
		if theirs != "" {
			c.theirs = running(f, theirs, "", `\w`)
		}
		return c
	}
	from, _ := lastWeek()
	return front{name: "reckon", calls: []call{
		cli("version", 0, items, "version", `\w`, ""),
		cli("status", 0, items, "status", `version`, "INFO"),
		cli("get", 0, items, "get {key}", `^\d{9,}$`, "GET {key}"),
		cli("visitors", 0, videos, "visitors {key}", `^[1-9]`, "PFCOUNT v:{key}"),
		cli("history", 0, videos, "history {key} --from "+from, ` [1-9]\d*$`, ""),
		cli("top", 0, videos, "top /watch/", `^/watch/`, "ZREVRANGE top 0 9 WITHSCORES"),
		cli("holds", linear, stocks, "holds", ` held `, ""),
		cli("add", writes, items, "add {key}", `^\d{9,}$`, "INCR {key}"),
		cli("set", writes, items, "set {key} 1000000000", `^1000000000$`, "SET {key} 1000000000"),
		cli("expire", writes, sessions, "expire {key} 1d", `^changed$`, "EXPIRE {key} 86400"),
		cli("add, delete", writes, items, "add new:{id}; delete new:{id}", `^1 changed$`, "INCR new:{id}; DEL new:{id}"),
		cli("view", writes, videos, "view {key} --visitor {id}", `^counted `, ""),
		cli("members add, remove", writes, likes, "members add {key} {id}; members remove {key} {id}", `^changed \d+ changed `, "SADD {key} {id}; SREM {key} {id}"),
		cli("sketch add", writes, uniques, "sketch add {key} {id}", `changed$`, "PFADD {key} {id}"),
		cli("hold, confirm", writes, stocks, "hold {id} 15m {key} -1; confirm {id}", ` confirmed$`, ""),
		cli("hold, cancel", writes, stocks, "hold {id} 15m {key} -1; cancel {id}", ` cancelled$`, ""),
		{name: "batch of 1,000", traits: writes, ours: running(items, "batch -", strings.Repeat(`{"op":"add","key":"{key}"}`+"\n", batchOps), `^\d{9,} `)},
		{name: "import of a row", traits: writes | central, ours: running(items, "import - --json", "key,value\nnew:{id},7\n", `"rows":1\b`)},
		cli("export", linear|central, items, "export --prefix shop:", `"shop:`, ""),
		cli("backup, restore", linear|central, items, "backup {dir}/file; restore {dir}/file --data {dir}/data", `\d`, ""),
	}}
}
