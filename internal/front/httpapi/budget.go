package httpapi

import (
	"sync/atomic"
	"unsafe"

	"github.com/reckon/reckon/internal/op"
)

const (
	// budgetBytes is the memory that all large requests share, for their bodies and their ops. Long replies share as much.
	budgetBytes = 8 * op.MaxRequestBytes

	// A request within both of these does not ask the budget, so that uploads
	// never keep out an ordinary call. The cap on connections bounds the sum.
	smallBodyBytes = 16 << 10
	fewOps         = 256

	opBytes = int(unsafe.Sizeof(op.Op{}))
)

// A budget bounds the memory of the requests being read and served. One that
// does not fit is refused: if it waited, half-read bodies would wait for each other.
type budget struct {
	limit int64
	used  atomic.Int64
}

// A loan is one request's share of the budget.
type loan struct {
	budget *budget
	bytes  int64
}

func (l *loan) borrow(size int) *op.Error {
	if l.borrowUpTo(size, l.budget.limit) {
		return nil
	}
	return op.Errorf(op.Full, "other large requests are using the server's %d bytes for them; try again, or send under %d bytes and %d ops",
		l.budget.limit, smallBodyBytes, fewOps)
}

// borrowUpTo takes size bytes, unless that would bring the budget's use above ceiling.
func (l *loan) borrowUpTo(size int, ceiling int64) bool {
	for {
		used := l.budget.used.Load()
		if used+int64(size) > ceiling {
			return false
		}
		if l.budget.used.CompareAndSwap(used, used+int64(size)) {
			l.bytes += int64(size)
			return true
		}
	}
}

func (l *loan) repay() {
	if l.bytes > 0 {
		l.budget.used.Add(-l.bytes)
		l.bytes = 0
	}
}
