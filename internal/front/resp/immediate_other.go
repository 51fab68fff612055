//go:build !unix

package resp

import "net"

// An immediateWriter writes nothing where Go has no write that never blocks,
// so all output goes through the backlog.
type immediateWriter struct{}

func newImmediateWriter(net.Conn) *immediateWriter { return &immediateWriter{} }

func (*immediateWriter) write([]byte) int { return 0 }
