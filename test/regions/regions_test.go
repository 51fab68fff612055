package regions

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

const rules = `
[[rule]]
prefix = "views:"
class = "buffered"
[[rule]]
prefix = "views:exact"
class = "buffered"
visitors = "set"
[[rule]]
prefix = "orders:"
class = "eventual"
`

func TestRegionsConvergeAfterEachFault(t *testing.T) {
	w := startWorld(t)
	east, west := w.edges[0], w.edges[1]
	l := startLoad(w)
	step := func(name string, fault func()) {
		t.Log(name)
		fault()
		l.awaitLocalProgress()
		east.link.Heal()
		west.link.Heal()
		l.awaitProgress()
	}
	// The centre then has a batch that the edge must send again.
	loseReplies := func(edge *site) {
		edge.link.DropReplies()
		l.awaitLocalProgress()
	}

	step("one link is cut", east.link.Cut)
	step("both links are slow", func() {
		east.link.Delay(150 * time.Millisecond)
		west.link.Delay(600 * time.Millisecond)
	})
	step("replies are lost, and then the edge is killed", func() {
		loseReplies(west)
		l.killEdge(west)
	})
	step("an edge is killed with a backlog, and starts with no link", func() {
		east.link.Cut()
		l.awaitLocalProgress()
		l.killEdge(east)
	})
	step("an edge is killed while all is well", func() { l.killEdge(west) })
	step("replies are lost, and then the centre is killed", func() {
		loseReplies(east)
		l.killCentre()
	})
	l.finish()
}

// A world is a centre and two edges.
type world struct {
	t      *testing.T
	centre *site
	edges  [2]*site
}

// A site is one server, with a client that follows it through restarts.
type site struct {
	*harness.Server
	t      *testing.T
	name   string
	client atomic.Pointer[redis.Client]
	// link is an edge's way to the centre.
	link *harness.Proxy
	// starts goes up after each restart.
	starts atomic.Int64
	// steady is held to read by buffered writes, and to write while the server is killed.
	steady sync.RWMutex
}

func startWorld(t *testing.T) *world {
	w := &world{t: t, centre: startSite(t, "the centre", harness.Options{Config: rules})}
	for i, name := range []string{"east", "west"} {
		link := harness.NewProxy(t, w.centre.HTTP)
		w.edges[i] = startSite(t, name, harness.Options{Flags: []string{"--upstream", "http://" + link.Addr}})
		w.edges[i].link = link
	}
	return w
}

func (w *world) sites() []*site { return []*site{w.centre, w.edges[0], w.edges[1]} }

func startSite(t *testing.T, name string, options harness.Options) *site {
	s := &site{Server: harness.Reckon(t, options), t: t, name: name}
	s.connect()
	return s
}

func (s *site) connect() {
	// A client that resent a command by itself could count it twice.
	client := redis.NewClient(&redis.Options{Addr: s.RESP, MaxRetries: -1, DialerRetries: 1, ReadTimeout: time.Minute, PoolSize: 32})
	s.t.Cleanup(func() { client.Close() })
	s.client.Store(client)
	s.starts.Add(1)
}

// kill is kill -9. It closes the client too, so that nothing is sent to a port that the server has given up.
func (s *site) kill() {
	s.Kill()
	s.client.Load().Close()
}

func (s *site) restart() {
	if err := s.Restart(); err != nil {
		s.t.Fatal(err)
	}
	s.connect()
}

func (s *site) do(command ...any) *redis.Cmd { return s.client.Load().Do(s.t.Context(), command...) }

// await waits until a command gives a number.
func (s *site) await(want int64, command ...any) {
	s.t.Helper()
	eventually(s.t, func() error {
		if got, err := s.do(command...).Int64(); got != want || err != nil {
			return errors.Join(fmt.Errorf("at %s, %v gives %d and should give %d", s.name, command, got, want), err)
		}
		return nil
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
