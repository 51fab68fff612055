package resp

import (
	"encoding/base64"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

const defaultHoldsLimit = 100

// rkBatch plans RK.BATCH [ID id] and then changes.
func rkBatch(c *conn, args [][]byte) (reply, error) {
	head, options := c.add(op.Atomic, op.Any, nil), namedOptions{rest: args[1:]}
	if is(args[1], "id") && options.next("id") {
		options.apply(head)
	}
	return replyBatch, c.addChanges(op.Add, &options)
}

func replyBatch(c *conn, ops []op.Op) {
	c.out.array(len(ops) - 1)
	for i := 1; i < len(ops); i++ {
		c.out.integer(ops[i].Value)
	}
}

// rkHold plans RK.HOLD id ttl and then changes.
func rkHold(c *conn, args [][]byte) (reply, error) {
	if err := c.lastTTL.parse(args[2]); err != nil {
		return nil, err
	}
	head := c.add(op.Hold, op.Any, nil)
	head.ID, head.Expiry = args[1], c.lastTTL.millis
	return replyState, c.addChanges(op.Reserve, &namedOptions{rest: args[3:]})
}

// A holdTTL is a ttl as it was sent and as it was read. Reading one allocates,
// and a client gives nearly every hold the same, so a connection keeps its last.
type holdTTL struct {
	text   string
	millis int64
}

func (t *holdTTL) parse(text []byte) error {
	if len(text) > 0 && string(text) == t.text {
		return nil
	}
	if len(text) > maxEchoBytes {
		return op.Errorf(op.TooLarge, "the ttl is %d bytes long, and the limit is %d", len(text), maxEchoBytes)
	}
	ttl, err := config.ParseDuration(string(text))
	if err != nil {
		return op.Errorf(op.Invalid, "ttl: %v", err)
	}
	*t = holdTTL{string(text), ttl.Milliseconds()}
	return nil
}

// addChanges plans KEY k delta [FIELD f] [MIN n] [MAX n] [KEY ...], as ops that the last one added heads.
func (c *conn) addChanges(code op.Code, options *namedOptions) error {
	head := len(c.ops) - 1
	if len(options.rest) == 0 || !is(options.rest[0], "key") {
		options.fail("each change must start with KEY key delta")
	}
	for options.next("key", "field", "min", "max") {
		switch {
		case options.name != "key":
			options.apply(&c.ops[len(c.ops)-1])
		case len(options.rest) == 0:
			options.fail("KEY %q needs a delta", clip(options.value))
		default:
			c.add(code, op.Counter, options.value).Amount = options.integer("delta", options.rest[0])
			options.rest, options.seen = options.rest[1:], 0
			c.ops[head].Amount++
		}
	}
	return options.err
}

// endHold plans RK.CONFIRM or RK.CANCEL id.
func endHold(code op.Code) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		c.add(code, op.Any, nil).ID = args[1]
		return replyState, nil
	}
}

func replyState(c *conn, ops []op.Op) { c.out.status(ops[0].State.String()) }

// rkHolds plans RK.HOLDS ID id, or RK.HOLDS [STATE held] [LIMIT n] [CURSOR c].
func rkHolds(c *conn, args [][]byte) (reply, error) {
	o, options := c.add(op.OpenHolds, op.Any, nil), namedOptions{rest: args[1:]}
	o.Amount = defaultHoldsLimit
	for options.next("id", "state", "limit", "cursor") {
		switch options.name {
		case "state":
			if !is(options.value, op.Held.String()) {
				options.fail("the state is %q, but only those that are held can be listed", clip(options.value))
			}
		case "cursor":
			var err error
			if o.Field, err = base64.RawURLEncoding.AppendDecode(nil, options.value); err != nil {
				options.fail("the cursor %q is not one that a list of holds gave", clip(options.value))
			}
		default:
			options.apply(o)
		}
	}
	if o.ID == nil {
		return replyHolds, options.err
	}
	if len(args) > 3 {
		options.fail("ID names one hold, and takes no other option")
	}
	o.Code, o.Amount = op.GetHold, 0
	return replyHold, options.err
}

func replyHold(c *conn, ops []op.Op) { encodeHold(&c.out, ops[0].Listing.Holds[0]) }

func replyHolds(c *conn, ops []op.Op) {
	page := listingOf(&ops[0])
	c.out.pairs(2)
	c.out.text("holds")
	c.out.array(len(page.Holds))
	for _, hold := range page.Holds {
		encodeHold(&c.out, hold)
	}
	c.out.text("cursor")
	if len(page.Next) == 0 {
		c.out.null()
	} else {
		c.out.text(base64.RawURLEncoding.EncodeToString(page.Next))
	}
}

func encodeHold(out *encoder, hold op.HoldRecord) {
	out.pairs(4)
	out.text("id")
	out.bulk(hold.ID)
	out.text("state")
	out.text(hold.State.String())
	out.text("expires_at")
	if hold.ExpiresAt.IsZero() {
		out.null()
	} else {
		out.time(hold.ExpiresAt)
	}
	out.text("changes")
	out.array(len(hold.Changes))
	for _, change := range hold.Changes {
		encodeChange(out, change)
	}
}

func encodeChange(out *encoder, change op.Change) {
	if change.Kind == op.Hash {
		out.pairs(3)
	} else {
		out.pairs(2)
	}
	out.text("key")
	out.bulk(change.Key)
	if change.Kind == op.Hash {
		out.text("field")
		out.bulk(change.Field)
	}
	out.text("delta")
	out.integer(change.Delta)
}
