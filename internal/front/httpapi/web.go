package httpapi

import (
	"net/http"

	"github.com/reckon/reckon/internal/front/web"
	"github.com/reckon/reckon/internal/op"
)

// browsingRoutes are the calls behind the widget and the dashboard.
func (s *Server) browsingRoutes() []route {
	return []route{
		{method: http.MethodGet, path: watchPath, callers: public, query: paramNumbers | paramKey | paramField, serve: s.watch},
		{method: http.MethodGet, path: "/v1/keys", callers: readers, query: paramPrefix | paramLimit | paramCursor, serve: (*exchange).keys},
		{method: http.MethodGet, path: "/v1/rules", callers: readers, serve: s.rules},
	}
}

// fileRoutes serve the files of the widget and the dashboard, which hold no data and are no part of the API.
func (s *Server) fileRoutes() (routes []route) {
	for path, file := range web.Files(s.options.DemoKey) {
		serve := func(x *exchange) *op.Error {
			file.ServeHTTP(x.writer, x.request)
			return nil
		}
		routes = append(routes, route{method: http.MethodGet, path: path, callers: anyPage, serve: serve})
	}
	return routes
}
