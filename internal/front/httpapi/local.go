package httpapi

import (
	"bytes"
	"math"
	"net/http"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/op"
)

// Answer gives a server's reply to a call that reads or writes counts, with no
// server: the ops run on n, and the caller may do anything.
func Answer(n access.Node, r *http.Request) (status int, body []byte) {
	unbounded, out := &budget{limit: math.MaxInt64}, &recorder{header: http.Header{}}
	x := newExchange(n, unbounded)
	x.writer, x.request, x.grant, x.replies = out, r, access.Unrestricted(), unbounded
	err := op.Errorf(notFound, "%s %s is not a call that counts", r.Method, r.URL.Path)
	for _, route := range countingRoutes() {
		if route.method == r.Method && route.path == r.URL.Path {
			err = route.answer(x)
		}
	}
	if err != nil {
		x.sendProblem(err)
	}
	return out.status, out.Bytes()
}

// A recorder is an http.ResponseWriter.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
