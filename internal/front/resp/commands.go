package resp

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/op"
)

// traits say how a command is handled.
type traits uint16

const (
	reads traits = 1 << iota
	writes
	// native commands are reckon's own, and give each error under its op.Reason.
	native
	// handlesErrors commands have their reply called even if an op failed.
	handlesErrors
	// lists commands have results of no fixed size.
	lists
	// beforeAuth commands may be sent without a token.
	beforeAuth
	// unqueued commands take effect at once, even after MULTI.
	unqueued
	// changesSession commands are answered before the next command is parsed,
	// since they decide what it may be.
	changesSession
)

func (t traits) has(some traits) bool { return t&some != 0 }

// keyRange says which arguments are keys, for COMMAND. A last of -1 is the end.
type keyRange struct{ first, last, step int64 }

type command struct {
	// name is in lower case. That of a subcommand is "parent|child".
	name string
	// arity counts the name too. A negative one is a minimum.
	arity  int
	traits traits
	keys   keyRange
	plan   planner
}

// allCommands lists what the server understands.
func allCommands() []command {
	none, one, all, pairs := keyRange{}, keyRange{1, 1, 1}, keyRange{1, -1, 1}, keyRange{1, -1, 2}
	return []command{
		{"incr", 2, writes, one, incr},
		{"decr", 2, writes, one, decr},
		{"incrby", 3, writes, one, incrBy},
		{"decrby", 3, writes, one, decrBy},
		{"increx", -2, writes, one, incrEx},
		{"get", 2, reads, one, onKey(op.Get, op.Counter, replyNumber)},
		{"mget", -2, reads | handlesErrors, all, onKeys(op.Get, op.Counter, replyCounters)},
		{"getdel", 2, writes, one, onKey(op.Delete, op.Counter, replyPrior)},
		{"getset", 3, writes, one, getSet},
		{"set", -3, writes, one, set},
		{"setex", 4, writes, one, setExpiring("setex", inSeconds)},
		{"psetex", 4, writes, one, setExpiring("psetex", inMillis)},
		{"setnx", 3, writes, one, setNX},
		{"mset", -3, writes, pairs, mSet},

		{"hincrby", 4, writes, one, hIncrBy},
		{"hget", 3, reads, one, onEntries(op.Get, op.Hash, replyNumber)},
		{"hmget", -3, reads, one, onEntries(op.Get, op.Hash, replyNumbers)},
		{"hgetall", 2, reads | lists, one, onKey(op.List, op.Hash, replyFields)},
		{"hset", -4, writes, one, hSet},
		{"hdel", -3, writes, one, onEntries(op.Delete, op.Hash, replyChanged)},
		{"hlen", 2, reads, one, onKey(op.Size, op.Hash, replyValue)},
		{"hexists", 3, reads, one, onEntries(op.Get, op.Hash, replyFound)},
		{"hscan", -3, reads | lists, one, scanEntries(op.Hash)},

		{"sadd", -3, writes, one, onEntries(op.Insert, op.MemberSet, replyChanged)},
		{"srem", -3, writes, one, onEntries(op.Delete, op.MemberSet, replyChanged)},
		{"sismember", 3, reads, one, onEntries(op.Get, op.MemberSet, replyFound)},
		{"smismember", -3, reads, one, onEntries(op.Get, op.MemberSet, replyEachFound)},
		{"scard", 2, reads, one, onKey(op.Size, op.MemberSet, replyValue)},
		{"smembers", 2, reads | lists, one, onKey(op.List, op.MemberSet, replyMembers)},
		{"sscan", -3, reads | lists, one, scanEntries(op.MemberSet)},

		{"pfadd", -2, writes, one, pfAdd},
		{"pfcount", -2, reads, all, pfCount},
		{"pfmerge", -2, writes, all, pfMerge},

		{"del", -2, writes, all, onKeys(op.Delete, op.Any, replyChanged)},
		{"unlink", -2, writes, all, onKeys(op.Delete, op.Any, replyChanged)},
		{"exists", -2, reads, all, onKeys(op.Inspect, op.Any, replyFound)},
		{"type", 2, reads, one, onKey(op.Inspect, op.Any, replyType)},
		{"expire", -3, writes, one, expire("expire", inSeconds)},
		{"pexpire", -3, writes, one, expire("pexpire", inMillis)},
		{"expireat", -3, writes, one, expire("expireat", atSeconds)},
		{"pexpireat", -3, writes, one, expire("pexpireat", atMillis)},
		{"persist", 2, writes, one, persist},
		{"ttl", 2, reads, one, timeToLive(inSeconds)},
		{"pttl", 2, reads, one, timeToLive(inMillis)},
		{"expiretime", 2, reads, one, timeToLive(atSeconds)},
		{"pexpiretime", 2, reads, one, timeToLive(atMillis)},
		{"scan", -2, reads | lists, none, scan},
		{"dbsize", 1, reads, none, dbSize},

		{"rk.add", -3, writes | native, one, rkAdd},
		{"rk.view", -2, writes | native, one, rkView},
		{"rk.sadd", -3, writes | native, one, rkMember(op.Insert)},
		{"rk.srem", -3, writes | native, one, rkMember(op.Delete)},
		{"rk.visitors", -2, reads | native, one, rkVisitors},
		{"rk.counts", -3, reads | native | lists, none, rkCounts},
		{"rk.history", -5, reads | native | lists, one, rkHistory},
		{"rk.top", -2, reads | native | lists, none, rkTop},
		{"rk.batch", -4, writes | native, none, rkBatch},
		{"rk.hold", -6, writes | native, none, rkHold},
		{"rk.confirm", 2, writes | native, none, endHold(op.Confirm)},
		{"rk.cancel", 2, writes | native, none, endHold(op.Cancel)},
		{"rk.holds", -1, reads | native | lists, none, rkHolds},

		{"multi", 1, unqueued, none, multi},
		{"exec", 1, unqueued | handlesErrors, none, exec},
		{"discard", 1, unqueued, none, discard},

		{"hello", -1, beforeAuth | changesSession, none, inTurn(hello)},
		{"auth", -2, beforeAuth | changesSession, none, inTurn(auth)},
		{"reset", 1, beforeAuth | changesSession | unqueued, none, inTurn(reset)},
		{"quit", -1, beforeAuth | changesSession | unqueued, none, inTurn(quit)},
		{"ping", -1, 0, none, ping},
		{"echo", 2, 0, none, echo},
		{"select", 2, 0, none, selectDB},
		{"client", -2, 0, none, nil},
		{"client|id", 2, 0, none, inTurn(clientID)},
		{"client|getname", 2, 0, none, inTurn(clientGetName)},
		{"client|setname", 3, 0, none, inTurn(clientSetName)},
		{"client|setinfo", 4, 0, none, inTurn(clientSetInfo)},
		{"client|info", 2, 0, none, inTurn(clientInfo)},
		{"client|list", 2, 0, none, inTurn(clientList)},
		{"client|help", 2, 0, none, inTurn(help)},

		{"info", -1, 0, none, inTurn(info)},
		{"config", -2, 0, none, nil},
		{"config|get", -3, 0, none, inTurn(configGet)},
		{"config|help", 2, 0, none, inTurn(help)},
		{"command", -1, 0, none, inTurn(commandInfo)},
		{"command|info", -2, 0, none, inTurn(commandInfo)},
		{"command|count", 2, 0, none, inTurn(commandCount)},
		{"command|list", 2, 0, none, inTurn(commandList)},
		{"command|docs", -2, 0, none, inTurn(commandDocs)},
		{"command|help", 2, 0, none, inTurn(help)},
	}
}

// An entry is a command in the table.
type entry struct {
	command
	subcommands []command
}

// A commandTable finds commands by name in any letter case. It is
// open-addressed, since a map would need the name folded and fully hashed first.
type commandTable struct {
	slots   [256]*entry
	entries []*entry
}

func newCommandTable() *commandTable {
	t := &commandTable{}
	for _, cmd := range allCommands() {
		if parentName, _, isChild := strings.Cut(cmd.name, "|"); isChild {
			parent := t.find([]byte(parentName))
			parent.subcommands = append(parent.subcommands, cmd)
			continue
		}
		slot := slotOf([]byte(cmd.name))
		for t.slots[slot] != nil {
			slot++
		}
		t.slots[slot] = &entry{command: cmd}
		t.entries = append(t.entries, t.slots[slot])
	}
	return t
}

func slotOf(name []byte) uint8 {
	const lower = 'a' - 'A'
	return (name[0]|lower)*31 + (name[len(name)/2]|lower)*7 + (name[len(name)-1]|lower)*3 + uint8(len(name)&0xff)
}

func (t *commandTable) find(name []byte) *entry {
	if len(name) == 0 {
		return nil
	}
	slot := slotOf(name)
	for t.slots[slot] != nil && !is(name, t.slots[slot].name) {
		slot++
	}
	return t.slots[slot]
}

// resolve finds the command that args call, and checks their number. If only
// that is wrong, it returns the command with the error.
func (t *commandTable) resolve(args [][]byte) (*command, error) {
	found := t.find(args[0])
	if found == nil {
		return nil, unknownCommand(args)
	}
	cmd := &found.command
	if found.subcommands != nil && len(args) > 1 {
		if cmd = found.subcommand(args[1]); cmd == nil {
			return nil, redisError(fmt.Sprintf("ERR unknown subcommand '%s'. Try %s HELP.", clip(args[1]), strings.ToUpper(found.name)))
		}
	}
	switch {
	case len(args) == cmd.arity || cmd.arity < 0 && len(args) >= -cmd.arity:
		return cmd, nil
	case cmd.traits.has(native):
		return cmd, op.Errorf(op.Invalid, "wrong number of arguments for '%s' command", cmd.name)
	}
	return cmd, wrongArity(cmd.name)
}

func (e *entry) subcommand(name []byte) *command {
	for i := range e.subcommands {
		if is(name, e.subcommands[i].name[len(e.name)+1:]) {
			return &e.subcommands[i]
		}
	}
	return nil
}
