//go:build external

package redis

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

// sketchSizes run from just past the exact form, through the sparse one, which
// ends near 1,400 members, and far into the dense one.
var sketchSizes = []int{150, 200, 500, 1000, 1300, 1500, 2000, 5000, 20_000, 60_000, 300_000}

// A pair is reckon and Redis, which are sent the same commands.
type pair struct {
	t             *testing.T
	reckon, redis connection
}

func startPair(t *testing.T) pair {
	t.Helper()
	return pair{t, connect(t, harness.Reckon(t, harness.Options{}).RESP), connect(t, harness.Redis(t).Addr)}
}

func (p pair) agree(command string) {
	p.t.Helper()
	args := strings.Fields(command)
	if got, want := p.reckon.pipeline(args)[0], p.redis.pipeline(args)[0]; got.String() != want.String() || got.head[0] == '-' {
		p.t.Errorf("%s: reckon said %v, and Redis %v", command, got, want)
	}
}

// pfAdd adds the members numbered from first up to but not including end.
func (p pair) pfAdd(key string, first, end int) {
	const perCommand = 5000
	for ; first < end; first += perCommand {
		args := []string{"PFADD", key}
		for n := first; n < min(first+perCommand, end); n++ {
			args = append(args, "visitor-"+strconv.Itoa(n))
		}
		p.reckon.pipeline(args)
		p.redis.pipeline(args)
	}
}

func TestGrowingSketchCountsAsInRedis(t *testing.T) {
	p, size := startPair(t), 0
	for next := sketchSizes[0]; next <= slices.Max(sketchSizes); next += next / 20 {
		p.pfAdd("growing", size, next)
		p.agree("PFCOUNT growing")
		size = next
	}
}

func TestUnionsCountAsInRedis(t *testing.T) {
	p := startPair(t)
	// Each sketch shares some of its members with those near it in size.
	keys := []string{"exact:1", "exact:2"}
	p.pfAdd(keys[0], 0, 100)
	p.pfAdd(keys[1], 60, 160)
	for _, size := range sketchSizes {
		key := fmt.Sprint("size:", size)
		p.pfAdd(key, size/2, size/2+size)
		p.agree("PFCOUNT " + key)
		keys = append(keys, key)
	}
	for i, first := range keys {
		for _, second := range keys[i+1:] {
			merged := first + "+" + second
			p.agree(fmt.Sprintln("PFCOUNT", first, second))
			p.agree(fmt.Sprintln("PFMERGE", merged, first, second))
			p.agree("PFCOUNT " + merged)
			p.pfAdd(merged, -50, 0)
			p.agree("PFCOUNT " + merged)
		}
	}
	for _, key := range keys[1:] {
		p.agree(fmt.Sprintln("PFMERGE", keys[0], key))
		p.agree("PFCOUNT " + keys[0])
	}
	p.agree("PFCOUNT " + strings.Join(keys[1:], " "))
}

func TestScanOfALargeCollectionFindsWhatRedisDoes(t *testing.T) {
	p := startPair(t)
	sAdd, hSet := "SADD set", "HSET hash"
	for n := range 2000 {
		sAdd, hSet = fmt.Sprint(sAdd, " m", n), fmt.Sprint(hSet, " f", n, " ", -n)
	}
	p.agree(sAdd)
	p.agree(hSet)
	for _, scan := range []struct {
		command, key string
		width        int
	}{{"SSCAN", "set", 1}, {"HSCAN", "hash", 2}} {
		entries := func(c connection) map[string]string {
			found := map[string]string{}
			for cursor, more := "0", true; more; more = cursor != "0" {
				page := c.pipeline([]string{scan.command, scan.key, cursor, "MATCH", "*[0-4]", "COUNT", "70"})[0]
				cursor = strings.TrimSpace(page.elements[0].body)
				for entry := range slices.Chunk(page.elements[1].elements, scan.width) {
					found[entry[0].body] = fmt.Sprint(entry)
				}
			}
			return found
		}
		if got, want := entries(p.reckon), entries(p.redis); len(want) != 1000 || !maps.Equal(got, want) {
			t.Errorf("%s: reckon found %d entries, and Redis %d, which are not the same", scan.command, len(got), len(want))
		}
	}
}
