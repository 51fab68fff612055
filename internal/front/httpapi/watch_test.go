package httpapi

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/watch"
)

// A stream is the client's end of a watch.
type stream struct {
	t    testing.TB
	body *bufio.Reader
}

func (s *site) watch(query string, headers ...string) stream {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	s.t.Cleanup(cancel)
	response, err := http.DefaultClient.Do(s.request("GET /v1/watch?"+query, "", headers...).WithContext(ctx)) //nolint:bodyclose // cancel does
	check(s.t, err)
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		s.t.Fatalf("a watch of %s got %s, %v", query, response.Status, response.Header)
	}
	return stream{s.t, bufio.NewReader(response.Body)}
}

// expect takes each event as its name and its data, with a space between.
func (s stream) expect(events ...string) {
	s.t.Helper()
	for _, want := range events {
		var got string
		for got == "" || strings.HasPrefix(got, "event: ping") {
			for got = ""; !strings.HasSuffix(got, "\n\n"); {
				line, err := s.body.ReadString('\n')
				check(s.t, err)
				got += line
			}
		}
		if name, data, _ := strings.Cut(want, " "); got != "event: "+name+"\ndata: "+data+"\n\n" {
			s.t.Fatalf("got %q, want %s", got, want)
		}
	}
}

func (s stream) expectEnd() {
	s.t.Helper()
	_, err := io.Copy(io.Discard, s.body)
	check(s.t, err)
}

func TestWatchGivesValuesAndThenChanges(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":5}`, add, `{"key":"a","delta":5}`)
	events := s.watch("key=a&key=h&field=likes&key=video:1&key=a&field=f&key=x%0A%0Ay&numbers=string")
	events.expect(`count {"key":"a","value":"5"}`, `count {"key":"h","field":"likes","value":"0"}`, `count {"key":"video:1","value":"0"}`,
		`problem {"key":"a","field":"f","code":"wrong_kind"}`, `count {"key":"x\n\ny","value":"0"}`)

	s.expect(`{"value":9007199254740993}`, add, `{"key":"h","field":"likes","delta":9007199254740993}`)
	events.expect(`count {"key":"h","field":"likes","value":"9007199254740993"}`)
	s.expect(`{"value":1}`, add, `{"key":"video:1"}`)
	events.expect(`count {"key":"video:1","value":"1"}`)

	s.expect(`{"changed":true}`, expire, `{"key":"a","ttl":"1h"}`)
	s.ahead.Store(int64(2 * time.Hour))
	rest := s.watch("key=a")
	rest.expect(`count {"key":"a","value":0}`)
	check(t, s.node.Close())
	rest.expect(`problem {"key":"a","code":"unavailable"}`)
}

func TestWatchRefusals(t *testing.T) {
	s := start(t, Options{MaxConnections: 10})
	s.refuse(400, "missing: key", "GET /v1/watch", "")
	s.refuse(400, "the key is empty", "GET /v1/watch?key=a&key=", "")
	s.refuse(400, "must follow its own key", "GET /v1/watch?field=f&key=a", "")
	s.refuse(400, "must follow its own key", "GET /v1/watch?key=a&field=f&field=g", "")
	s.refuse(413, "the limit is 500", "GET /v1/watch?"+strings.Repeat("key=a&", watch.MaxPerWatcher+1), "")
	for range 9 {
		s.watch("key=a")
	}
	s.refuse(503, "limit of 9 watchers", "GET /v1/watch?key=a", "")
}

func TestWatchOutlivesTimeoutsButNotShutdown(t *testing.T) {
	const timeout = 300 * time.Millisecond
	s := newSite(t)
	server := NewServer(s.node, Options{})
	server.http.ReadTimeout, server.http.WriteTimeout = timeout, timeout
	events := s.serve(server).watch("key=a")
	events.expect(`count {"key":"a","value":0}`)
	time.Sleep(2 * timeout)
	s.node.Do(t.Context(), []op.Op{{Code: op.Add, Kind: op.Counter, Key: []byte("a"), Amount: 1}})
	events.expect(`count {"key":"a","value":1}`)
	check(t, server.Shutdown(t.Context()))
	events.expectEnd()
}

func TestWatchEndsWithItsAccess(t *testing.T) {
	rules, err := config.Parse("rules", []byte("[[rule]]\nprefix = 'open:'\npublic = true"))
	check(t, err)
	gate, err := access.NewGate(access.Policy{Admin: "first", Config: rules})
	check(t, err)
	s := start(t, Options{Gate: gate})
	s.refuse(401, "needs a token", "GET /v1/watch?key=open:1&key=a", "")
	stranger, admin := s.watch("key=open:1", "Sec-Fetch-Site: cross-site"), s.watch("key=a", "Authorization: Bearer first")
	stranger.expect(`count {"key":"open:1","value":0}`)
	check(t, gate.Replace(access.Policy{Admin: "second"}))
	stranger.expectEnd()
	admin.expectEnd()
}

func TestWatchReadsARepeatedKeyOnce(t *testing.T) {
	s := start(t, Options{})
	s.server.watchers.close() // so that only the first reads are made
	s.send(s.request("HEAD /v1/watch?key=a&key=a&key=b&key=a", ""))
	if reads := s.node.Status().Reads; reads != 2 {
		t.Errorf("a watch of two keys made %d reads", reads)
	}
}

func TestWatchersShareTheMemoryForTheirRequests(t *testing.T) {
	s := newSite(t)
	server := NewServer(s.node, Options{Gate: publicGate(t)})
	server.watchers.strangers.requests.limit = 100_000
	cookie := "Cookie: " + strings.Repeat("x", 60_000)
	s.serve(server).watch("key=open:1", cookie)
	s.refuse(503, "URLs and headers", "GET /v1/watch?key=open:1", "", cookie)
	s.watch("key=open:1")
	s.watch("key=open:1", cookie, asAdmin)
}
