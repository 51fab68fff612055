package load

import (
	"iter"
	"math/bits"
	"sync"
)

// A Census counts how often runs have named each of a sample of keys, so that
// the server's totals can be checked without reading millions of them. The
// sample includes key 0, the hottest.
type Census struct {
	shift int // the sample is the multiples of 1<<shift

	mu      sync.Mutex
	tallies []Tally
}

// A Tally bounds the number of ops on one key that the server has applied. The
// two differ only after a refusal or a broken connection.
type Tally struct {
	Acknowledged, Sent int64
}

// NewCensus samples at least one key in every oneIn, which must be positive.
func NewCensus(keys, oneIn int) *Census {
	shift := bits.Len(uint(oneIn)) - 1
	return &Census{shift: shift, tallies: make([]Tally, (keys-1)>>shift+1)}
}

// All yields the sampled keys' numbers and tallies. No run may be under way.
func (c *Census) All() iter.Seq2[uint64, Tally] {
	return func(yield func(uint64, Tally) bool) {
		for i, tally := range c.tallies {
			if !yield(uint64(i)<<c.shift, tally) {
				return
			}
		}
	}
}

func (c *Census) includes(key uint64) bool {
	return c != nil && key&(1<<c.shift-1) == 0 && key>>c.shift < uint64(len(c.tallies))
}

func (c *Census) noteSent(keys []uint32)         { c.add(keys, Tally{Sent: 1}) }
func (c *Census) noteAcknowledged(keys []uint32) { c.add(keys, Tally{Acknowledged: 1}) }

func (c *Census) add(keys []uint32, each Tally) {
	if len(keys) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		tally := &c.tallies[key>>c.shift]
		tally.Sent += each.Sent
		tally.Acknowledged += each.Acknowledged
	}
}
