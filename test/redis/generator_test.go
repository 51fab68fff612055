//go:build external

package redis

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// grammar says what commands to send; a new command needs only a line here.
// A word in angle brackets becomes one of that symbol's alternatives, and with
// a star after it, none or several. An alternative is repeated to make it likelier.
//
// It leaves out what reckon is documented to refuse, such as a value that is
// not an integer, or GET of a sketch, which is why sketches have keys of their
// own; lifetimes so short that they could end during the test; and AUTH as an
// unknown user, which Redis leaves unanswered in a pipeline.
var grammar = map[string][]string{
	"command": {
		"INCR <key>", "DECR <key>", "INCRBY <key> <number>", "DECRBY <key> <number>",
		"INCREX <key> <increx>*", "INCREX <key> BYINT <value> <increx>*", "INCREX <key> <bound> SATURATE BYINT <value>",
		"GET <key>", "MGET <key> <key>*", "GETDEL <key>", "GETSET <key> <value>",
		"SET <key> <value>", "SET <key> <value> <set>*", "SET <key> <value> <set>*", "SETNX <key> <value>",
		"SETEX <key> <seconds> <value>", "PSETEX <key> <millis> <value>", "MSET <key> <value> <pair>*",

		"HINCRBY <key> <field> <number>", "HINCRBY <key> <field> <value>", "HSET <key> <entry> <entry>*",
		"HGET <key> <field>", "HMGET <key> <field> <field>*", "HGETALL <key>", "HDEL <key> <field> <field>*",
		"HLEN <key>", "HEXISTS <key> <field>", "HSCAN <key> 0 COUNT 1000 <hscan>*",

		"SADD <key> <member> <member>*", "SADD <key> <member> <member>*", "SREM <key> <member> <member>*",
		"SISMEMBER <key> <member>", "SMISMEMBER <key> <member> <member>*", "SCARD <key>", "SMEMBERS <key>",
		"SSCAN <key> 0 COUNT 1000 <hscan>*",

		"PFADD <sketch> <member>*", "PFADD <sketch> <member>*", "PFCOUNT <sketch> <sketch>*", "PFCOUNT <any> <any>*",
		"PFMERGE <sketch> <sketch>*", "PFMERGE <sketch> <any>*", "<onsketch>", "<onsketch>",

		"DEL <key> <key>*", "UNLINK <key>", "EXISTS <key> <key>*", "TYPE <key>", "DBSIZE", "SCAN 0 COUNT 1000 <scan>*",
		"EXPIRE <key> <seconds> <if>*", "PEXPIRE <key> <millis> <if>*",
		"EXPIREAT <key> <unix> <if>*", "PEXPIREAT <key> <unixmillis> <if>*",
		"PERSIST <key>", "TTL <key>", "PTTL <key>", "EXPIRETIME <key>", "PEXPIRETIME <key>",

		"MULTI", "MULTI", "EXEC", "EXEC", "EXEC", "EXEC", "EXEC", "<rare>", "<rare>",
	},
	"onsketch": {
		"DEL <sketch> <sketch>*", "DEL <sketch>", "DEL <sketch>", "TYPE <sketch>", "EXISTS <sketch>",
		"EXPIRE <sketch> <seconds>", "TTL <sketch>", "INCR <sketch>", "INCREX <sketch>", "SET <sketch> <value> <exists>",
		"SETNX <sketch> <value>", "SADD <sketch> <member>", "HINCRBY <sketch> <field> 1",
		"SREM <sketch> <member>", "SCARD <sketch>", "SMEMBERS <sketch>", "SMISMEMBER <sketch> <member>", "SSCAN <sketch> 0 COUNT 1000",
	},
	"rare": {
		"DISCARD", "PING", "PING <field>", "ECHO <field>", "SELECT 0", "SELECT <number>", "NOSUCH <key>*",
		"CLIENT SETNAME <field>", "CLIENT GETNAME", "CLIENT SETINFO LIB-NAME <field>", "CLIENT NOSUCH",
		"AUTH default <field>", "HELLO <bad> x", "HELLO 4 x", "HELLO 3 NOSUCH x", "CONFIG GET databases",
		"SCAN x", "SCAN 0 COUNT <bad>", "SSCAN <key> x", "HSCAN <key> 0 COUNT <bad>",
	},
	"key":   {"a", "b", "c", "ab", "k:1", "k:01", "k*[", "\xff\r\n"},
	"field": {"x", "y", "z", "1", "é\n", empty},
	"pair":  {"<key> <value>"},
	"entry": {"<field> <value>"},

	"sketch": {"p", "q", "r"},
	"any":    {"<key>", "<sketch>", "<sketch>"},
	// The long members take a set out of its key's header.
	"member": {"<field>", "<field>", "a", "ab", strings.Repeat("m", 70), strings.Repeat("n", 512)},

	"value":  {"0", "1", "1", "-1", "2", "5", "-7", "100", "<edge>"},
	"edge":   {"9223372036854775807", "9223372036854775806", "-9223372036854775808", "-9223372036854775807"},
	"bad":    {"x", empty, "1.5", "+1", "01", "-0", "9223372036854775808"},
	"number": {"<value>", "<value>", "<value>", "<value>", "<value>", "<bad>"},

	"seconds":    {lifetime, lifetime, lifetime, lifetime, "<badtime>"},
	"millis":     {lifetime + "000", lifetime + "000", lifetime + "000", "<badtime>"},
	"badtime":    {"0", "-1", "<bad>", "<edge>"},
	"unix":       {"8000000000", "8000000001", "9000000000", "1", "<badtime>"},
	"unixmillis": {"8000000000000", "8000000000499", "8000000000500", "9000000000000", "1", "<badtime>"},
	"expiry":     {"EX <seconds>", "PX <millis>", "EXAT <unix>", "PXAT <unixmillis>"},

	"if":     {"NX", "XX", "GT", "LT", "gt", "lt"},
	"set":    {"NX", "XX", "get", "GET", "KEEPTTL", "<expiry>", "<expiry>", "IFEQ <value>", "IFNE <value>"},
	"bound":  {"LBOUND <number>", "UBOUND <number>"},
	"increx": {"<bound>", "<bound>", "BYINT <number>", "SATURATE", "<expiry>", "<expiry> ENX", "ENX", "PERSIST"},
	"scan":   {"MATCH <glob>", "MATCH <glob>", "TYPE string", "TYPE HASH", "TYPE set", "TYPE list"},
	"hscan":  {"MATCH <glob>", "MATCH <glob>", "NOVALUES", "NOVALUES", "TYPE set"},
	"exists": {"NX", "XX"},
	"glob": {
		"*", "?", "a*", "*b", "k:*1", "k:?", "[ab]", "[^a]*", "[c-a]*", "[a-", "[a-]*", "[", "[]", "[^]", "[^",
		`k\*[`, `k\*\[`, `k[\*]?`, `a\`, "**?*?", "ab", empty,
	},
}

const (
	empty = "(empty)"
	// lifetime becomes a number of seconds far from any other, so that whether
	// one expiry is later than another does not hang on the clock.
	lifetime = "(lifetime)"
)

type generator struct {
	random    *rand.Rand
	lifetimes []int
}

func newGenerator(seed uint64) *generator {
	return &generator{random: rand.New(rand.NewPCG(seed, 0))}
}

// command returns a command, now and then with an argument too few or too many.
func (g *generator) command() []string {
	args := g.expand("<command>")
	switch g.random.IntN(50) {
	case 0:
		return args[:max(1, len(args)-1)]
	case 1:
		return append(args, "EXTRA")
	case 2:
		args[0] = strings.ToLower(args[0])
	}
	return args
}

func (g *generator) expand(template string) (args []string) {
	for word := range strings.SplitSeq(template, " ") {
		switch suffix, isLifetime := strings.CutPrefix(word, lifetime); {
		case isLifetime:
			args = append(args, strconv.Itoa(g.nextLifetime())+suffix)
		case word == empty:
			args = append(args, "")
		case word[0] != '<':
			args = append(args, word)
		case strings.HasSuffix(word, "*"):
			for range g.random.IntN(4) {
				args = append(args, g.expand(strings.TrimSuffix(word, "*"))...)
			}
		default:
			alternatives := grammar[strings.Trim(word, "<>")]
			args = append(args, g.expand(alternatives[g.random.IntN(len(alternatives))])...)
		}
	}
	return args
}

func (g *generator) nextLifetime() int {
	if len(g.lifetimes) == 0 {
		g.lifetimes = g.random.Perm(commandsPerSeed)
	}
	n := g.lifetimes[0]
	g.lifetimes = g.lifetimes[1:]
	return (n + 1) * 1000
}
