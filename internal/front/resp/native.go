package resp

import (
	"github.com/reckon/reckon/internal/op"
)

const defaultTopLimit = 10

// rkAdd plans RK.ADD key delta [FIELD f] [ID id] [MIN n] [MAX n] [AT time].
func rkAdd(c *conn, args [][]byte) (reply, error) {
	o, options := c.add(op.Add, op.Counter, args[1]), namedOptions{rest: args[3:]}
	o.Amount = options.integer("delta", args[2])
	return replyValue, options.fill(o, "field", "id", "min", "max", "at")
}

// rkView plans RK.VIEW key [VISITOR v] [FIELD f] [AT time] [ID id].
func rkView(c *conn, args [][]byte) (reply, error) {
	options := namedOptions{rest: args[2:]}
	return replyValue, options.fill(c.add(op.View, op.Counter, args[1]), "visitor", "field", "at", "id")
}

// rkMember plans RK.SADD or RK.SREM key member [ID id] [AT time].
func rkMember(code op.Code) planner {
	return func(c *conn, args [][]byte) (reply, error) {
		o, options := c.add(code, op.MemberSet, args[1]), namedOptions{rest: args[3:]}
		o.Field = args[2]
		return replyChanged, options.fill(o, "id", "at")
	}
}

// rkVisitors plans RK.VISITORS key [FIELD f] [FROM date] [TO date].
func rkVisitors(c *conn, args [][]byte) (reply, error) {
	options := namedOptions{rest: args[2:]}
	return replyValue, options.fill(c.add(op.Visitors, op.Counter, args[1]), "field", "from", "to")
}

// rkCounts plans RK.COUNTS [MEMBER m] [FIELD f] KEY k [KEY k ...], in any order.
func rkCounts(c *conn, args [][]byte) (reply, error) {
	first, options := len(c.ops), namedOptions{rest: args[1:]}
	shared := op.Op{Code: op.Count}
	for options.next("key", "member", "field") {
		if options.name == "key" {
			c.add(op.Count, op.Any, options.value)
		} else {
			options.apply(&shared)
		}
	}
	switch {
	case len(c.ops) == first:
		options.fail("at least one KEY is needed")
	case shared.Kind == op.Hash && shared.Flags.Has(op.WithMember):
		options.fail("FIELD is for hashes and MEMBER for sets: give one or the other")
	case shared.Kind == op.Hash:
		shared.Code = op.Get
	}
	for i := first; i < len(c.ops); i++ {
		shared.Key = c.ops[i].Key
		c.ops[i] = shared
	}
	return replyCounts, options.err
}

func replyCounts(c *conn, ops []op.Op) {
	c.out.array(len(ops))
	for i := range ops {
		encodeCount(&c.out, &ops[i])
	}
}

func encodeCount(out *encoder, o *op.Op) {
	// A set with no members is no key, and a list page still wants its answer.
	asksMember := o.Flags.Has(op.WithMember) && (o.Holds == op.MemberSet || !o.Found)
	if asksMember || o.Holds == op.Hash || o.Holds == op.Sketch {
		out.pairs(3)
	} else {
		out.pairs(2)
	}
	out.text("key")
	out.bulk(o.Key)
	out.text("value")
	out.integer(o.Value)
	switch {
	case asksMember:
		out.text("has_member")
		out.flag(o.HasMember)
	case o.Holds == op.Sketch:
		out.text("estimated")
		out.flag(o.Estimated)
	case o.Holds == op.Hash:
		out.text("fields")
		out.pairs(len(o.Entries()))
		for _, field := range o.Entries() {
			out.bulk(field.Name)
			out.integer(field.Value)
		}
	}
}

// rkHistory plans RK.HISTORY key hour|day from to [FIELD f].
func rkHistory(c *conn, args [][]byte) (reply, error) {
	o, options := c.add(op.History, op.Any, args[1]), namedOptions{rest: args[5:]}
	switch step := args[2]; {
	case is(step, "hour"):
		o.Amount = op.StepHour
	case is(step, "day"):
		o.Amount = op.StepDay
	default:
		options.fail("the step is %q, but must be hour or day", clip(step))
	}
	o.From, o.To = options.date("from", args[3]), options.date("to", args[4])
	return replyPoints, options.fill(o, "field")
}

func replyPoints(c *conn, ops []op.Op) {
	points := listingOf(&ops[0]).Points
	c.out.array(len(points))
	for _, point := range points {
		c.out.array(2)
		c.out.time(point.Start)
		c.out.integer(point.Value)
	}
}

// rkTop plans RK.TOP prefix [FIELD f] [FROM date] [TO date] [LIMIT n].
func rkTop(c *conn, args [][]byte) (reply, error) {
	o, options := c.add(op.Top, op.Any, args[1]), namedOptions{rest: args[2:]}
	o.Amount = defaultTopLimit
	return replyRanks, options.fill(o, "field", "from", "to", "limit")
}

func replyRanks(c *conn, ops []op.Op) {
	ranks := ops[0].Entries()
	c.out.array(len(ranks))
	for _, rank := range ranks {
		c.out.array(2)
		c.out.bulk(rank.Name)
		c.out.integer(rank.Value)
	}
}
