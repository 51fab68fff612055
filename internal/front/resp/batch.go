package resp

import (
	"slices"

	"github.com/reckon/reckon/internal/op"
)

const (
	// A batch runs early once its calls and ops reach maxBatchWeight. A command
	// whose result has no fixed size weighs more, so that a pipeline of them
	// does not hold all its results at once.
	maxBatchWeight = 32 << 10
	// A connection's batches start with one such command each. That doubles, up to
	// maxListingDoublings times, for as long as no result is over smallListing entries.
	maxListingDoublings = 5
	smallListing        = 4096

	// sendBytes is how much of a batch's replies is encoded before some is sent.
	sendBytes = 256 << 10
)

// A planner checks a command's arguments, which start with its name, adds its
// ops with conn.add, and says how to reply. It may keep the arguments' bytes
// for its ops and its reply, but not the slice that lists them. Since MULTI may
// discard the command, any other effect belongs in the reply.
type planner func(c *conn, args [][]byte) (reply, error)

// A reply encodes the answer to a command from its ops, none of which failed.
// On hot paths it is a plain function, which unlike a closure is not allocated.
type reply func(c *conn, ops []op.Op)

// A call is a command that waits for its reply.
type call struct {
	reply  reply
	ops    int32 // how many of the batch's ops are its own
	traits traits
}

// A batch is the commands that go to the node together.
type batch struct {
	calls  []call
	ops    []op.Op
	weight int

	hasListings      bool
	listingDoublings int

	lastTTL holdTTL
}

// add appends an op to the command being planned. The pointer is good until the next add.
func (b *batch) add(code op.Code, kind op.Kind, key []byte) *op.Op {
	// What lies past the end is zero already: see dropOps.
	b.ops = slices.Grow(b.ops, 1)[:len(b.ops)+1]
	o := &b.ops[len(b.ops)-1]
	o.Code, o.Kind, o.Key = code, kind, key
	return o
}

// addKeys adds an op on each key.
func (b *batch) addKeys(code op.Code, kind op.Kind, keys [][]byte) {
	for _, key := range keys {
		b.add(code, kind, key)
	}
}

// addEntries adds an op on each of the named fields or members of a key.
func (b *batch) addEntries(code op.Code, kind op.Kind, key []byte, names [][]byte) {
	for _, name := range names {
		b.add(code, kind, key).Field = name
	}
}

// dropOps forgets the ops from first on, and lets go of what they point to.
func (b *batch) dropOps(first int) {
	clear(b.ops[first:])
	b.ops = b.ops[:first]
}

// dispatch adds a command, which took size bytes to send, to the batch or the transaction.
func (c *conn) dispatch(args [][]byte, size int) {
	cmd, err := c.server.commands.resolve(args)
	if err == nil && !c.authenticated() && !cmd.traits.has(beforeAuth) {
		err = errNoAuth
	}
	switch {
	case err != nil:
		c.refuseCommand(cmd, err)
	case c.tx.open && !cmd.traits.has(unqueued):
		c.enqueue(cmd, args, size)
	default:
		planned := c.plan(cmd, args)
		c.calls = append(c.calls, planned)
		c.weight += int(planned.ops)
		if cmd.traits.has(lists) {
			c.weighListings(1)
		}
		if cmd.traits.has(changesSession) {
			c.run()
		}
	}
	if c.weight+len(c.calls) >= maxBatchWeight {
		c.run()
	}
}

func (b *batch) weighListings(count int) {
	b.weight += min(count, maxBatchWeight) * (maxBatchWeight >> b.listingDoublings)
	b.hasListings = b.hasListings || count > 0
}

// paceListings follows the run of a batch that has some.
func (b *batch) paceListings() {
	if slices.ContainsFunc(b.ops, func(o op.Op) bool { return len(o.Entries()) > smallListing }) {
		b.listingDoublings = 0
	} else {
		b.listingDoublings = min(b.listingDoublings+1, maxListingDoublings)
	}
}

// plan turns a command into one unit at the end of the batch's ops.
func (c *conn) plan(cmd *command, args [][]byte) call {
	first := len(c.ops)
	answer, err := cmd.plan(c, args)
	if len(c.ops)-first > op.MaxRequestOps {
		err = errTooManyOps
	}
	if err != nil {
		c.dropOps(first)
		return call{reply: failure(err)}
	}
	for i := first + 1; i < len(c.ops); i++ {
		c.ops[i].Flags |= op.Joined
	}
	return call{reply: answer, ops: int32(len(c.ops) - first), traits: cmd.traits}
}

// refuse adds an error to the batch's replies.
func (c *conn) refuse(err error) {
	c.calls = append(c.calls, call{reply: failure(err)})
}

// run runs the batch and encodes its replies.
func (c *conn) run() {
	if len(c.ops) > 0 {
		c.grant.Do(c.server.abandoned, c.server.node, c.ops)
	}
	if c.hasListings {
		c.paceListings()
	}
	c.answer(c.calls, c.ops)
	clear(c.calls)
	c.calls, c.weight, c.hasListings = c.calls[:0], 0, false
	c.dropOps(0)
}

func (c *conn) answer(calls []call, ops []op.Op) {
	for _, call := range calls {
		own := ops[:call.ops]
		ops = ops[call.ops:]
		if failed := firstFailed(own); failed == nil || call.traits.has(handlesErrors) {
			call.reply(c, own)
		} else if call.traits.has(native) {
			c.out.error(reasonText(failed.Err))
		} else {
			c.out.error(redisText(failed))
		}
		if len(c.out.buf) >= sendBytes {
			c.send()
		}
	}
}

func firstFailed(ops []op.Op) *op.Op {
	for i := range ops {
		if ops[i].Err != nil {
			return &ops[i]
		}
	}
	return nil
}
