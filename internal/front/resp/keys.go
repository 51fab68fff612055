package resp

import "github.com/reckon/reckon/internal/op"

// typeName returns Redis's name for a kind of key.
func typeName(kind op.Kind) string {
	if kind == op.Counter || kind == op.Sketch {
		return "string"
	}
	return kind.String()
}

func replyType(c *conn, ops []op.Op) { c.out.status(typeName(ops[0].Holds)) }

func dbSize(c *conn, _ [][]byte) (reply, error) {
	c.add(op.KeyCount, op.Any, nil)
	return replyValue, nil
}
