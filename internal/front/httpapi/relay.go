package httpapi

import (
	"encoding/json"
	"net/http"

	"github.com/reckon/reckon/internal/centre"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
)

// usualOpBytes is about the least that an op takes in a relay's call.
const usualOpBytes = 12

var errNoCentre = op.Errorf(notFound, "this server takes no relay calls")

// relayRoutes are the calls of reckon.Dial, edges and the command line.
func (s *Server) relayRoutes() []route {
	c := centre.Of(s.node)
	return []route{
		{method: http.MethodGet, path: wire.GreetingPath, callers: readers, serve: func(x *exchange) *op.Error { return s.greet(x, c) }},
		{method: http.MethodPost, path: wire.SendPath, callers: writers, serve: relayCall(c, (*centre.Centre).Send, 0)},
		{method: http.MethodPost, path: wire.ReadPath, callers: readers, serve: relayCall(c, (*centre.Centre).Read, wire.MaxCallOps)},
		{method: http.MethodPost, path: wire.RunPath, callers: readers, serve: relayCall(c, (*centre.Centre).Run, wire.MaxCallOps)},
	}
}

func (s *Server) greet(x *exchange, c *centre.Centre) *op.Error {
	if c == nil {
		return errNoCentre
	}
	s.edges.hear(x)
	greeting, refusal := c.Greeting(x.request.Context(), x.grant)
	if refusal != nil {
		return refusal
	}
	text, err := json.Marshal(greeting)
	if err != nil {
		return op.Outage(err)
	}
	x.reply.bytes = append(x.reply.bytes, text...)
	return x.sendJSON()
}

// relayCall serves a call that keeps up to maxOps ops in memory while it runs.
func relayCall(c *centre.Centre, call centre.Call, maxOps int) func(*exchange) *op.Error {
	return func(x *exchange) *op.Error {
		if c == nil {
			return errNoCentre
		}
		if contentType := x.request.Header.Get("Content-Type"); contentType != wire.CallType {
			return op.Errorf(unsupportedMediaType, "the body must be %s, but Content-Type is %.100q", wire.CallType, contentType)
		}
		if err := x.receive(); err != nil {
			x.writer.Header().Set("Connection", "close")
			return err
		}
		if ops := min(len(x.body)/usualOpBytes, maxOps); ops > fewOps {
			if err := x.borrow(ops * opBytes); err != nil {
				return err
			}
		}
		reply, refusal := call(c, x.request.Context(), x.grant, x.body, x.reply.bytes)
		if refusal != nil {
			return refusal
		}
		x.reply.bytes = reply
		x.send(http.StatusOK, wire.CallType)
		return nil
	}
}
