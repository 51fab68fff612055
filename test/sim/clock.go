package sim

import (
	"sync/atomic"
	"time"
)

// Start is when every simulation begins: the eve of a change of the clocks in the zone of Rules.
var Start = time.Date(2027, 3, 13, 20, 0, 0, 0, time.UTC)

// A Clock moves only when it is told to. Its zero value shows Start.
type Clock struct{ elapsed atomic.Int64 }

// Now returns the time.
func (c *Clock) Now() time.Time { return Start.Add(time.Duration(c.elapsed.Load())) }

// Step moves the clock forward, or back.
func (c *Clock) Step(by time.Duration) { c.elapsed.Add(int64(by)) }
