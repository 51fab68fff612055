//go:build !unix

package socket

import "net"

// Quick returns conn, since Go offers nothing cheaper here.
func Quick(conn net.Conn) net.Conn { return conn }
