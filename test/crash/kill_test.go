package crash

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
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
	read  []any
	// repeatable writes carry their id, and are sent again after a restart.
	repeatable bool
	// buffered writes may be lost to kill -9.
	buffered bool

	sent, acknowledged, highestSeen atomic.Int64
}

func streams() []*stream {
	bare := func(command ...any) func(string) []any { return func(string) []any { return command } }
	withID := func(key string) func(string) []any {
		return func(id string) []any { return []any{"RK.ADD", key, 1, "ID", id} }
	}
	return []*stream{
		{write: bare("INCR", "hot"), read: []any{"GET", "hot"}},
		{write: bare("INCR", "eventual:hot"), read: []any{"GET", "eventual:hot"}},
		{write: bare("INCR", "buffered:hot"), read: []any{"GET", "buffered:hot"}, buffered: true},
		{write: bare("HINCRBY", "hash", "views", 1), read: []any{"HGET", "hash", "views"}},
		{write: func(id string) []any { return []any{"HSET", "wide", id, 1} }, read: []any{"HLEN", "wide"}, repeatable: true},
		{write: withID("orders"), read: []any{"GET", "orders"}, repeatable: true},
		{write: withID("eventual:orders"), read: []any{"GET", "eventual:orders"}, repeatable: true},
	}
}

func (s *stream) total(ctx context.Context, client *redis.Client) (int64, error) {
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
		commands, err := client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
			for i := range 8 * len(all) {
				s := all[i%len(all)]
				command := s.write(fmt.Sprint(name, "-", pipeline, "-", i))
				s.sent.Add(1)
				if p.Do(t.Context(), command...); s.repeatable {
					repeat = append(repeat, command)
				}
			}
			return nil
		})
		for i, command := range commands {
			if command.Err() == nil && command.(*redis.Cmd).Val() != nil {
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
		enough := all[0].acknowledged.Load() + int64(500+300*round)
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
