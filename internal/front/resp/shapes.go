package resp

import (
	"slices"

	"github.com/reckon/reckon/internal/op"
)

// The planners and replies in this file are shared by commands of every kind of key.

// onKey plans one op on the first argument.
func onKey(code op.Code, kind op.Kind, answer reply) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		c.add(code, kind, args[1])
		return answer, nil
	}
}

// onKeys plans an op on each argument.
func onKeys(code op.Code, kind op.Kind, answer reply) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		c.addKeys(code, kind, args[1:])
		return answer, nil
	}
}

// onEntries plans an op on each field or member that follows the key.
func onEntries(code op.Code, kind op.Kind, answer reply) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		c.addEntries(code, kind, args[1], args[2:])
		return answer, nil
	}
}

// inTurn plans a command that has no ops. It runs when its turn to reply comes,
// and either encodes its reply or returns an error.
func inTurn(run func(c *conn, args [][]byte) error) planner {
	return func(_ *conn, args [][]byte) (reply, error) {
		kept := slices.Clone(args)
		return func(c *conn, _ []op.Op) {
			if err := run(c, kept); err != nil {
				c.out.error(errorText(err))
			}
		}, nil
	}
}

func replyOK(c *conn, _ []op.Op) { c.out.status("OK") }

// replyValue gives null for a write that an edge has counted without knowing the total.
func replyValue(c *conn, ops []op.Op) {
	if ops[0].Doubts.Has(op.NoValue) {
		c.out.null()
		return
	}
	c.out.integer(ops[0].Value)
}

func replyNumber(c *conn, ops []op.Op) { c.out.numberOrNull(ops[0].Value, ops[0].Found) }

func replyPrior(c *conn, ops []op.Op) { c.out.numberOrNull(ops[0].Prior, ops[0].Found) }

func replyNumbers(c *conn, ops []op.Op) {
	c.out.array(len(ops))
	for i := range ops {
		c.out.numberOrNull(ops[i].Value, ops[i].Found)
	}
}

func replyChanged(c *conn, ops []op.Op) {
	c.out.integer(countOps(ops, func(o *op.Op) bool { return o.Changed }))
}

func replyFound(c *conn, ops []op.Op) {
	c.out.integer(countOps(ops, func(o *op.Op) bool { return o.Found }))
}

func replyCreated(c *conn, ops []op.Op) {
	c.out.integer(countOps(ops, func(o *op.Op) bool { return !o.Found }))
}

// listingOf returns an op's listing, which is empty if it has none.
func listingOf(o *op.Op) op.Listing {
	if o.Listing == nil {
		return op.Listing{}
	}
	return *o.Listing
}

func countOps(ops []op.Op, counts func(*op.Op) bool) (n int64) {
	for i := range ops {
		if counts(&ops[i]) {
			n++
		}
	}
	return n
}
