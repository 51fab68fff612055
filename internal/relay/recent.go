package relay

import (
	"bytes"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/op"
)

const (
	// maxRecentKeys is where recent starts again, and maxRecentFields the largest hash that it keeps.
	maxRecentKeys   = 1 << 14
	maxRecentFields = 8
)

// recent is the last result of an Aged read of each strong key. Any other op on
// the key drops it, so that it is never older than what the node has shown.
type recent struct {
	inUse atomic.Bool
	mu    sync.Mutex
	byKey map[string]*recentRead
}

// A recentRead is made before its read is sent, so that dropping it also drops the reply.
type recentRead struct {
	code  op.Code
	kind  op.Kind
	flags op.Flags
	field []byte

	asked  time.Time // zero until there is a result
	result op.Result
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
	return e != nil && e.code == o.Code && e.kind == o.Kind && e.flags == o.Flags&op.WithMember && bytes.Equal(e.field, o.Field)
}

func (e *recentRead) serves(o *op.Op, now time.Time) bool {
	return e.isOf(o) && !e.asked.IsZero() && now.Sub(e.asked).Milliseconds() < o.Expiry
}

// read answers Aged ops, and calls run for those that it cannot.
func (c *recent) read(ops []op.Op, now time.Time, run func(missed []op.Op)) {
	missed, places, entries := c.lookUp(ops, now)
	if len(missed) == 0 {
		return
	}
	run(missed)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, e := range entries {
		o := &missed[i]
		switch {
		case o.Err != nil:
		case c.byKey[string(o.Key)] != e || len(o.Entries()) > maxRecentFields:
			if present := c.byKey[string(o.Key)]; present != nil {
				present.asked = time.Time{} // it may be older than what is about to be shown
			}
		case e.serves(o, now): // a read that overlapped this one came back first
			o.Result = e.result
		default:
			e.asked, e.result = now, o.Result
		}
		ops[places[i]].Result = o.Result
	}
}

func (c *recent) lookUp(ops []op.Op, now time.Time) (missed []op.Op, places []int, entries []*recentRead) {
	c.inUse.Store(true)
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range ops {
		o := &ops[i]
		e := c.byKey[string(o.Key)]
		if e.serves(o, now) {
			o.Result = e.result
			continue
		}
		if !e.isOf(o) {
			if c.byKey == nil || len(c.byKey) >= maxRecentKeys {
				c.byKey = map[string]*recentRead{}
			}
			e = &recentRead{code: o.Code, kind: o.Kind, flags: o.Flags & op.WithMember, field: bytes.Clone(o.Field)}
			c.byKey[string(o.Key)] = e
		}
		missed, places, entries = append(missed, *o), append(places, i), append(entries, e)
	}
	return missed, places, entries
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
			c.byKey = nil // their keys are not known here
		} else {
			delete(c.byKey, string(o.Key))
		}
	}
}
