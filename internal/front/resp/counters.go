package resp

import (
	"math"

	"github.com/reckon/reckon/internal/op"
)

func incr(c *conn, args [][]byte) (reply, error) {
	c.add(op.Add, op.Counter, args[1]).Amount = 1
	return replyValue, nil
}

func decr(c *conn, args [][]byte) (reply, error) {
	c.add(op.Add, op.Counter, args[1]).Amount = -1
	return replyValue, nil
}

func incrBy(c *conn, args [][]byte) (reply, error) {
	delta, ok := parseInt(args[2])
	if !ok {
		return nil, errNotInteger
	}
	c.add(op.Add, op.Counter, args[1]).Amount = delta
	return replyValue, nil
}

func decrBy(c *conn, args [][]byte) (reply, error) {
	delta, ok := parseInt(args[2])
	switch {
	case !ok:
		return nil, errNotInteger
	case delta == math.MinInt64:
		return nil, redisError("ERR decrement would overflow")
	}
	c.add(op.Add, op.Counter, args[1]).Amount = -delta
	return replyValue, nil
}

// replyCounters answers MGET, to which a key of another kind is merely missing.
func replyCounters(c *conn, ops []op.Op) {
	for i := range ops {
		if err := ops[i].Err; err != nil && err.Reason != op.WrongKind {
			c.out.error(reasonText(err))
			return
		}
	}
	replyNumbers(c, ops)
}

// store gives a Set op its value.
func store(o *op.Op, value []byte) error {
	var ok bool
	if o.Amount, ok = parseInt(value); !ok {
		return errOnlyIntegers
	}
	return nil
}

func getSet(c *conn, args [][]byte) (reply, error) {
	return replyPrior, store(c.add(op.Set, op.Counter, args[1]), args[2])
}

func setNX(c *conn, args [][]byte) (reply, error) {
	o := c.add(op.Set, op.Any, args[1])
	o.Flags = op.IfAbsent
	return replyChanged, store(o, args[2])
}

func setExpiring(name string, unit timeUnit) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		o := c.add(op.Set, op.Any, args[1])
		if err := unit.setLifetime(o, name, args[2]); err != nil {
			return nil, err
		}
		return replyOK, store(o, args[3])
	}
}

func mSet(c *conn, args [][]byte) (reply, error) {
	if len(args)%2 == 0 {
		return nil, wrongArity("mset")
	}
	for i := 1; i < len(args); i += 2 {
		if err := store(c.add(op.Set, op.Any, args[i]), args[i+1]); err != nil {
			return nil, err
		}
	}
	return replyOK, nil
}

// setOptions are SET's options as given. Redis checks all their names before
// any value, and lets the last of a repeated option win.
type setOptions struct {
	flags    op.Flags
	get      bool
	unit     timeUnit
	expiry   []byte
	expected []byte
}

func parseSetOptions(args [][]byte) (setOptions, error) {
	const conditions = op.IfAbsent | op.IfPresent | op.IfEqual | op.IfNotEqual
	var s setOptions
	for i := 0; i < len(args); i++ {
		name, hasValue := args[i], i+1 < len(args)
		switch unit := expiryOption(name); {
		case is(name, "nx") && !s.flags.Has(op.IfPresent):
			s.flags |= op.IfAbsent
		case is(name, "xx") && !s.flags.Has(op.IfAbsent):
			s.flags |= op.IfPresent
		case is(name, "get"):
			s.get = true
		case is(name, "keepttl") && s.unit == noUnit:
			s.flags |= op.KeepExpiry
		case unit != noUnit && hasValue && (s.unit == noUnit || s.unit == unit) && !s.flags.Has(op.KeepExpiry):
			i++
			s.unit, s.expiry = unit, args[i]
		case is(name, "ifeq") && hasValue && !s.flags.Has(conditions&^op.IfEqual):
			i++
			s.flags, s.expected = s.flags|op.IfEqual, args[i]
		case is(name, "ifne") && hasValue && !s.flags.Has(conditions&^op.IfNotEqual):
			i++
			s.flags, s.expected = s.flags|op.IfNotEqual, args[i]
		case is(name, "ifdeq") || is(name, "ifdne"):
			return s, op.Errorf(op.Invalid, "reckon keeps no digests: use IFEQ or IFNE")
		default:
			return s, errSyntax
		}
	}
	return s, nil
}

func set(c *conn, args [][]byte) (reply, error) {
	options, err := parseSetOptions(args[3:])
	if err != nil {
		return nil, err
	}
	o := c.add(op.Set, op.Any, args[1])
	o.Flags = options.flags
	if options.unit != noUnit {
		if err := options.unit.setLifetime(o, "set", options.expiry); err != nil {
			return nil, err
		}
	}
	if o.Flags.Has(op.IfEqual | op.IfNotEqual) {
		var ok bool
		if o.Expected, ok = parseInt(options.expected); !ok {
			return nil, errOnlyIntegers
		}
	}
	switch {
	case options.get:
		o.Kind = op.Counter
		return replyPrior, store(o, args[2])
	// Redis tests NX first, so with it a key of another kind is never compared.
	case o.Flags.Has(op.IfAbsent) && o.Flags.Has(op.IfEqual):
		*o = op.Op{Code: op.Inspect, Key: o.Key}
	case o.Flags.Has(op.IfAbsent):
		o.Flags &^= op.IfNotEqual
	}
	return replyStored, store(o, args[2])
}

func replyStored(c *conn, ops []op.Op) {
	if ops[0].Changed {
		c.out.status("OK")
	} else {
		c.out.null()
	}
}

// incrExOptions are INCREX's options as given. Unlike SET's, none may be repeated.
type incrExOptions struct {
	flags        op.Flags
	delta        int64
	lower, upper []byte
	unit         timeUnit
	expiry       []byte
}

func parseIncrExOptions(args [][]byte) (incrExOptions, error) {
	s, hasDelta := incrExOptions{delta: 1}, false
	for i := 0; i < len(args); i++ {
		name, hasValue := args[i], i+1 < len(args)
		switch unit := expiryOption(name); {
		case is(name, "byint") && hasValue && !hasDelta:
			i++
			if s.delta, hasDelta = parseInt(args[i]); !hasDelta {
				return s, redisError("ERR Increment is not an integer or out of range")
			}
		case is(name, "byfloat") && hasValue && !hasDelta:
			return s, op.Errorf(op.Invalid, "reckon stores only 64-bit integers: use BYINT")
		case is(name, "lbound") && hasValue && !s.flags.Has(op.HasMin):
			i++
			s.flags, s.lower = s.flags|op.HasMin, args[i]
		case is(name, "ubound") && hasValue && !s.flags.Has(op.HasMax):
			i++
			s.flags, s.upper = s.flags|op.HasMax, args[i]
		case is(name, "saturate") && !s.flags.Has(op.Saturate):
			s.flags |= op.Saturate
		case is(name, "enx") && !s.flags.Has(op.IfNoExpiry|op.Persist):
			s.flags |= op.IfNoExpiry
		case is(name, "persist") && s.unit == noUnit && !s.flags.Has(op.IfNoExpiry|op.Persist):
			s.flags |= op.Persist
		case unit != noUnit && hasValue && s.unit == noUnit && !s.flags.Has(op.Persist):
			i++
			s.unit, s.expiry = unit, args[i]
		default:
			return s, errSyntax
		}
	}
	return s, nil
}

func incrEx(c *conn, args [][]byte) (reply, error) {
	options, err := parseIncrExOptions(args[2:])
	if err != nil {
		return nil, err
	}
	o := c.add(op.AddWithin, op.Counter, args[1])
	o.Flags, o.Amount = options.flags, options.delta
	hasMin, hasMax := o.Flags.Has(op.HasMin), o.Flags.Has(op.HasMax)
	var minOK, maxOK bool
	o.Min, minOK = parseInt(options.lower)
	o.Max, maxOK = parseInt(options.upper)
	switch {
	case hasMin && !minOK:
		return nil, redisError("ERR LBOUND is not an integer or out of range")
	case hasMax && !maxOK:
		return nil, redisError("ERR UBOUND is not an integer or out of range")
	case hasMin && hasMax && o.Min > o.Max:
		return nil, redisError("ERR LBOUND can't be greater than UBOUND")
	case options.unit != noUnit:
		return replyIncrement, options.unit.setLifetime(o, "increx", options.expiry)
	case o.Flags.Has(op.IfNoExpiry):
		return nil, redisError("ERR ENX flag requires an expiration")
	}
	return replyIncrement, nil
}

func replyIncrement(c *conn, ops []op.Op) {
	c.out.array(2)
	c.out.integer(ops[0].Value)
	c.out.integer(ops[0].Value - ops[0].Prior)
}
