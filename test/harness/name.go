package harness

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// A Name stands for a host name that a failover moves: new connections to Addr
// reach its present server, and old ones stay with theirs.
type Name struct {
	Addr   string
	server atomic.Pointer[string]
}

// NewName returns one that lasts for the length of the test.
func NewName(tb testing.TB, server string) *Name {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { listener.Close() })
	n := &Name{Addr: listener.Addr().String()}
	n.MoveTo(server)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go splice(near, *n.server.Load())
		}
	}()
	return n
}

// MoveTo sends later connections to another server.
func (n *Name) MoveTo(server string) { n.server.Store(&server) }

func splice(near net.Conn, server string) {
	defer near.Close()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near) // either end may hang up at any time
	}()
	_, _ = io.Copy(near, far)
}
