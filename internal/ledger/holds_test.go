package ledger_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/reckon/reckon/internal/op"
)

func holdOf(id, key string, ttlMillis int64) []op.Op {
	return []op.Op{
		{Code: op.Hold, ID: []byte(id), Amount: 1, Expiry: ttlMillis},
		{Code: op.Reserve, Kind: op.Counter, Flags: op.Joined, Key: []byte(key), Amount: -1},
	}
}

func TestOverdueHoldsHoldUpOnlyWhatTheyCouldChange(t *testing.T) {
	const holds = 1000
	r := newRig(t)
	var ops []op.Op
	for i := range holds {
		ops = append(ops, holdOf(fmt.Sprint(i), "stock", 10)...)
	}
	r.do(append(ops, holdOf("paid", "stock", 20)...)...)
	r.do(add("other", 1))
	r.clock.Add(10)

	// Holds are found by range reads, so none can expire until the release.
	reached, released := make(chan struct{}), make(chan struct{})
	reach, release := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(released) })
	defer release()
	r.beforeHoldsAreRead.Store(new(func() { reach(); <-released }))
	var waiting sync.WaitGroup
	var stock, late []op.Op
	waiting.Go(func() { stock, _ = r.start(add("stock", 0)) })
	<-reached
	r.do(holdOf("unrelated", "other", 10)...)
	if state := r.do(op.Op{Code: op.Confirm, ID: []byte("paid")}).State; state != op.Confirmed {
		t.Errorf("a hold with time left is %s", state)
	}
	waiting.Go(func() { late, _ = r.start(op.Op{Code: op.Confirm, ID: []byte("999")}) })
	release()

	waiting.Wait()
	if stock[0].Err != nil || stock[0].Value != -1 {
		t.Errorf("the stock is %+v, want -1", stock[0].Result)
	}
	if late[0].Err == nil || late[0].Err.Reason != op.HoldExpired {
		t.Errorf("the late confirm gave %+v", late[0].Result)
	}
}
