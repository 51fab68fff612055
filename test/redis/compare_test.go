//go:build external

package redis

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

var seeds = flag.Uint64("seeds", 20, "how many random sequences to compare in each protocol")

const (
	commandsPerSeed = 3000
	longestPipeline = 40
	historyShown    = 40
)

func TestSameRepliesAsRedis(t *testing.T) {
	ours, theirs := harness.Reckon(t, harness.Options{}).RESP, harness.Redis(t, "--databases", "1").Addr
	for _, protocol := range []string{"2", "3"} {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("RESP%s/seed=%d", protocol, seed), func(t *testing.T) {
				reckon, redis := connect(t, ours), connect(t, theirs)
				for _, server := range []connection{reckon, redis} {
					server.pipeline([]string{"HELLO", protocol}, slices.Concat([]string{"DEL"}, grammar["key"], grammar["sketch"]))
				}
				compare(t, newGenerator(seed), reckon, redis)
			})
		}
	}
}

func compare(t *testing.T, g *generator, reckon, redis connection) {
	t.Helper()
	var history []string
	var queued [][]string
	for len(history) < commandsPerSeed {
		commands := make([][]string, 1+g.random.IntN(longestPipeline))
		for i := range commands {
			commands[i] = g.command()
		}
		got, want := reckon.pipeline(commands...), redis.pipeline(commands...)
		for i, args := range commands {
			history = append(history, fmt.Sprintf("%q -> %v", args, want[i]))
			if !same(args, queued, got[i], want[i]) {
				t.Fatalf("Redis said:\n%s\nbut to the last, reckon said:\n%v",
					strings.Join(history[max(0, len(history)-historyShown):], "\n"), got[i])
			}
			if want[i].head == "+QUEUED" {
				queued = append(queued, args)
			} else if strings.EqualFold(args[0], "MULTI") && want[i].head == "+OK" {
				queued = nil
			}
		}
	}
}

// same compares the replies to a command, allowing only for order that Redis
// does not promise and for the servers' reading the clock at different moments.
func same(args []string, queued [][]string, got, want reply) bool {
	const slackSeconds, fixedExpiriesStart = 30, 8_000_000_000
	name := strings.ToUpper(args[0])
	switch name {
	case "EXEC":
		for i := range min(len(got.elements), len(want.elements)) {
			if !same(queued[i], nil, got.elements[i], want.elements[i]) {
				return false
			}
		}
		return got.head == want.head
	case "HGETALL":
		got.elements, want.elements = sorted(got.elements, 2), sorted(want.elements, 2)
	case "SMEMBERS":
		got.elements, want.elements = sorted(got.elements, 1), sorted(want.elements, 1)
	case "SCAN", "SSCAN", "HSCAN":
		size := 1
		if name == "HSCAN" && !slices.Contains(args, "NOVALUES") {
			size = 2
		}
		if len(got.elements) == 2 && len(want.elements) == 2 {
			got.elements[1].elements = sorted(got.elements[1].elements, size)
			want.elements[1].elements = sorted(want.elements[1].elements, size)
		}
	case "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME":
		perSecond := int64(1)
		if name[0] == 'P' {
			perSecond = 1000
		}
		ours, theirs := integer(got), integer(want)
		fixed := strings.HasSuffix(name, "TIME") && theirs >= fixedExpiriesStart*perSecond
		if ours > 0 && theirs > 0 && !fixed {
			return max(ours-theirs, theirs-ours) <= slackSeconds*perSecond
		}
	}
	return got.String() == want.String()
}

// integer returns 0 for any other type of reply.
func integer(r reply) int64 {
	n, _ := strconv.ParseInt(strings.TrimPrefix(r.head, ":"), 10, 64)
	return n
}

// sorted orders groups of the given size by their first element.
func sorted(elements []reply, size int) []reply {
	return slices.Concat(slices.SortedFunc(slices.Chunk(elements, size), func(a, b []reply) int {
		return strings.Compare(a[0].body, b[0].body)
	})...)
}
