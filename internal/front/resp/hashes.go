package resp

import "github.com/reckon/reckon/internal/op"

func hIncrBy(c *conn, args [][]byte) (reply, error) {
	delta, ok := parseInt(args[3])
	if !ok {
		return nil, errNotInteger
	}
	o := c.add(op.Add, op.Hash, args[1])
	o.Field, o.Amount = args[2], delta
	return replyValue, nil
}

func hSet(c *conn, args [][]byte) (reply, error) {
	if len(args)%2 != 0 {
		return nil, wrongArity("hset")
	}
	for i := 2; i < len(args); i += 2 {
		o := c.add(op.Set, op.Hash, args[1])
		o.Field = args[i]
		if err := store(o, args[i+1]); err != nil {
			return nil, err
		}
	}
	return replyCreated, nil
}

func replyFields(c *conn, ops []op.Op) {
	fields := ops[0].Entries()
	c.out.pairs(len(fields))
	for _, field := range fields {
		c.out.bulk(field.Name)
		c.out.number(field.Value)
	}
}
