package relay_test

import (
	"context"
	"testing"

	"github.com/reckon/reckon/internal/op"
)

func TestAReadIsNoOlderThanATopListBeforeIt(t *testing.T) {
	bothWays(t, func(t *testing.T, w *world, c *client) {
		c.router.Surveyed = func(ctx context.Context, ops []op.Op) { ops[0].Result = c.Survey(ctx, ops[0])[0].Result }
		c.want(add("days:1", 1), 1)
		other := w.open(byNames(w))
		other.do(add("days:1", 5))
		other.flush()
		top := c.do(op.Op{Code: op.Top, Key: []byte("days:"), Amount: 1})
		if listed := top.Entries(); len(listed) != 1 || listed[0].Value != 6 {
			t.Fatalf("the top list is %v, %v", listed, top.Err)
		}
		c.want(get("days:1"), 6)
	})
}
