// Package socket makes the reads and writes of a busy TCP connection cheaper.
//
// Go's sockets never block, but the runtime treats each call on one as if it
// might: it hands the processor to another thread when the call is slow, as a
// write that wakes its reader often is. With small requests that is a sixth of a server's time.
package socket

import "net"

// A TryWriter can write without waiting.
type TryWriter interface {
	// TryWrite returns how many bytes the socket took at once. An error that
	// lasts is left for the next Write to meet.
	TryWrite(data []byte) int
}

// Listener returns a listener whose connections are Quick.
func Listener(inner net.Listener) net.Listener { return listener{inner} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return Quick(conn), err
}
