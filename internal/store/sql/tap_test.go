//go:build external

package sql_test

import (
	"io"
	"net"
)

// A tap is told the size of each piece of a stream, which waits for it.
type tap func(size int)

func (t tap) Write(p []byte) (int, error) {
	t(len(p))
	return len(p), nil
}

// tapped returns the same database behind a proxy.
func (f fixture) tapped(requests, replies tap) fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(f, err)
	f.Cleanup(func() { listener.Close() })
	forward := func(to, from net.Conn, t tap) {
		defer to.Close()
		_, _ = io.Copy(io.MultiWriter(t, to), from) // ends with either connection
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", f.server.Addr)
			if err != nil {
				client.Close()
				continue
			}
			go forward(server, client, requests)
			go forward(client, server, replies)
		}
	}()
	return f.via(listener.Addr().String())
}
