package ledger

import (
	"runtime"
	"time"
)

const (
	// minCrowd is the fewest callers that are worth waiting for.
	minCrowd = 8
	// maxGather is how long an fsync waits for them.
	maxGather = 500 * time.Microsecond
	// maxRest is the most fsyncs that go by without waiting, once they have not come.
	maxRest = 1024
)

// A pacer picks the moment for the next fsync. Busy callers send their next
// group as soon as they have their reply. Syncing for the first one back would
// make all the others wait for a second fsync, so it waits for most of them.
// Callers that do not behave so are soon not waited for.
type pacer struct {
	// crowd is how many callers were waiting, on either record, when the last fsync ended.
	crowd int
	// rest is how many fsyncs are not to wait, and next what it becomes at the next miss.
	rest, next int
	timer      *time.Timer
}

// gather returns when the open record is ready to be sealed.
func (l *Ledger) gather(p *pacer) {
	l.mu.Lock()
	b, quorum := l.open, p.crowd*7/8
	wait := p.rest == 0 && p.crowd >= minCrowd && 0 < b.waiters && b.waiters < quorum
	if wait {
		b.quorum, b.gathered = quorum, make(chan struct{})
	}
	l.mu.Unlock()
	if !wait {
		// The caller that asked for this fsync has put it ahead of all the others that are ready to run.
		runtime.Gosched()
		p.rest = max(p.rest-1, 0)
		return
	}

	p.timer.Reset(maxGather)
	select {
	case <-b.gathered:
		p.next /= 2
	case <-p.timer.C:
		p.rest, p.next = p.next, min(max(2*p.next, 1), maxRest)
	}
	p.timer.Stop()
}

// release lets a record's callers go, now that it is on disk.
func (l *Ledger) release(b *batch, p *pacer) {
	l.mu.Lock()
	p.crowd = b.waiters + l.open.waiters
	l.durable.Store(uint64(b.position))
	l.syncing = nil
	l.mu.Unlock()
	close(b.done)
}
