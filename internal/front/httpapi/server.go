// Package httpapi is the HTTP front: it reads a request into ops, runs them on
// the node in one call, and writes the results as JSON. openapi.yaml describes it.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	replyTimeout   = 2 * time.Minute // from the end of the headers
	idleTimeout    = 2 * time.Minute
)

// Options configure a Server. The zero value is fit for a loopback address.
type Options struct {
	// Gate, if not nil, has the tokens and the public keys. Without tokens, only requests for a loopback host are served.
	Gate *access.Gate
	// TLS, if not nil, makes the server take nothing else.
	TLS *tls.Config
	// MaxConnections caps the open connections; 0 means op.DefaultMaxConnections.
	MaxConnections int
	// RESPConnections, if not nil, gives the other front's figure for the status and the metrics.
	RESPConnections func() int
	// Mirrors, if not nil, gives their part of the status.
	Mirrors func() []node.MirrorStatus
	// Metrics are served with the front's own.
	Metrics []prometheus.Collector
	// DemoKey, if not empty, makes the dashboard say that its traffic is simulated, and show this key in the widget.
	DemoKey string
	// Logger takes net/http's complaints; nil means slog.Default.
	Logger *slog.Logger
}

// A Server serves one node over HTTP.
type Server struct {
	node        *node.Node
	options     Options
	guard       guard
	metrics     *metrics
	routes      map[string][]route // by path
	exchanges   sync.Pool
	watchers    *watchers
	edges       edgeList
	connections atomic.Int64
	http        http.Server

	// Callers without a token have replies of their own, so that they cannot hold up the others'.
	heads, requests, replies, publicReplies budget
}

// NewServer returns a server for n. It listens nowhere until Serve is called.
func NewServer(n *node.Node, options Options) *Server {
	options.MaxConnections = cmp.Or(options.MaxConnections, op.DefaultMaxConnections)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Server{node: n, options: options, guard: newGuard(options.Gate), routes: map[string][]route{}}
	s.heads.limit, s.requests.limit, s.replies.limit, s.publicReplies.limit = headBudgetBytes, budgetBytes, budgetBytes, budgetBytes
	s.watchers = newWatchers(n)
	s.exchanges.New = func() any { return newExchange(n, &s.requests) }
	s.metrics = newMetrics(s.snapshot, options.Metrics)
	for _, r := range s.allRoutes() {
		r.latency = s.metrics.latency.WithLabelValues(r.path)
		s.routes[r.path] = append(s.routes[r.path], r)
	}
	for _, r := range s.fileRoutes() {
		s.routes[r.path] = []route{r}
	}
	s.http = http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      replyTimeout,
		IdleTimeout:       idleTimeout,
		ConnContext:       s.opened,
		ConnState:         s.changed,
		ErrorLog:          slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}
	return s
}

// Serve answers requests on listener, and returns nil after Shutdown.
func (s *Server) Serve(listener net.Listener) error {
	listener = connListener{listener, &s.heads}
	if s.options.TLS != nil {
		listener = tls.NewListener(listener, s.options.TLS)
	}
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown stops listening and lets the requests under way finish. If ctx ends
// first, it cuts their connections and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.watchers.close()
	if err := s.http.Shutdown(ctx); err != nil {
		return errors.Join(err, s.http.Close())
	}
	return nil
}

// Connections returns the number of open connections.
func (s *Server) Connections() int { return int(s.connections.Load()) }
