//go:build unix

package resp

import (
	"net"
	"syscall"
)

// An immediateWriter writes as much as a socket takes without blocking.
type immediateWriter struct {
	// raw is nil for a connection that is more than a socket, such as one with
	// TLS. All of its output goes through the backlog.
	raw     syscall.RawConn
	data    []byte
	written int
	// attempt is made once, since a closure for each write would be allocated.
	attempt func(fd uintptr) bool
}

func newImmediateWriter(socket net.Conn) *immediateWriter {
	w := &immediateWriter{}
	if tcp, ok := socket.(*net.TCPConn); ok {
		w.raw, _ = tcp.SyscallConn()
	}
	w.attempt = func(fd uintptr) bool {
		// An error that lasts is met again, and handled, by the backlog's write.
		w.written, _ = syscall.Write(int(fd), w.data)
		return true
	}
	return w
}

// write returns how many bytes it wrote.
func (w *immediateWriter) write(data []byte) int {
	if w.raw == nil {
		return 0
	}
	w.data, w.written = data, 0
	_ = w.raw.Write(w.attempt)
	w.data = nil
	return max(w.written, 0)
}
