package relay

import (
	"bytes"
	"hash/maphash"
)

// A key is all that a partition has of one key, so that an op looks it up
// once, however many steps it takes. It lasts while anything below is in use.
type key struct {
	name []byte
	hash uint64

	view *view
	// own are its ops in batches that are not known to be applied, in order.
	own []ownOp
	// tasks counts the ops that hold on to it.
	tasks int
	// blockedIn is the last pass of advance in which one of its ops had to wait.
	blockedIn uint64

	// These spare most keys two allocations, and their users two cache misses.
	nameSpace [24]byte
	ownSpace  [1]ownOp
}

// keyBytes is about what a key and its slot take, beyond a name.
const keyBytes = 144

// keys is a hash table. Among millions of keys each lookup misses the CPU's
// cache, and a Go map gives no way to overlap those misses. It is in shards
// so that growing never keeps ops waiting for long.
type keys struct {
	seed   maphash.Seed
	shards [64]shard
	// touched keeps the compiler from dropping the loads of a prefetch.
	touched uint64
}

// A shard is open-addressed, and at most three quarters full.
type shard struct {
	slots []slot
	count int
}

type slot struct {
	hash uint64
	key  *key
}

func newKeys() *keys {
	t := &keys{seed: maphash.MakeSeed()}
	for i := range t.shards {
		t.shards[i].slots = make([]slot, 4)
	}
	return t
}

func (t *keys) hash(name []byte) uint64 { return maphash.Bytes(t.seed, name) }

func (t *keys) shard(hash uint64) *shard { return &t.shards[hash>>32%uint64(len(t.shards))] }

func (s *shard) wrap(place uint64) uint64 { return place & uint64(len(s.slots)-1) }

func (s *shard) at(place uint64) *slot { return &s.slots[s.wrap(place)] }

// groupTasks is how many keys are prefetched together.
const groupTasks = 64

// holdAll gives each task its key.
func (t *keys) holdAll(tasks []task) {
	var space [groupTasks]uint64
	for len(tasks) > 0 {
		hashes := space[:min(len(tasks), len(space))]
		for i := range hashes {
			hashes[i] = t.hash(tasks[i].Key)
		}
		if len(hashes) > 1 {
			t.prefetch(hashes)
		}
		for i, hash := range hashes {
			tasks[i].key = t.holdHashed(hash, tasks[i].Key)
		}
		tasks = tasks[len(hashes):]
	}
}

// prefetch pulls slots into the CPU's cache, then the keys that those most likely lead to, and then their views.
func (t *keys) prefetch(hashes []uint64) {
	var touched uint64
	for _, hash := range hashes {
		s := t.shard(hash)
		touched += s.at(hash).hash
	}
	views := make([]*view, 0, groupTasks)
	for _, hash := range hashes {
		s, place := t.shard(hash), hash
		for s.at(place).key != nil && s.at(place).hash != hash {
			place++
		}
		if k := s.at(place).key; k != nil {
			views, touched = append(views, k.view), touched+uint64(k.ownSpace[0].turn)
		}
	}
	for _, v := range views {
		if v != nil {
			touched += uint64(v.Prefetch() + v.bytes)
		}
	}
	t.touched = touched
}

// hold returns a key, which is new if need be. The caller must release it.
func (t *keys) hold(name []byte) *key { return t.holdHashed(t.hash(name), name) }

func (t *keys) holdHashed(hash uint64, name []byte) *key {
	s := t.shard(hash)
	if 4*(s.count+1) > 3*len(s.slots) {
		s.grow()
	}
	found := s.find(hash, name)
	if found.key == nil {
		k := &key{hash: hash}
		k.name, k.own = append(k.nameSpace[:0], name...), k.ownSpace[:0]
		*found, s.count = slot{hash, k}, s.count+1
	}
	found.key.tasks++
	return found.key
}

// find returns a key's slot, or the free one where it would be.
func (s *shard) find(hash uint64, name []byte) *slot {
	for place := hash; ; place++ {
		if found := s.at(place); found.key == nil || found.hash == hash && bytes.Equal(found.key.name, name) {
			return found
		}
	}
}

func (s *shard) grow() {
	old := s.slots
	s.slots = make([]slot, 2*len(old))
	for _, moved := range old {
		if moved.key != nil {
			place := moved.hash
			for s.at(place).key != nil {
				place++
			}
			*s.at(place) = moved
		}
	}
}

func (t *keys) release(k *key) {
	k.tasks--
	t.dropIfUnused(k)
}

func (t *keys) dropIfUnused(k *key) {
	if k.tasks > 0 || k.view != nil || len(k.own) > 0 {
		return
	}
	s := t.shard(k.hash)
	gap := k.hash
	for s.at(gap).key != k {
		gap++
	}
	// A search stops at a gap, so each later key that could have been there moves into it.
	for place := gap + 1; s.at(place).key != nil; place++ {
		if later := *s.at(place); s.wrap(place-later.hash) >= place-gap {
			*s.at(gap), gap = later, place
		}
	}
	*s.at(gap) = slot{}
	s.count--
}
