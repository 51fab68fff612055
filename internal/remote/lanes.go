package remote

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/upkeep"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// laneCount is how many runs may be under way. Calls that find all busy share the next.
	laneCount = 4
	// A run takes on further calls up to these sizes.
	sharedOps, sharedBytes = 4096, 1 << 20
	// maxRunBytes leaves room for the head of the call.
	maxRunBytes = op.MaxRequestBytes - 256
	// maxWaitingOps bounds the ops that wait for a lane, beyond the first call's.
	maxWaitingOps = 4 * op.MaxRequestOps
	// opOverhead is the most that an op takes in a run beyond its texts, when that matters.
	opOverhead = 32
)

// lanes runs ops at the server. Each lane is a writer with one run under way,
// which it can repeat until it has the reply, and which its next one supersedes.
type lanes struct {
	link     *link
	patience time.Duration
	wanted   upkeep.Signal

	// mu guards the rest, the calls, and their ops.
	mu         sync.Mutex
	waiting    []*call
	waitingOps int
	refusal    *op.Error
	// troubledSince is when the servers began to say that ops were unavailable, if the last run had any.
	troubledSince time.Time
}

// A call is one caller's ops.
type call struct {
	// ops is nil once the caller has gone, or has its results.
	ops          []op.Op
	count, bytes int
	queued       time.Time
	sent         bool
	done         chan struct{}
}

func (c *call) finish() {
	c.ops = nil
	close(c.done)
}

// fail ends a call for which there is no reply.
func (c *call) fail(refusal *op.Error, mayHaveRun bool) {
	if c.ops == nil {
		return
	}
	unknown := *refusal
	unknown.OutcomeUnknown = mayHaveRun
	for i := range c.ops {
		if c.ops[i].Result = (op.Result{Err: refusal}); c.ops[i].Code.IsWrite() {
			c.ops[i].Err = &unknown
		}
	}
	c.finish()
}

func startLanes(crew *upkeep.Crew, link *link, patience time.Duration) *lanes {
	l := &lanes{link: link, patience: patience, wanted: upkeep.NewSignal()}
	for range laneCount {
		crew.Go(l.drive)
	}
	return l
}

// Do runs ops in order, and overwrites their results.
func (l *lanes) Do(ctx context.Context, ops []op.Op) {
	c := &call{ops: ops, count: len(ops), queued: time.Now(), done: make(chan struct{})}
	for i := range ops {
		c.bytes += len(ops[i].Key) + len(ops[i].Field) + len(ops[i].ID) + len(ops[i].Visitor) + opOverhead
	}
	if refusal := l.enqueue(c); refusal != nil {
		op.Refuse(ops, refusal)
		return
	}
	if ctx.Done() == nil {
		<-c.done // which is cheaper than a select
		return
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		c.fail(op.Outage(context.Cause(ctx)), c.sent)
	}
}

func (l *lanes) enqueue(c *call) *op.Error {
	if c.count > wire.MaxCallOps {
		return op.CheckCount("ops", c.count)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.refusal != nil:
		return l.refusal
	case l.waitingOps > maxWaitingOps:
		return op.Errorf(op.Full, "over %d ops are already waiting for the server", maxWaitingOps)
	}
	// A lane takes all that wait, or else wakes another.
	if l.waiting, l.waitingOps = append(l.waiting, c), l.waitingOps+c.count; len(l.waiting) == 1 {
		l.wanted.Raise()
	}
	return nil
}

// refuse ends the calls that have not been sent, and all later ones.
func (l *lanes) refuse(refusal *op.Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusal = refusal
	l.turnAway(refusal, time.Now())
}

// turnAway ends the waiting calls that came before a time.
func (l *lanes) turnAway(refusal *op.Error, before time.Time) {
	l.waiting = slices.DeleteFunc(l.waiting, func(c *call) bool {
		if c.queued.After(before) {
			return false
		}
		c.fail(refusal, false)
		l.waitingOps -= c.count
		return true
	})
}

func (l *lanes) drive(ctx context.Context) {
	id := wire.BatchID{Writer: wire.NewWriterID()}
	var calls []*call
	var body []byte
	for {
		if id.Sequence++; cap(body) > 2*sharedBytes {
			body = nil
		}
		if calls, body = l.take(calls[:0], wire.AppendRun(body[:0], id)); len(calls) > 0 {
			l.run(ctx, calls, body)
			clear(calls)
			continue
		}
		select {
		case <-l.wanted:
		case <-ctx.Done():
			return
		}
	}
}

// take moves the first waiting calls into a run.
func (l *lanes) take(calls []*call, body []byte) ([]*call, []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken, count := 0, 0
	for _, c := range l.waiting {
		if len(calls) > 0 && (count+c.count > sharedOps || len(body)+c.bytes > sharedBytes) {
			l.wanted.Raise()
			break
		}
		if taken, l.waitingOps = taken+1, l.waitingOps-c.count; c.ops == nil {
			continue
		}
		first := c.ops[0]
		first.Flags &^= op.Joined // or it would join another caller's unit
		body = wire.AppendOp(body, &first)
		for i := range c.ops[1:] {
			body = wire.AppendOp(body, &c.ops[1+i])
		}
		c.sent, calls, count = true, append(calls, c), count+c.count
	}
	l.waiting = slices.Delete(l.waiting, 0, taken)
	return calls, body
}

// run makes a run until its calls have results that will stand, or patience ends.
func (l *lanes) run(ctx context.Context, calls []*call, body []byte) {
	count := 0
	for _, c := range calls {
		count += c.count
	}
	for pause, mayHaveRun := firstPause, false; ; pause = min(2*pause, lastPause) {
		results, unanswered, refusal := l.try(ctx, body, count)
		if mayHaveRun = mayHaveRun || unanswered; refusal != nil {
			l.fail(calls, refusal, mayHaveRun)
			return
		}
		if again := l.deliver(calls, results, mayHaveRun); !again {
			return
		}
		mayHaveRun = mayHaveRun || slices.ContainsFunc(results, func(r op.Result) bool { return r.Err != nil && r.Err.OutcomeUnknown })
		l.link.moveOn()
		upkeep.Sleep(ctx, pause)
	}
}

// try also reports whether the run may have been applied without a reply.
func (l *lanes) try(ctx context.Context, body []byte, count int) (results []op.Result, unanswered bool, refusal *op.Error) {
	if len(body) > maxRunBytes {
		return nil, false, op.Errorf(op.TooLarge, "the request is %d bytes long, and the limit is %d", len(body), maxRunBytes)
	}
	reply, unanswered, f := l.link.call(ctx, l.patience, wire.RunPath, 0, body)
	if f != nil {
		return nil, unanswered, f.refusal()
	}
	results, zone := make([]op.Result, count), l.link.known.Load().rules.Calendar.Zone()
	for i := range results {
		var err error
		if results[i], reply, err = wire.NextResult(reply, zone); err != nil {
			return nil, true, op.Outage(err)
		}
	}
	return results, unanswered, nil
}

func (l *lanes) fail(calls []*call, refusal *op.Error, mayHaveRun bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range calls {
		c.fail(refusal, mayHaveRun)
	}
	if refusal.Reason == op.Unavailable {
		l.turnAway(refusal, time.Now().Add(-l.patience))
	}
}

// deliver ends the calls that need no other try, and reports whether any do.
func (l *lanes) deliver(calls []*call, results []op.Result, mayHaveRun bool) (again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	troubled := false
	for _, c := range calls {
		own := results[:c.count]
		if results = results[c.count:]; c.ops == nil {
			continue
		}
		if c.isWorthRepeating(own) {
			if troubled = true; l.troubledSince.IsZero() {
				l.troubledSince = time.Now()
			}
			if time.Since(l.troubledSince) < l.patience {
				again = true
				continue
			}
		}
		for i := range c.ops {
			o := &c.ops[i]
			if o.Result = own[i]; mayHaveRun && o.Code.IsWrite() && (isFor(o.Err, op.Unavailable) || isFor(o.Err, op.Full)) {
				o.Err.OutcomeUnknown = true
			}
		}
		linkCauses(c.ops)
		c.finish()
	}
	if !troubled {
		l.troubledSince = time.Time{}
	}
	return again
}

// linkCauses makes an aborted op's Cause the very error of the op to blame, as it was at the server. Fronts find that op by it.
func linkCauses(ops []op.Op) {
	for len(ops) > 0 {
		unit := op.Unit(ops)
		ops = ops[len(unit):]
		culprit := slices.IndexFunc(unit, func(o op.Op) bool { return o.Err != nil && o.Err.Cause == nil })
		for i := 0; culprit >= 0 && i < len(unit); i++ {
			if err := unit[i].Err; err != nil && err.Cause != nil && err.Cause.Detail == unit[culprit].Err.Detail {
				err.Cause = unit[culprit].Err
			}
		}
	}
}

// isWorthRepeating leaves out surveys, which one partition can fail for long, while the lane is needed.
func (c *call) isWorthRepeating(results []op.Result) bool {
	for i := range results {
		if isFor(results[i].Err, op.Unavailable) && !relay.IsSurvey(c.ops[i].Code) {
			return true
		}
	}
	return false
}

func isFor(refusal *op.Error, reason op.Reason) bool {
	return refusal != nil && errors.Is(refusal, reason)
}
