package resp

import "github.com/reckon/reckon/internal/op"

const arenaChunkBytes = 1 << 10

// A transaction is the commands since MULTI, planned and waiting for EXEC.
type transaction struct {
	open bool
	// doomed says that a command was refused, so EXEC will be too and nothing more is kept.
	doomed   bool
	calls    []call
	ops      []op.Op
	listings int
	bytes    int
	// arena is the newest chunk of the copies of arguments, which must outlive the read buffer.
	arena []byte
}

func (t *transaction) doom() { *t = transaction{open: t.open, doomed: t.open} }

func (t *transaction) heldBytes() int { return t.bytes + plannedBytes(t.calls, t.ops) }

// keep replaces each argument by a copy.
func (t *transaction) keep(args [][]byte) {
	for i, arg := range args {
		if len(arg) > cap(t.arena)-len(t.arena) {
			t.arena = make([]byte, 0, max(len(arg), arenaChunkBytes))
		}
		start := len(t.arena)
		t.arena = append(t.arena, arg...)
		args[i] = t.arena[start:len(t.arena):len(t.arena)]
	}
}

// enqueue plans a command for EXEC. As in Redis, a bad argument is not reported
// until then, and concerns its own command alone.
func (c *conn) enqueue(cmd *command, args [][]byte, size int) {
	if tx := &c.tx; !tx.doomed {
		if tx.bytes += size; tx.bytes > op.MaxRequestBytes {
			c.refuseCommand(cmd, errTooManyBytes)
			return
		}
		if tx.heldBytes() > smallRequestBytes && c.server.requests.spent() {
			c.refuseCommand(cmd, errCrowded)
			return
		}
		tx.keep(args)
		first := len(c.ops)
		tx.calls = append(tx.calls, c.plan(cmd, args))
		tx.ops = append(tx.ops, c.ops[first:]...)
		c.dropOps(first)
		if max(len(tx.ops), len(tx.calls)) > op.MaxRequestOps {
			c.refuseCommand(cmd, errTooManyOps)
			return
		}
		if cmd.traits.has(lists) {
			tx.listings++
		}
	}
	c.calls = append(c.calls, call{reply: replyQueued})
}

// refuseCommand refuses a command, if known, without planning it. That dooms an open transaction.
func (c *conn) refuseCommand(cmd *command, err error) {
	c.tx.doom()
	if cmd != nil && cmd.name == "exec" {
		c.tx = transaction{}
		err = discarded(errorText(err))
	}
	c.refuse(err)
}

func multi(c *conn, _ [][]byte) (reply, error) {
	if c.tx.open {
		return nil, redisError("ERR MULTI calls can not be nested")
	}
	c.tx.open = true
	return replyOK, nil
}

func discard(c *conn, _ [][]byte) (reply, error) {
	if !c.tx.open {
		return nil, redisError("ERR DISCARD without MULTI")
	}
	c.tx = transaction{}
	return replyOK, nil
}

func exec(c *conn, _ [][]byte) (reply, error) {
	tx := c.tx
	c.tx = transaction{}
	switch {
	case !tx.open:
		return nil, redisError("ERR EXEC without MULTI")
	case tx.doomed:
		return nil, redisError("EXECABORT Transaction discarded because of previous errors.")
	}
	c.ops = append(c.ops, tx.ops...)
	c.weight += len(tx.calls)
	c.weighListings(tx.listings)
	calls := tx.calls
	return func(c *conn, ops []op.Op) {
		switch cause := unitFailure(ops); {
		case cause == nil:
			c.out.array(len(calls))
			c.answer(calls, ops)
		case cause.OutcomeUnknown:
			c.out.error(reasonText(cause))
		default:
			c.out.error(discarded(reasonText(cause)).Error())
		}
	}, nil
}

// unitFailure returns why a unit failed as a whole, or nil if its ops have
// results, or errors, of their own.
func unitFailure(unit []op.Op) *op.Error {
	var cause *op.Error
	for i := range unit {
		switch err := unit[i].Err; {
		case err == nil:
			return nil
		case err.Reason == op.WrongKind || err.Reason == op.Overflow:
		case cause == nil || err.OutcomeUnknown:
			cause = err
		}
	}
	return cause
}

func replyQueued(c *conn, _ []op.Op) { c.out.status("QUEUED") }
