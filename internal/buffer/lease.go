package buffer

import (
	"math"
	"math/bits"
	"runtime"
	"sync/atomic"
	"unsafe"
)

const (
	// maxDelta, maxPending and maxLeasedValue keep a leased counter so far from
	// the ends of int64 that nothing accepted for it can overflow.
	maxDelta       = 1 << 32
	maxPending     = 1 << 48
	maxLeasedValue = 1 << 62
	maxStripes     = 256

	// revoked in a sum turns adders away. Swapping it in takes the sum in the
	// same step, so every add is either in that sum or refused.
	revoked = math.MinInt64
)

// A lease is the promise that adds to a key will apply, and the sum of those
// that have not been sent yet.
type lease struct {
	sum atomic.Int64
	// stripes share out the adds of a key that goroutines have fought over.
	stripes atomic.Pointer[stripes]
	key     []byte

	// The buffer's lock guards these.
	idleFlushes uint8
	ended       bool

	// keySpace fills the cache line, and holds a short key.
	keySpace [22]byte
}

func newLease(key string) *lease {
	l := &lease{}
	l.key = append(l.keySpace[:0], key...)
	return l
}

type stripes struct {
	salt atomic.Uint64
	sums []paddedSum
}

type paddedSum struct {
	atomic.Int64
	_ [120]byte // CPUs fetch cache lines in pairs
}

// noStripes stands in a revoked lease, so that none are added to it.
var noStripes = new(stripes)

func withinLease(delta int64) bool { return -maxDelta <= delta && delta <= maxDelta }

// add reports whether the lease took the delta.
func (l *lease) add(delta int64) bool {
	for {
		sum, s := &l.sum, l.stripes.Load()
		if s != nil && s != noStripes {
			sum = s.pick()
		}
		old := sum.Load()
		if old < -maxPending || old > maxPending {
			return false
		}
		if sum.CompareAndSwap(old, old+delta) {
			return true
		}
		if s == nil {
			count := min(maxStripes, 4<<bits.Len(uint(runtime.GOMAXPROCS(0)-1)))
			l.stripes.CompareAndSwap(nil, &stripes{sums: make([]paddedSum, count)})
		} else {
			s.salt.Add(0x9e3779b97f4a7c15)
		}
	}
}

// pick chooses by the address of the caller's stack, the cheapest thing that
// tells goroutines apart. Two that collide change the salt until they do not.
func (s *stripes) pick() *atomic.Int64 {
	var onStack byte
	mixed := (uint64(uintptr(unsafe.Pointer(&onStack)))>>10 ^ s.salt.Load()) * 0xd6e8feb86659fd93
	return &s.sums[mixed>>56&uint64(len(s.sums)-1)].Int64
}

// take returns what has been added since it was last called.
func (l *lease) take() int64 { return l.swap(0) }

// revoke is take, after which the lease accepts nothing.
func (l *lease) revoke() int64 {
	l.stripes.CompareAndSwap(nil, noStripes)
	l.ended = true
	return l.swap(revoked)
}

func (l *lease) swap(with int64) (total int64) {
	swap := func(sum *atomic.Int64) {
		if sum.Load() != with {
			total += sum.Swap(with)
		}
	}
	swap(&l.sum)
	if s := l.stripes.Load(); s != nil {
		for i := range s.sums {
			swap(&s.sums[i].Int64)
		}
	}
	return total
}
