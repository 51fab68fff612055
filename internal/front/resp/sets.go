package resp

import "github.com/reckon/reckon/internal/op"

func replyMembers(c *conn, ops []op.Op) {
	members := ops[0].Entries()
	c.out.set(len(members))
	for _, member := range members {
		c.out.bulk(member.Name)
	}
}

func replyEachFound(c *conn, ops []op.Op) {
	c.out.array(len(ops))
	for i := range ops {
		c.out.flag(ops[i].Found)
	}
}
