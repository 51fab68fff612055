//go:build unix

package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// Quick returns a TCP connection's cheaper equal, which is also a TryWriter,
// and any other connection as it is.
func Quick(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	c := &quick{TCPConn: tcp, raw: raw}
	c.reading.attempt = func(fd uintptr) bool {
		r := &c.reading
		for r.err = syscall.EINTR; r.err == syscall.EINTR; { //nolint:errorlint // a bare errno
			r.done, r.err = receive(fd, r.data)
		}
		return r.err != syscall.EAGAIN //nolint:errorlint // a bare errno
	}
	c.writing.attempt = func(fd uintptr) bool {
		w := &c.writing
		w.done, w.err = send(fd, w.data)
		return true
	}
	return c
}

type quick struct {
	*net.TCPConn
	raw              syscall.RawConn
	reading, writing call
}

// A call holds what attempt works on, since a closure for each would be allocated.
type call struct {
	sync.Mutex
	attempt func(fd uintptr) (finished bool)
	data    []byte
	done    int
	err     error
}

func (c *quick) Read(space []byte) (int, error) {
	if len(space) == 0 {
		return 0, nil
	}
	r := &c.reading
	r.Lock()
	defer r.Unlock()
	r.data = space
	err := c.raw.Read(r.attempt)
	r.data = nil
	switch {
	case err != nil:
		return 0, c.readError(errors.Unwrap(err))
	case r.err != nil:
		return 0, c.readError(os.NewSyscallError("read", r.err))
	case r.done == 0:
		return 0, io.EOF
	}
	return r.done, nil
}

// readError is the error of a net.TCPConn, by which net/http knows a client that has left.
func (c *quick) readError(cause error) error {
	return &net.OpError{Op: "read", Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: cause}
}

func (c *quick) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	taken := c.try(data)
	if taken == len(data) {
		return taken, nil
	}
	rest, err := c.TCPConn.Write(data[taken:])
	return taken + rest, err
}

func (c *quick) TryWrite(data []byte) int {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.try(data)
}

func (c *quick) try(data []byte) int {
	w := &c.writing
	w.data, w.done = data, 0
	_ = c.raw.Write(w.attempt)
	w.data = nil
	return max(w.done, 0)
}
