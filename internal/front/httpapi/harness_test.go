package httpapi

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/standalone"
)

const testRules = `
timezone = "Asia/Shanghai"

[[rule]]
prefix = "page:"
keep_visitors = "7d"
repeat_window = "30m"
history = true
top = true
[[rule]]
prefix = "video:"
class = "buffered"

[[rule]]
prefix = "stock:"
min = 0
`

// opening is when every site's clock starts: noon on 2027-01-05 in Shanghai.
var opening = time.Date(2027, 1, 5, 4, 0, 0, 0, time.UTC)

// A site is a real node behind a server on a loopback port.
type site struct {
	t       testing.TB
	node    *node.Node
	server  *Server
	address string
	// ahead is how far the node's clock has been moved from opening.
	ahead atomic.Int64
}

func newSite(t testing.TB) *site {
	t.Helper()
	rules, err := config.Parse("rules", []byte(testRules))
	check(t, err)
	s := &site{t: t}
	s.node, err = standalone.Open(standalone.Options{
		Dir: t.TempDir(), Config: rules, Logger: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return opening.Add(time.Duration(s.ahead.Load())) },
	})
	check(t, err)
	t.Cleanup(func() { check(t, s.node.Close()) })
	return s
}

func start(t testing.TB, options Options) *site {
	t.Helper()
	s := newSite(t)
	return s.serve(NewServer(s.node, options))
}

func (s *site) serve(server *Server) *site {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(s.t, err)
	s.server, s.address = server, listener.Addr().String()
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	s.t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		check(s.t, server.Shutdown(context.Background()))
		check(s.t, <-served)
	})
	return s
}

// request builds a request from a line such as "GET /healthz" and headers such as "Host: a".
func (s *site) request(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, "http://"+s.address+target, strings.NewReader(body))
	check(s.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	return request
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (s *site) send(request *http.Request) answer {
	s.t.Helper()
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.t, err)
	return answer{response.StatusCode, response.Header, strings.TrimSuffix(string(body), "\n")}
}

// expect makes a request that must succeed with exactly this body.
func (s *site) expect(want, line, body string, headers ...string) {
	s.t.Helper()
	if got := s.send(s.request(line, body, headers...)); got.status != http.StatusOK || got.body != want {
		s.t.Errorf("%s %.200s\n got %d %.300s\nwant 200 %.300s", line, body, got.status, got.body, want)
	}
}

// refuse makes a request that must get a problem with this status, holding these words.
func (s *site) refuse(status int, words, line, body string, headers ...string) answer {
	s.t.Helper()
	got := s.send(s.request(line, body, headers...))
	if got.status != status || !strings.Contains(got.body, words) || got.header.Get("Content-Type") != "application/problem+json" {
		s.t.Errorf("%.100s %.200s %q\n got %d %.300s\nwant %d with %s", line, body, headers, got.status, got.body, status, words)
	}
	return got
}

func (s *site) expectNoKeys() {
	s.t.Helper()
	if keys := s.node.Status().Keys; keys != 0 {
		s.t.Errorf("%d keys were created", keys)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
