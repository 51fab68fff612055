package resp

import "github.com/reckon/reckon/internal/op"

func pfAdd(c *conn, args [][]byte) (reply, error) {
	if len(args) == 2 {
		c.add(op.Merge, op.Sketch, args[1])
		return replyCreated, nil
	}
	c.addEntries(op.Insert, op.Sketch, args[1], args[2:])
	return replyAnyChanged, nil
}

func replyAnyChanged(c *conn, ops []op.Op) {
	c.out.flag(countOps(ops, func(o *op.Op) bool { return o.Changed }) > 0)
}

func pfCount(c *conn, args [][]byte) (reply, error) {
	last := len(args) - 1
	c.addKeys(op.Gather, op.Sketch, args[1:last])
	c.add(op.Union, op.Sketch, args[last])
	return replyUnion, nil
}

func replyUnion(c *conn, ops []op.Op) { c.out.integer(ops[len(ops)-1].Value) }

func pfMerge(c *conn, args [][]byte) (reply, error) {
	// The destination is gathered too, since Redis checks its kind before any source's.
	c.addKeys(op.Gather, op.Sketch, args[1:])
	c.add(op.Merge, op.Sketch, args[1])
	return replyOK, nil
}
