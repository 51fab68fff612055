package resp

import (
	"unsafe"

	"github.com/reckon/reckon/internal/op"
)

// A workspace is the memory that a connection needs only from reading commands
// until their replies are sent. Connections share a pool of them, so an idle one
// holds none, and a busy one gets memory that is still in the CPU's cache.
type workspace struct {
	args    [][]byte
	calls   []call
	ops     []op.Op
	replies []byte
}

func (c *conn) borrow() *workspace {
	w, ok := c.server.workspaces.Get().(*workspace)
	if !ok {
		w = new(workspace)
	}
	c.parser.args, c.calls, c.ops, c.out.buf = w.args, w.calls, w.ops, w.replies
	return w
}

func (c *conn) giveBack(w *workspace) {
	*w = workspace{c.parser.args, c.calls, c.ops, c.out.buf}
	c.parser.args, c.calls, c.ops, c.out.buf = nil, nil, nil, nil
	if cap(w.args)*int(unsafe.Sizeof(c.in))+plannedBytes(w.calls, w.ops)+cap(w.replies) <= busyBytes {
		c.server.workspaces.Put(w)
	}
}

func plannedBytes(calls []call, ops []op.Op) int {
	return cap(calls)*int(unsafe.Sizeof(call{})) + cap(ops)*int(unsafe.Sizeof(op.Op{}))
}
