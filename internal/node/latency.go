package node

import (
	"math/bits"
	"sync/atomic"
	"time"
)

// Latencies counts calls by how long they took: under 1 µs, then under 2, under 4 and so on. The last has no bound.
type Latencies [25]uint64

type latencyCounts [len(Latencies{})]atomic.Uint64

func (l *latencyCounts) add(took time.Duration) {
	l[min(bits.Len64(uint64(took.Microseconds())), len(l)-1)].Add(1)
}

func (l *latencyCounts) load() (now Latencies) {
	for i := range l {
		now[i] = l[i].Load()
	}
	return now
}
