package resp

import (
	"sync/atomic"

	"github.com/reckon/reckon/internal/op"
)

// smallRequestBytes is what a connection may hold of a command or a transaction whatever the others hold.
const smallRequestBytes = 32 << 10

var errCrowded = op.Errorf(op.Full, "unfinished requests are using all the memory for them; send this one again later, or in smaller parts")

// A budget bounds a use of memory by all of a server's connections together.
type budget struct {
	limitBytes int64
	usedBytes  atomic.Int64
}

// budgetBytes is the limit of each budget, given what a node has for its cells.
// Even the least has room for the largest request.
func budgetBytes(cellBytes int64) int64 { return min(max(cellBytes/8, 128<<20), 1<<30) }

func (b *budget) spent() bool { return b.usedBytes.Load() >= b.limitBytes }

// ample reports whether there is room for buffers that only save time. They get half, so that they crowd out no request.
func (b *budget) ample() bool { return b.usedBytes.Load() < b.limitBytes/2 }
