package httpapi

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
)

const (
	// spareConnections is how many connections past the cap are kept just long
	// enough to be told why they are refused. Any more are closed unanswered.
	spareConnections = 64

	// headBudgetBytes is shared by the heads of requests, which are their URLs
	// and headers. Each has its first freeHeadBytes without asking.
	headBudgetBytes = 64 << 20
	freeHeadBytes   = 32 << 10
)

// A conn charges long heads to a budget as they arrive, since net/http gathers
// up to 1 MiB of each before any handler could refuse it. It needs no lock: its
// fields change only between requests, or in a handler while inHead is false.
type conn struct {
	net.Conn
	loan
	// overCap says that the connection came when the server was full.
	overCap   bool
	inHead    bool
	headBytes int
}

func (c *conn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if !c.inHead {
		return n, err
	}
	if c.headBytes += n; c.headBytes > freeHeadBytes && !c.borrowUpTo(n, c.budget.limit) {
		_ = c.Close() // or net/http would answer that the request is malformed
		return 0, net.ErrClosed
	}
	return n, err
}

// CloseWrite is how net/http gets a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if socket, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return socket.CloseWrite()
	}
	return nil
}

// A connListener goes under any TLS, because net/http must see a *tls.Conn.
type connListener struct {
	net.Listener
	heads *budget
}

func (l connListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, loan: loan{budget: l.heads}, inHead: true}, nil
}

func connUnder(socket net.Conn) *conn {
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	return socket.(*conn)
}

type connKey struct{}

// connOf returns nil for a request that did not come by way of Serve.
func connOf(r *http.Request) *conn {
	c, _ := r.Context().Value(connKey{}).(*conn)
	return c
}

func (s *Server) opened(ctx context.Context, socket net.Conn) context.Context {
	c, excess := connUnder(socket), s.connections.Add(1)-int64(s.options.MaxConnections)
	if c.overCap = excess > 0; excess > spareConnections {
		_ = c.Close()
	}
	return context.WithValue(ctx, connKey{}, c)
}

func (s *Server) changed(socket net.Conn, state http.ConnState) {
	switch c := connUnder(socket); state {
	case http.StateActive:
		c.inHead = false
	case http.StateIdle:
		c.inHead, c.headBytes = true, 0
		c.repay()
	case http.StateClosed:
		c.repay()
		s.connections.Add(-1)
	}
}
