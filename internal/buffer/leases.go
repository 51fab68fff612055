package buffer

import (
	"hash/maphash"
	"sync/atomic"
)

// leases is a hash table that only the holder of the buffer's lock changes.
// Others read it with no lock, and may miss a lease that is being moved: that
// costs them only the slow way. In return a lookup touches one slot and one
// lease, half the cache lines of a general concurrent map.
type leases struct {
	seed  maphash.Seed
	slots atomic.Pointer[slots]
	count int
}

// slots are open-addressed, and at most three quarters full.
type slots []slot

type slot struct {
	hash  atomic.Uint64
	lease atomic.Pointer[lease]
}

func (s slots) wrap(place uint64) uint64 { return place & uint64(len(s)-1) }

func (s slots) at(place uint64) *slot { return &s[s.wrap(place)] }

func (s *slot) set(hash uint64, l *lease) {
	s.hash.Store(hash)
	s.lease.Store(l)
}

func newLeases() *leases {
	t := &leases{seed: maphash.MakeSeed()}
	t.slots.Store(new(make(slots, 64)))
	return t
}

// find returns a key's lease, or nil.
func (t *leases) find(key string) *lease {
	s, hash := *t.slots.Load(), maphash.String(t.seed, key)
	for place := hash; ; place++ {
		found := s.at(place)
		if l := found.lease.Load(); l == nil || found.hash.Load() == hash && string(l.key) == key {
			return l
		}
	}
}

// add takes a lease whose key has none.
func (t *leases) add(l *lease) {
	s := *t.slots.Load()
	if t.count++; 4*t.count > 3*len(s) {
		grown := make(slots, 2*len(s))
		for i := range s {
			if moved := s[i].lease.Load(); moved != nil {
				grown.insert(s[i].hash.Load(), moved)
			}
		}
		s = grown
		t.slots.Store(&grown)
	}
	s.insert(maphash.Bytes(t.seed, l.key), l)
}

func (s slots) insert(hash uint64, l *lease) {
	place := hash
	for s.at(place).lease.Load() != nil {
		place++
	}
	s.at(place).set(hash, l)
}

// remove takes out a lease that is in the table.
func (t *leases) remove(l *lease) {
	s, gap := *t.slots.Load(), maphash.Bytes(t.seed, l.key)
	for s.at(gap).lease.Load() != l {
		gap++
	}
	// A search stops at a gap, so each later lease that could have been there moves into it.
	for place := gap + 1; s.at(place).lease.Load() != nil; place++ {
		if hash := s.at(place).hash.Load(); s.wrap(place-hash) >= place-gap {
			s.at(gap).set(hash, s.at(place).lease.Load())
			gap = place
		}
	}
	s.at(gap).set(0, nil)
	t.count--
}
