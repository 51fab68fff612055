package resp

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const (
	// restingReadBytes is the read buffer of a connection that sends little.
	restingReadBytes = 2 << 10
	// pipelineReadBytes is the most that the buffer grows to for a pipeline.
	// Only a single command that needs it gets more.
	pipelineReadBytes = 512 << 10
	pipelineGrowth    = 16

	// busyBytes is the most of a read buffer or a workspace that is kept for the next request.
	busyBytes = 8 << 20

	guestBacklogBytes = 16 << 10
)

// A conn is one client's connection. Only its own goroutine changes it, and others
// read only its labels and what never changes.
type conn struct {
	server *Server
	socket net.Conn
	id     int64
	opened time.Time
	labels atomic.Pointer[string]

	in     []byte // read, and not yet parsed as a whole command
	parser parser
	batch
	out    encoder
	outbox *outbox

	session
	tx transaction

	// heldBytes is what the connection has taken of the server's budget for requests.
	heldBytes int
	// alarmSet says that a read deadline will wake the connection to tidy up.
	// One deadline every few seconds stands in for one a request.
	alarmSet bool
	done     bool
}

func newConn(s *Server, socket net.Conn, id int64) *conn {
	c := &conn{
		server: s, socket: socket, id: id, opened: time.Now(),
		in:     make([]byte, 0, restingReadBytes),
		outbox: newOutbox(socket, s.patience.stall, &s.backlogs),
	}
	c.resetSession()
	return c
}

func (c *conn) serve() {
	for !c.done {
		c.tidy()
		// This comes after any change to the read deadline, which could have
		// replaced the one by which Shutdown wakes the connection.
		if c.server.closing.Load() {
			break
		}
		n, err := c.socket.Read(c.in[len(c.in):cap(c.in)])
		c.in = c.in[:len(c.in)+n]
		if n > 0 {
			c.consume()
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			c.wake()
		} else if err != nil {
			break
		}
	}
	c.hold(0)
	// The lock lets Shutdown finish setting deadlines before this one is cleared.
	c.server.mu.Lock()
	_ = c.socket.SetReadDeadline(time.Time{})
	c.server.mu.Unlock()
	hangUp(c.socket, c.server.patience.linger, c.outbox.wait)
}

// consume answers every whole command in the read buffer, and makes room for more.
func (c *conn) consume() {
	defer c.giveBack(c.borrow())
	c.renewGrant()
	rest := c.in
	for len(rest) > 0 && !c.done {
		args, size, err := c.parser.next(rest)
		if err != nil {
			// Nothing tells where the next command starts.
			c.refuse(err)
			c.done = true
		}
		if size == 0 {
			break
		}
		rest = rest[size:]
		if len(args) > 0 {
			c.dispatch(args, size)
		}
	}
	size, filled := cap(c.in), len(c.in) == cap(c.in)
	if len(rest) == size && size >= smallRequestBytes && c.server.requests.spent() {
		c.refuse(errCrowded)
		c.done = true
	}
	c.run()
	c.send()

	switch {
	case c.done:
	case filled && c.server.requests.ample() && c.authenticated() && size < pipelineReadBytes:
		c.in = append(make([]byte, 0, min(size*pipelineGrowth, pipelineReadBytes)), rest...)
	case len(rest) == size:
		c.in = append(make([]byte, 0, 2*size), rest...)
	case len(rest) < len(c.in):
		c.in = append(c.in[:0], rest...)
	}
}

// send hands the encoded replies to the outbox.
func (c *conn) send() {
	if len(c.out.buf) == 0 {
		return
	}
	limit := guestBacklogBytes
	if c.authenticated() {
		limit = c.server.patience.backlogBytes
	}
	if !c.outbox.send(c.out.buf, limit) {
		c.done = true
	}
	c.out.buf = c.out.buf[:0]
}

// tidy comes before each wait for the client.
func (c *conn) tidy() {
	switch held := cap(c.in); {
	case len(c.in) < restingReadBytes && (held > busyBytes || held > smallRequestBytes && !c.server.requests.ample()):
		c.release()
	case !c.alarmSet && (held > restingReadBytes || !c.authenticated()):
		c.alarmSet = true
		_ = c.socket.SetReadDeadline(time.Now().Add(c.server.patience.trim))
	}
	c.hold(cap(c.in) + c.tx.heldBytes())
}

// hold tells the server's budget what the connection holds now.
func (c *conn) hold(bytes int) {
	if bytes = max(bytes-smallRequestBytes, 0); bytes != c.heldBytes {
		c.server.requests.usedBytes.Add(int64(bytes - c.heldBytes))
		c.heldBytes = bytes
	}
}

func (c *conn) wake() {
	c.alarmSet = false
	_ = c.socket.SetReadDeadline(time.Time{})
	c.release()
	// Otherwise anyone could take up all the connections without a token.
	if !c.authenticated() && time.Since(c.guestSince) >= c.server.patience.auth {
		c.done = true
	}
}

// release shrinks the read buffer, keeping room for a command that has arrived in part.
func (c *conn) release() {
	if size := max(2*len(c.in), restingReadBytes); size < cap(c.in) {
		c.in = append(make([]byte, 0, size), c.in...)
	}
}

// hangUp closes a socket once finishWriting has returned. Meanwhile it discards
// input: a client may not read until it has finished writing, and closing with
// input unread resets the connection, which can destroy the last replies.
func hangUp(socket net.Conn, linger time.Duration, finishWriting func()) {
	discarded := make(chan struct{})
	go func() {
		defer close(discarded)
		_, _ = io.Copy(io.Discard, socket)
	}()
	finishWriting()
	if half, ok := socket.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	_ = socket.SetReadDeadline(time.Now().Add(linger))
	<-discarded
	_ = socket.Close()
}
