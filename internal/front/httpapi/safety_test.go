package httpapi

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

func newGate(t *testing.T, admin, file string) *access.Gate {
	rules, err := config.Parse("reckon.toml", []byte(file))
	check(t, err)
	gate, err := access.NewGate(access.Policy{Admin: admin, Config: rules})
	check(t, err)
	return gate
}

func TestEveryRouteButTheHealthChecksNeedsTheToken(t *testing.T) {
	s := start(t, Options{Gate: newGate(t, "s3cret", "")})
	for _, r := range s.server.allRoutes() {
		line := r.method + " " + r.path
		if r.callers == anyone {
			s.expect(`{"ok":true}`, line, "")
		}
		if r.callers == anyone || r.callers == anyPage {
			continue
		}
		for _, header := range []string{"Accept: */*", "Authorization: Bearer", "Authorization: Bearer s3cre", "Authorization: Basic s3cret"} {
			got := s.refuse(401, `"code":"unauthorized"`, line, `{"key":"a"}`, header)
			if got.header.Get("WWW-Authenticate") == "" || strings.Contains(got.body, "s3cre") {
				t.Errorf("%s got %v %s", line, got.header, got.body)
			}
		}
	}
	s.expect(`{"value":1}`, add, `{"key":"a"}`, "Authorization: bearer s3cret", "Host: counts.example")
}

func TestWebPagesAreRefused(t *testing.T) {
	s := start(t, Options{})
	for _, r := range s.server.allRoutes() {
		if r.callers == anyPage {
			continue
		}
		for _, header := range []string{
			"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
			"Origin: https://page.example", "Origin: http://127.0.0.1:1", "Origin: null",
			"Host: page.example", "Host: localhost.page.example", "Host: 127.0.0.1.page.example:80", "Host: 0.0.0.0",
		} {
			s.refuse(403, `"code":"forbidden"`, r.method+" "+r.path, `{"key":"a"}`, header)
		}
	}
	s.expectNoKeys()
	for _, header := range []string{"Host: localhost:7380", "Host: [::1]:7380", "Host: 127.0.0.1", "Sec-Fetch-Site: none", "Origin: http://" + s.address} {
		s.expect(`{"changed":false}`, remove, `{"key":"a"}`, header)
	}
}

// dial opens a connection and sends text on it.
func (s *site) dial(text string) net.Conn {
	conn, err := net.Dial("tcp", s.address)
	check(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	check(s.t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = io.WriteString(conn, text)
	check(s.t, err)
	return conn
}

// expectLastWords reads until the server closes conn.
func expectLastWords(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, err := io.ReadAll(conn); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func postHeaders(length int) string {
	return fmt.Sprintf("POST /v1/add HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", length)
}

func TestAnOversizedBodyIsRefusedBeforeItIsSent(t *testing.T) {
	expectLastWords(t, start(t, Options{}).dial(postHeaders(op.MaxRequestBytes+1)), `"code":"too_large"`)
}

func TestSlowClientsAreDroppedAndBlockNoOne(t *testing.T) {
	s := newSite(t)
	server := NewServer(s.node, Options{})
	server.http.ReadHeaderTimeout, server.http.ReadTimeout = 500*time.Millisecond, 500*time.Millisecond
	s.serve(server)

	silent, stalled := s.dial(""), s.dial(postHeaders(op.MaxRequestBytes)+`{"key":"a"}`)
	s.expect(`{"value":1}`, add, `{"key":"b"}`)
	expectLastWords(t, silent, "")
	expectLastWords(t, stalled, `"code":"timeout"`)
	s.expect(`{"counts":[{"key":"a","value":0}]}`, counts, `{"key":"a"}`)
}

func TestConnectionsPastTheCapAreToldWhy(t *testing.T) {
	s := start(t, Options{MaxConnections: 1})
	awaitConnections := func(n int) {
		for s.server.Connections() != n {
			time.Sleep(time.Millisecond)
		}
	}
	held := []net.Conn{s.dial("")}
	s.refuse(http.StatusServiceUnavailable, "limit of 1 HTTP connections", add, `{"key":"a"}`)
	awaitConnections(1)

	for range spareConnections {
		held = append(held, s.dial(""))
	}
	expectLastWords(t, s.dial(""), "")

	for _, conn := range held {
		check(t, conn.Close())
	}
	awaitConnections(0)
	s.expect(`{"value":1}`, add, `{"key":"a"}`)
}

func TestARouteThatNamesNoCallersIsRefused(t *testing.T) {
	s := newSite(t)
	server := NewServer(s.node, Options{})
	server.routes["/new"] = []route{{method: http.MethodGet, path: "/new", serve: health}}
	s.serve(server).refuse(403, "open to no one", "GET /new", "")
	for _, r := range server.allRoutes() {
		if r.callers == 0 {
			t.Errorf("%s %s names no callers", r.method, r.path)
		}
	}
}
