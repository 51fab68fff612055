package load

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// precisionBits makes a bucket less than 1% wide.
const precisionBits = 7

// A histogram counts durations by their magnitude and their leading bits.
type histogram struct {
	buckets [64 << precisionBits]atomic.Int64
}

func (h *histogram) record(d time.Duration) {
	dropped := max(bits.Len64(uint64(d))-precisionBits-1, 0)
	h.buckets[dropped<<precisionBits+int(d>>dropped)].Add(1)
}

// quantile returns the upper end of the bucket that holds quantile q.
func (h *histogram) quantile(q float64) time.Duration {
	var total int64
	for i := range h.buckets {
		total += h.buckets[i].Load()
	}
	remaining := int64(math.Ceil(q * float64(total)))
	for i := range h.buckets {
		if remaining -= h.buckets[i].Load(); remaining <= 0 {
			dropped := max(i>>precisionBits-1, 0)
			return time.Duration(i-dropped<<precisionBits+1)<<dropped - 1
		}
	}
	return 0
}
