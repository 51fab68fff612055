package edge

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/test/harness"
)

const (
	token = "the-centre's-secret"
	rules = `
[[rule]]
prefix = "video:"
class = "buffered"
[[rule]]
prefix = "orders:"
class = "eventual"
`
)

type site struct {
	*harness.Server
	t     *testing.T
	token string
}

func startCentre(t *testing.T) (*site, *harness.Proxy) {
	t.Parallel()
	centre := &site{harness.Reckon(t, harness.Options{Config: rules, Flags: []string{"--token", token}}), t, token}
	return centre, harness.NewProxy(t, centre.HTTP)
}

func edgeOptions(address string) harness.Options {
	return harness.Options{Flags: []string{"--upstream", "http://" + address}, Env: []string{"RECKON_UPSTREAM_TOKEN=" + token}}
}

func startEdge(t *testing.T, link *harness.Proxy) *site {
	return &site{Server: harness.Reckon(t, edgeOptions(link.Addr)), t: t}
}

// say returns a command's reply as text.
func (s *site) say(command string) string {
	client := redis.NewClient(&redis.Options{Addr: s.RESP, Password: s.token, MaxRetries: -1, ReadTimeout: time.Minute})
	defer client.Close()
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	switch reply, err := client.Do(s.t.Context(), args...).Result(); {
	case errors.Is(err, redis.Nil):
		return "null"
	case err != nil:
		return err.Error()
	default:
		return fmt.Sprint(reply)
	}
}

func (s *site) want(command, reply string) {
	s.t.Helper()
	if got := s.say(command); got != reply && (!strings.HasSuffix(reply, "…") || !strings.HasPrefix(got, strings.TrimSuffix(reply, "…"))) {
		s.t.Fatalf("%s gave %s; want %s", command, got, reply)
	}
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *site) soon(command, reply string) {
	s.t.Helper()
	s.await(command+" to give "+reply, func() bool { return s.say(command) == reply })
}

func (s *site) get(path string) []byte {
	s.t.Helper()
	response, err := http.Get(s.URL() + path)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return body
}

func (s *site) backlog() node.RelayStatus {
	s.t.Helper()
	var status node.Pipeline
	if err := json.Unmarshal(s.get("/v1/status"), &status); err != nil {
		s.t.Fatal(err)
	}
	return *status.Relay
}

func TestAnEdgeCountsWithoutItsCentreAndCatchesUpOnce(t *testing.T) {
	centre, link := startCentre(t)
	edge := startEdge(t, link)
	centre.want("INCRBY video:1 100", "100")
	edge.want("INCR video:1", "101")
	edge.want("INCRBY stock:1 5", "5")
	centre.soon("GET video:1", "101")
	edge.await("an empty backlog", func() bool { return edge.backlog().Unapplied == 0 })

	// The centre takes this batch, and the edge never hears so.
	edge.want("GET video:1", "101")
	link.DropReplies()
	edge.want("INCR video:1", "102")
	centre.soon("GET video:1", "102")
	link.Cut()
	edge.await("the outage to show", func() bool { return edge.backlog().Outage != "" })
	edge.want("INCR video:1", "103")
	edge.want("INCR video:new", "null")
	edge.want("GET video:new", "UNAVAILABLE…")
	edge.want("DECR stock:1", "UNAVAILABLE…")
	edge.want("INCR orders:1", "null") // which is on disk, with all before it
	edge.await("a stale count", func() bool {
		return strings.Contains(string(edge.get("/v1/counts?key=video:1")), `"value":103,"stale":true`)
	})

	if err := edge.Restart(); err != nil {
		t.Fatal(err)
	}
	edge.want("INCR video:1", "null")
	edge.want("SADD orders:buyers ann", "PENDING the write is kept at this edge…")
	if backlog := edge.backlog(); backlog.Unsent != 6 {
		t.Errorf("the backlog is %+v", backlog)
	}
	link.Heal()
	edge.await("an empty backlog", func() bool { return edge.backlog().Unapplied == 0 })
	for _, s := range []*site{edge, centre} {
		s.want("MGET video:1 video:new orders:1 stock:1", "[104 1 1 5]")
		s.want("SMEMBERS orders:buyers", "[ann]")
	}
	if strings.Contains(edge.Log(), token) {
		t.Error("the token is in the log")
	}
}

func TestRegionsMergeTheirVisitors(t *testing.T) {
	centre, link := startCentre(t)
	east, west := startEdge(t, link), startEdge(t, link)
	for _, visit := range []struct {
		at      *site
		visitor string
	}{{east, "ann"}, {east, "bob"}, {west, "bob"}, {west, "cy"}} {
		visit.at.say("RK.VIEW video:1 VISITOR " + visit.visitor)
		visit.at.say("PFADD video:sketch " + visit.visitor)
	}
	for _, s := range []*site{centre, east, west} {
		s.soon("GET video:1", "4")
		s.soon("RK.VISITORS video:1", "3")
		s.soon("PFCOUNT video:sketch", "3")
	}
	east.want("PFMERGE all video:sketch", "OK")
	west.want("PFCOUNT all video:sketch", "3")
	east.want("INCR video:2", "1")
	east.want("DBSIZE", "4")
}

func TestDialSaysThatItNeedsTheCentreOfAnEdge(t *testing.T) {
	_, link := startCentre(t)
	if _, err := reckon.Dial(startEdge(t, link).URL(), reckon.DialOptions{}); err == nil || !strings.Contains(err.Error(), "it is an edge") {
		t.Errorf("dialling an edge gave %v", err)
	}
}

func TestAnEdgeRefusesTheWrongCentreAndTheWrongDirectory(t *testing.T) {
	centre, link := startCentre(t)
	edge := startEdge(t, link)
	other := harness.Reckon(t, harness.Options{Config: rules, Flags: []string{"--token", token}})
	refuses := func(s *harness.Server, options harness.Options, why string) {
		t.Helper()
		s.Options = options
		if err := s.Restart(); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("the start gave %v; want %q", err, why)
		}
	}
	refuses(edge.Server, edgeOptions(other.HTTP), "another server")
	refuses(edge.Server, harness.Options{}, "an edge's data directory")
	refuses(other, edgeOptions(centre.HTTP), "a data directory of its own")

	link.Cut()
	if _, err := harness.StartReckon(t.TempDir(), edgeOptions(link.Addr)); err == nil || !strings.Contains(err.Error(), "first start") {
		t.Errorf("a first start with no centre gave %v", err)
	}
}
