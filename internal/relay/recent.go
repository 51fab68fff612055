package relay

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/op"
)

const (
	// maxRecentKeys is where recent starts again, and maxRecentFields the largest hash that it keeps.
	maxRecentKeys   = 1 << 14
	maxRecentFields = 8
	// maxRecentWaits is how often a read waits for another's before it makes its own.
	maxRecentWaits = 2
)

// recent is the last result of an Aged read of each strong key. Showing any other
// result for the key drops it, so that it is never older than what has been shown.
//
// Of two reads that overlap, either may have the older result. So a key has one
// under way at a time, and the others wait for it.
type recent struct {
	inUse atomic.Bool
	mu    sync.Mutex
	byKey map[string]*recentRead
}

// A recentRead is made before its read is sent, so that what is shown meanwhile can spoil it.
type recentRead struct {
	code  op.Code
	kind  op.Kind
	flags op.Flags
	field []byte
	asked time.Time

	// landed is closed once there is a result.
	landed chan struct{}
	result op.Result
	// spoiled leaves the result to those who are already waiting for it.
	spoiled bool
}

// A recentUse ties an op, by its place, to a read.
type recentUse struct {
	place int
	read  *recentRead
	// shares says that the op takes the read's result, rather than only waits for its end.
	shares bool
}

func allAged(ops []op.Op) bool {
	for i := range ops {
		if o := &ops[i]; !o.Flags.Has(op.Aged) || o.Code != op.Get && o.Code != op.Count {
			return false
		}
	}
	return true
}

func (e *recentRead) isOf(o *op.Op) bool {
	return e.code == o.Code && e.kind == o.Kind && e.flags == o.Flags&op.WithMember && bytes.Equal(e.field, o.Field)
}

func (e *recentRead) serves(o *op.Op, called time.Time) bool {
	return e.isOf(o) && !e.spoiled && called.Sub(e.asked).Milliseconds() < o.Expiry
}

// read answers Aged ops, and calls run for those that it cannot.
func (c *recent) read(ctx context.Context, ops []op.Op, now func() time.Time, run func(context.Context, []op.Op)) {
	c.inUse.Store(true)
	called, places := now(), make([]int, len(ops))
	for i := range places {
		places[i] = i
	}
	for waits := 0; len(places) > 0; waits++ {
		own, others := c.lookUp(ops, places, called, now(), waits < maxRecentWaits)
		// Its own reads end before it waits, so two callers never wait for each other.
		c.fetch(ctx, ops, own, run)
		places = places[:0]
		for _, use := range others {
			select {
			case <-use.read.landed:
				if use.shares && use.read.result.Err == nil {
					ops[use.place].Result = use.read.result
				} else {
					places = append(places, use.place)
				}
			case <-ctx.Done():
				ops[use.place].Result = op.Result{Err: op.Outage(context.Cause(ctx))}
			}
		}
	}
}

// lookUp answers what it can. It returns the reads to make, with a nil one for
// a result that is not to be kept, and those of others to wait for.
func (c *recent) lookUp(ops []op.Op, places []int, called, now time.Time, mayWait bool) (own, others []recentUse) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil || len(c.byKey) >= maxRecentKeys {
		c.dropAll()
	}
	for _, place := range places {
		o := &ops[place]
		e := c.byKey[string(o.Key)]
		switch underWay := e != nil && !isClosed(e.landed); {
		case underWay && mayWait && e.isOf(o):
			others = append(others, recentUse{place, e, e.serves(o, called)})
		case underWay || e == nil && len(c.byKey) >= maxRecentKeys:
			own = append(own, recentUse{place: place})
		case e != nil && e.serves(o, called):
			o.Result = e.result
		default:
			e = &recentRead{
				code: o.Code, kind: o.Kind, flags: o.Flags & op.WithMember, field: bytes.Clone(o.Field),
				asked: now, landed: make(chan struct{}),
			}
			c.byKey[string(o.Key)], own = e, append(own, recentUse{place: place, read: e})
		}
	}
	return own, others
}

func (c *recent) fetch(ctx context.Context, ops []op.Op, own []recentUse, run func(context.Context, []op.Op)) {
	if len(own) == 0 {
		return
	}
	missed := make([]op.Op, len(own))
	for i, use := range own {
		missed[i] = ops[use.place]
	}
	run(ctx, missed)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, use := range own {
		o, e := &missed[i], use.read
		if ops[use.place].Result = o.Result; e != nil {
			e.result = o.Result
			close(e.landed)
		}
		if e == nil || e.spoiled || o.Err != nil || len(o.Entries()) > maxRecentFields {
			c.drop(o.Key)
		}
	}
}

// forget comes after ops have run, and before their results are shown.
func (c *recent) forget(ops []op.Op) {
	if !c.inUse.Load() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range ops {
		if o := &ops[i]; o.Code == op.Confirm || o.Code == op.Cancel {
			c.dropAll() // their keys are not known here
		} else {
			c.drop(o.Key)
		}
	}
}

// drop leaves a read that is under way in its place, so that no other begins beside it.
func (c *recent) drop(key []byte) {
	if e := c.byKey[string(key)]; e != nil {
		if e.spoiled = true; isClosed(e.landed) {
			delete(c.byKey, string(key))
		}
	}
}

func (c *recent) dropAll() {
	underWay := map[string]*recentRead{}
	for key, e := range c.byKey {
		if !isClosed(e.landed) {
			e.spoiled, underWay[key] = true, e
		}
	}
	c.byKey = underWay
}
