package resp

import (
	"math"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// A timeUnit is one of the four ways in which Redis's commands give an expiry.
type timeUnit uint8

const (
	noUnit timeUnit = iota
	inSeconds
	inMillis
	atSeconds
	atMillis
)

// expiryOption returns the unit that an option of SET or INCREX names, if any.
func expiryOption(name []byte) timeUnit {
	switch {
	case is(name, "ex"):
		return inSeconds
	case is(name, "px"):
		return inMillis
	case is(name, "exat"):
		return atSeconds
	case is(name, "pxat"):
		return atMillis
	}
	return noUnit
}

func (u timeUnit) millis() int64 {
	if u == inSeconds || u == atSeconds {
		return 1000
	}
	return 1
}

func (u timeUnit) flag() op.Flags {
	if u == atSeconds || u == atMillis {
		return op.ExpiresAt
	}
	return op.ExpiresIn
}

// setExpiry gives o the expiry in text, which may have passed.
func (u timeUnit) setExpiry(o *op.Op, commandName string, text []byte) error {
	n, ok := parseInt(text)
	if !ok {
		return errNotInteger
	}
	if n > math.MaxInt64/u.millis() || n < math.MinInt64/u.millis() {
		return invalidExpiry(commandName)
	}
	o.Flags, o.Expiry = o.Flags|u.flag(), n*u.millis()
	// The clock is read only for a lifetime so long that its end might not fit.
	if u.flag() == op.ExpiresIn && o.Expiry > math.MaxInt64/2 && o.Expiry > math.MaxInt64-time.Now().UnixMilli() {
		return invalidExpiry(commandName)
	}
	return nil
}

// setLifetime is setExpiry for commands that also store a value, which take only a positive time.
func (u timeUnit) setLifetime(o *op.Op, commandName string, text []byte) error {
	err := u.setExpiry(o, commandName, text)
	if err == nil && o.Expiry <= 0 {
		return invalidExpiry(commandName)
	}
	return err
}

func invalidExpiry(commandName string) redisError {
	return redisError("ERR invalid expire time in '" + commandName + "' command")
}

func expire(name string, unit timeUnit) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		o := c.add(op.Expire, op.Any, args[1])
		for _, option := range args[3:] {
			switch {
			case is(option, "nx"):
				o.Flags |= op.IfNoExpiry
			case is(option, "xx"):
				o.Flags |= op.IfExpiry
			case is(option, "gt"):
				o.Flags |= op.IfLater
			case is(option, "lt"):
				o.Flags |= op.IfSooner
			default:
				return nil, redisError("ERR Unsupported option " + string(clip(option)))
			}
		}
		switch {
		case o.Flags.Has(op.IfNoExpiry) && o.Flags != op.IfNoExpiry:
			return nil, redisError("ERR NX and XX, GT or LT options at the same time are not compatible")
		case o.Flags.Has(op.IfLater) && o.Flags.Has(op.IfSooner):
			return nil, redisError("ERR GT and LT options at the same time are not compatible")
		}
		return replyChanged, unit.setExpiry(o, name, args[2])
	}
}

func persist(c *conn, args [][]byte) (reply, error) {
	c.add(op.Expire, op.Any, args[1]).Flags = op.Persist
	return replyChanged, nil
}

func timeToLive(unit timeUnit) planner {
	answer := func(c *conn, ops []op.Op) {
		switch o, step := &ops[0], unit.millis(); {
		case !o.Found:
			c.out.integer(-2)
		case o.Value == op.NoExpiry:
			c.out.integer(-1)
		default:
			// Rounded to the nearest, in a way that cannot overflow.
			c.out.integer(o.Value/step + o.Value%step*2/step)
		}
	}
	return func(c *conn, args [][]byte) (reply, error) {
		c.add(op.Inspect, op.Any, args[1]).Flags = unit.flag() & op.ExpiresAt
		return answer, nil
	}
}
