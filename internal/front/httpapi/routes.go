package httpapi

import (
	"cmp"
	_ "embed"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reckon/reckon/internal/op"
)

//go:embed openapi.yaml
var openAPI string

// A route is one method on one path.
type route struct {
	method, path string
	callers      callers
	// query holds the parameters that the route takes in its URL.
	query params
	// serve either sends a reply, or sends nothing and returns why not.
	serve func(*exchange) *op.Error

	latency prometheus.Observer
}

// countingRoutes need nothing of a node but that it runs ops.
func countingRoutes() []route {
	routes := []route{
		{method: http.MethodGet, path: "/v1/counts", callers: public, query: paramNumbers | countsParams, serve: (*exchange).counts},
		{method: http.MethodPost, path: "/v1/counts", callers: readers, query: paramNumbers, serve: (*exchange).countsByBody},
		{method: http.MethodGet, path: "/v1/visitors", callers: readers, query: paramNumbers | paramKey | rangeParams, serve: (*exchange).visitors},
		{method: http.MethodGet, path: "/v1/history", callers: readers, query: paramNumbers | paramKey | rangeParams | paramStep, serve: (*exchange).history},
		{method: http.MethodGet, path: "/v1/top", callers: readers, query: paramNumbers | paramPrefix | rangeParams | paramLimit, serve: (*exchange).top},
		{method: http.MethodGet, path: "/v1/holds", callers: readers, query: paramNumbers | paramID | holdListParams, serve: (*exchange).holds},
		{method: http.MethodPost, path: "/v1/batch", callers: writers, query: paramNumbers, serve: (*exchange).batch},
	}
	for i := range writes {
		w := &writes[i]
		serve := func(x *exchange) *op.Error { return x.write(w) }
		routes = append(routes, route{method: http.MethodPost, path: "/v1/" + cmp.Or(w.path, w.name), callers: writers, query: paramNumbers, serve: serve})
	}
	return routes
}

func (s *Server) allRoutes() []route {
	return slices.Concat(countingRoutes(), s.statusRoutes(), s.transferRoutes(), s.browsingRoutes(), s.relayRoutes())
}

func (s *Server) statusRoutes() []route {
	return []route{
		{method: http.MethodGet, path: "/v1/status", callers: observers, query: paramNumbers, serve: s.status},
		{method: http.MethodGet, path: "/healthz", callers: anyone, serve: health},
		{method: http.MethodGet, path: "/readyz", callers: anyone, serve: s.readiness},
		{method: http.MethodGet, path: "/metrics", callers: observers, serve: s.metrics.serve},
		{method: http.MethodGet, path: "/openapi.yaml", callers: readers, serve: describe},
	}
}

// answer is serve, after reading the query.
func (r *route) answer(x *exchange) *op.Error {
	if err := x.readQuery(r.query); err != nil {
		return err
	}
	return r.serve(x)
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := s.exchanges.Get().(*exchange)
	x.writer, x.request = w, r
	s.answer(x)
	if x.recycle() {
		s.exchanges.Put(x)
	}
}

func (s *Server) answer(x *exchange) {
	defer x.repay() // even after a panic, which net/http survives
	if err := s.dispatch(x); err != nil {
		s.metrics.problems.WithLabelValues(string(causeOf(err).Reason)).Inc()
		x.sendProblem(err)
	}
}

func (s *Server) dispatch(x *exchange) *op.Error {
	r := x.request
	if c := connOf(r); c != nil && c.overCap {
		x.writer.Header().Set("Connection", "close")
		return op.Errorf(op.Full, "the server has reached its limit of %d HTTP connections", s.options.MaxConnections)
	}
	candidates := s.routes[r.URL.Path]
	route := withMethod(candidates, r.Method)
	if err := s.guard.admit(x, route); err != nil {
		return err
	}
	switch {
	case candidates == nil:
		return op.Errorf(notFound, "there is no path %.100q; /openapi.yaml lists them", r.URL.Path)
	case route == nil:
		allowed := methods(candidates)
		x.writer.Header().Set("Allow", allowed)
		return op.Errorf(methodNotAllowed, "%s takes only %s", r.URL.Path, allowed)
	case route.method == http.MethodGet && r.ContentLength != 0:
		return op.Errorf(op.Invalid, "a GET request takes no body")
	case route.callers == anyPage:
		return route.serve(x) // a file ignores its query, and is not timed
	}

	if x.replies = &s.replies; x.grant.IsAnonymous() {
		x.replies = &s.publicReplies
	}
	start := time.Now()
	err := route.answer(x)
	if route.path != watchPath { // which lasts as long as its client likes
		route.latency.Observe(time.Since(start).Seconds())
	}
	return err
}

func withMethod(routes []route, method string) *route {
	if method == http.MethodHead {
		method = http.MethodGet
	}
	for i := range routes {
		if routes[i].method == method {
			return &routes[i]
		}
	}
	return nil
}

func methods(routes []route) string {
	var names []string
	for _, r := range routes {
		names = append(names, r.method)
		if r.method == http.MethodGet {
			names = append(names, http.MethodHead)
		}
	}
	return strings.Join(names, ", ")
}

func describe(x *exchange) *op.Error {
	x.reply.raw(openAPI)
	x.send(http.StatusOK, "application/yaml")
	return nil
}
