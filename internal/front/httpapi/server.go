// Package httpapi is the HTTP front: it reads a request into ops, runs them on
// the node in one call, and writes the results as JSON. openapi.yaml describes it.
package httpapi

import (
	"cmp"
	"context"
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
)

// DefaultMaxConnections is the cap on open connections unless Options sets one.
const DefaultMaxConnections = 10_000

const (
	// spareConnections is how many connections past the cap are kept just long
	// enough to be told why they are refused. Any more are closed unanswered.
	spareConnections = 64

	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	replyTimeout   = 2 * time.Minute // from the end of the headers
	idleTimeout    = 2 * time.Minute
)

// Options configure a Server. The zero value is fit for a loopback address.
type Options struct {
	// Gate, if not nil, has the tokens and the public keys. Without tokens, only requests for a loopback host are served.
	Gate *access.Gate
	// MaxConnections caps the open connections; 0 means DefaultMaxConnections.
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
	budget      budget
	connections atomic.Int64
	http        http.Server
}

// NewServer returns a server for n. It listens nowhere until Serve is called.
func NewServer(n *node.Node, options Options) *Server {
	options.MaxConnections = cmp.Or(options.MaxConnections, DefaultMaxConnections)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Server{node: n, options: options, guard: newGuard(options.Gate), routes: map[string][]route{}}
	s.budget.limit, s.watchers = budgetBytes, newWatchers(n)
	s.exchanges.New = func() any { return newExchange(n, &s.budget) }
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

// overCap marks the context of a connection that came when the server was full.
type overCap struct{}

func (s *Server) opened(ctx context.Context, conn net.Conn) context.Context {
	excess := s.connections.Add(1) - int64(s.options.MaxConnections)
	if excess > spareConnections {
		_ = conn.Close()
	}
	if excess > 0 {
		return context.WithValue(ctx, overCap{}, true)
	}
	return ctx
}

func (s *Server) changed(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		s.connections.Add(-1)
	}
}
