package httpapi

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/op"
)

const (
	jsonType = "application/json"

	// An exchange that has grown past this size is not kept for reuse.
	maxPooledBytes = 2 << 20

	// net/http sends a longer body in chunks unless it is told the length.
	maxUnchunkedBytes = 2048
)

// An exchange is one request and its reply. Its buffers serve one request after another.
type exchange struct {
	node    access.Node
	writer  http.ResponseWriter
	request *http.Request
	// grant is what the caller may do. Every op of the caller's goes through it.
	grant *access.Grant

	body   []byte
	unread bytes.Buffer // the decoder's view of body
	decoder
	reply reply
	// replies is charged for a long reply to a read, until the client has taken it.
	replies *budget
	// culprit is the op that a whole batch was refused for, or noIndex.
	culprit int
}

func newExchange(n access.Node, requests *budget) *exchange {
	return &exchange{node: n, decoder: decoder{loan: loan{budget: requests}}, culprit: noIndex}
}

// footprint is the memory that x's buffers take.
func (x *exchange) footprint() int {
	return cap(x.body) + cap(x.texts) + cap(x.reply.bytes) + cap(x.ops)*opBytes
}

// recycle readies x for another request, and reports whether it is worth keeping.
func (x *exchange) recycle() bool {
	if x.footprint() > maxPooledBytes {
		return false
	}
	x.writer, x.request, x.grant, x.body, x.culprit = nil, nil, nil, x.body[:0], noIndex
	x.reset()
	x.reply = reply{bytes: x.reply.bytes[:0]}
	return true
}

// run runs x's ops. Unlike RESP's, these replies can say that a value is stale or not known.
func (x *exchange) run() {
	for i := range x.ops {
		x.ops[i].Flags |= op.Lenient
	}
	x.grant.Do(x.request.Context(), x.node, x.ops)
}

func (x *exchange) sendJSON() *op.Error {
	if x.reply.err != nil {
		return x.reply.err
	}
	x.reply.raw("\n")
	// A write's reply cannot be refused. It need not be, since it grows only with ops that have been charged for.
	if len(x.reply.bytes) > smallBodyBytes && !slices.ContainsFunc(x.ops, func(o op.Op) bool { return o.Code.IsWrite() }) {
		held := loan{budget: x.replies}
		defer held.repay()
		// However long it is, a reply fits while the budget is half empty.
		if limit := x.replies.limit; !held.borrowUpTo(min(cap(x.reply.bytes), int(limit/2)), limit) {
			x.reply.bytes = nil
			return op.Errorf(op.Full, "long replies that other clients have yet to take are using the server's %d bytes for them; try again", limit)
		}
		clear(x.ops) // whose listings take more than the reply
	}
	x.send(http.StatusOK, jsonType)
	return nil
}

func (x *exchange) send(status int, contentType string) {
	header := x.writer.Header()
	header["Content-Type"] = []string{contentType}
	if size := len(x.reply.bytes); size > maxUnchunkedBytes {
		header.Set("Content-Length", strconv.Itoa(size))
	}
	x.writer.WriteHeader(status)
	// A failed write means that the client has gone, and there is no one to tell.
	_, _ = x.writer.Write(x.reply.bytes)
}
