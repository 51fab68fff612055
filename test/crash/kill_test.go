package crash

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/reckon/reckon/test/harness"
	"github.com/reckon/reckon/test/sim"
)

const classes = `
[[rule]]
prefix = "eventual:"
class = "eventual"

[[rule]]
prefix = "buffered:"
class = "buffered"

[[rule]]
prefix = "page:"
visitors = "set"
repeat_window = "1h"
history = true
top = true
`

// connect returns a client that never resends, nor redials a port that may be someone else's by then.
func connect(t *testing.T, server *harness.Server) *redis.Client {
	t.Helper()
	conn, err := net.Dial("tcp", server.RESP)
	must(t, err)
	var dialed atomic.Bool
	client := redis.NewClient(&redis.Options{
		Addr: server.RESP, MaxRetries: -1, PoolSize: 1, DialerRetries: 1, ReadTimeout: time.Minute,
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if dialed.Swap(true) {
				return nil, errors.New("the connection was lost")
			}
			return conn, nil
		},
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// A stream is one kind of write under load. Each adds 1 to what read gives. A new write is a row in streams.
type stream struct {
	write func(id string) []any
	// then, if set, is sent straight after each write, to complete it.
	then func(id string) []any
	read []any
	// pick, if set, finds the number in a reply that is a list.
	pick func(reply []any) int64
	// repeatable writes carry their id, and are sent again after a restart.
	repeatable bool
	// buffered writes may be lost to kill -9.
	buffered bool

	sent, acknowledged, highestSeen atomic.Int64
}

func streams() []*stream {
	bare := func(command ...any) func(string) []any { return func(string) []any { return command } }
	// named is a command with the id in place of each nil.
	named := func(command ...any) func(string) []any {
		return func(id string) []any {
			filled := slices.Clone(command)
			for i := range filled {
				filled[i] = cmp.Or(filled[i], any(id))
			}
			return filled
		}
	}
	withID := func(key string) func(string) []any { return named("RK.ADD", key, 1, "ID", nil) }
	sumOfPairs := func(reply []any) (sum int64) {
		for _, pair := range reply {
			sum += pair.([]any)[1].(int64)
		}
		return sum
	}
	yesterday, tomorrow := time.Now().AddDate(0, 0, -1).Format(time.DateOnly), time.Now().AddDate(0, 0, 2).Format(time.DateOnly)
	return []*stream{
		{write: bare("INCR", "hot"), read: []any{"GET", "hot"}},
		{write: bare("INCR", "eventual:hot"), read: []any{"GET", "eventual:hot"}},
		{write: bare("INCR", "buffered:hot"), read: []any{"GET", "buffered:hot"}, buffered: true},
		{write: bare("HINCRBY", "hash", "views", 1), read: []any{"HGET", "hash", "views"}},
		{write: named("HSET", "wide", nil, 1), read: []any{"HLEN", "wide"}, repeatable: true},
		{write: withID("orders"), read: []any{"GET", "orders"}, repeatable: true},
		{write: withID("eventual:orders"), read: []any{"GET", "eventual:orders"}, repeatable: true},
		{write: named("SADD", "likes", nil), read: []any{"SCARD", "likes"}, repeatable: true},
		{write: named("RK.VIEW", "page:a", "VISITOR", nil), read: []any{"GET", "page:a"}, repeatable: true},
		{write: named("RK.VIEW", "page:b", "VISITOR", nil), read: []any{"RK.VISITORS", "page:b"}, repeatable: true},
		{write: withID("page:c"), read: []any{"RK.HISTORY", "page:c", "hour", yesterday, tomorrow}, pick: sumOfPairs, repeatable: true},
		{write: named("RK.ADD", "page:d", 1, "FIELD", "f", "ID", nil), read: []any{"RK.TOP", "page:", "FIELD", "f"}, pick: sumOfPairs, repeatable: true},
		{write: named("RK.BATCH", "ID", nil, "KEY", "from", -1, "KEY", "to", 1), read: []any{"GET", "to"}, repeatable: true},
		{write: named("RK.HOLD", nil, "1h", "KEY", "sold", 1), then: named("RK.CONFIRM", nil), read: []any{"GET", "sold"}, repeatable: true},
	}
}

func (s *stream) commands(id string) [][]any {
	if s.then == nil {
		return [][]any{s.write(id)}
	}
	return [][]any{s.write(id), s.then(id)}
}

func (s *stream) total(ctx context.Context, client *redis.Client) (int64, error) {
	if s.pick != nil {
		reply, err := client.Do(ctx, s.read...).Slice()
		return s.pick(reply), err
	}
	total, err := client.Do(ctx, s.read...).Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return total, err
}

// writeUntilCut sends pipelines until one fails, and returns its commands that are safe to repeat.
func writeUntilCut(t *testing.T, client *redis.Client, name string, all []*stream) (repeat [][]any) {
	for pipeline := 0; ; pipeline++ {
		repeat = repeat[:0]
		replies := make([]*redis.Cmd, 4*len(all))
		_, err := client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
			for i := range replies {
				s := all[i%len(all)]
				s.sent.Add(1)
				for _, command := range s.commands(fmt.Sprint(name, "-", pipeline, "-", i)) {
					if replies[i] = p.Do(t.Context(), command...); s.repeatable {
						repeat = append(repeat, command)
					}
				}
			}
			return nil
		})
		for i, reply := range replies {
			if reply.Err() == nil && reply.Val() != nil {
				all[i%len(all)].acknowledged.Add(1)
			}
		}
		if err != nil {
			return repeat
		}
	}
}

func readUntilCut(t *testing.T, client *redis.Client, all []*stream) {
	for {
		for _, s := range all {
			total, err := s.total(t.Context(), client)
			if err != nil {
				return
			}
			if before := s.highestSeen.Swap(total); total < before {
				t.Errorf("%v fell from %d to %d", s.read, before, total)
			}
		}
	}
}

func TestStoppedUnderLoad(t *testing.T) {
	logging.Disable() // go-redis complains of each connection that is cut
	server := harness.Reckon(t, harness.Options{Config: classes})
	all := streams()
	for round, signal := range []string{"KILL", "KILL", "TERM", "KILL", "KILL", "TERM", "KILL"} {
		var clients sync.WaitGroup
		repeats := make([][][]any, 6)
		for i := range repeats {
			client := connect(t, server)
			clients.Go(func() { repeats[i] = writeUntilCut(t, client, fmt.Sprint(round, "-", i), all) })
		}
		reader := connect(t, server)
		clients.Go(func() { readUntilCut(t, reader, all) })
		enough := all[0].acknowledged.Load() + int64(300+150*round)
		sim.Eventually(t, "the load is under way", func() bool { return all[0].acknowledged.Load() > enough })
		if signal == "TERM" {
			must(t, server.Terminate())
		}
		server.Kill()
		clients.Wait()
		must(t, server.Restart())

		client := connect(t, server)
		for _, s := range all {
			total, err := s.total(t.Context(), client)
			must(t, err)
			kept := s.buffered && signal == "KILL" || total >= s.acknowledged.Load() && total >= s.highestSeen.Load()
			if !kept || total > s.sent.Load() {
				t.Fatalf("after %s in round %d, %v is %d: %d were acknowledged, %d seen and %d sent",
					signal, round, s.read, total, s.acknowledged.Load(), s.highestSeen.Load(), s.sent.Load())
			}
			s.highestSeen.Store(total)
		}
		for _, commands := range repeats {
			for _, command := range commands {
				must(t, client.Do(t.Context(), command...).Err())
			}
		}
		for _, s := range all {
			total, err := s.total(t.Context(), client)
			must(t, err)
			if s.repeatable && total != s.sent.Load() {
				t.Fatalf("after the retries of round %d, %v is %d, want exactly %d", round, s.read, total, s.sent.Load())
			}
			s.sent.Store(total)
			s.acknowledged.Store(total)
		}
		if from, to := client.Get(t.Context(), "from").Val(), client.Get(t.Context(), "to").Val(); from != "-"+to {
			t.Fatalf("after round %d the batches have taken %s and given %s", round, from, to)
		}
	}
}

func TestSketchesAndEndedHoldsSurviveKill(t *testing.T) {
	server := harness.Reckon(t, harness.Options{})
	client := connect(t, server)
	for member := 0; member < 3000; member += 100 { // through every form of a sketch
		command := []any{"PFADD", "seen"}
		for i := range 100 {
			command = append(command, member+i)
		}
		must(t, client.Do(t.Context(), command...).Err())
	}
	for _, command := range [][]any{
		{"PFMERGE", "merged", "seen"},
		{"SADD", "likes", "u1", "u2"},
		{"SREM", "likes", "u1"},
		{"RK.HOLD", "open", "1h", "KEY", "stock", -1},
		{"RK.HOLD", "undone", "1h", "KEY", "stock", -2},
		{"RK.CANCEL", "undone"},
	} {
		must(t, client.Do(t.Context(), command...).Err())
	}
	seen, err := client.PFCount(t.Context(), "seen").Result()
	must(t, err)
	server.Kill()
	must(t, server.Restart())

	client = connect(t, server)
	for _, step := range []struct {
		command []any
		want    any
	}{
		{[]any{"PFCOUNT", "seen"}, seen},
		{[]any{"PFCOUNT", "merged"}, seen},
		{[]any{"SISMEMBER", "likes", "u1"}, int64(0)},
		{[]any{"GET", "stock"}, "-1"},
		{[]any{"RK.HOLD", "undone", "1h", "KEY", "stock", -2}, "cancelled"},
		{[]any{"RK.CANCEL", "open"}, "cancelled"},
		{[]any{"GET", "stock"}, "0"},
	} {
		if got, err := client.Do(t.Context(), step.command...).Result(); got != step.want || err != nil {
			t.Errorf("%v gave %v, %v; want %v", step.command, got, err, step.want)
		}
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	server := harness.Reckon(t, harness.Options{})
	client := connect(t, server)
	must(t, client.Incr(t.Context(), "a").Err())

	second, err := harness.StartReckon(filepath.Dir(server.Data), harness.Options{})
	if err == nil {
		second.Kill()
		t.Fatal("a second server started on the directory")
	}
	if !strings.Contains(err.Error(), "another reckon") {
		t.Errorf("the refusal does not name its cause: %v", err)
	}
	if got, err := client.Incr(t.Context(), "a").Result(); got != 2 || err != nil {
		t.Errorf("the first server then gave %d, %v; want 2", got, err)
	}
}
