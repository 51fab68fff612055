package table

import "unsafe"

// A slot is a record's ref under part of its name's hash, or 0 when empty.
// That part alone decides where the slot goes, so a shard is resized without
// touching a record.
type slot uint64

const (
	refBits   = 38
	tagBits   = 64 - refBits
	shardBits = 8

	segmentSlots = blockBytes / 8
	minSlots     = 16
)

func newSlot(hash uint64, r ref) slot { return slot(hash>>refBits<<refBits) | slot(r) }

func (s slot) ref() ref { return ref(s & (1<<refBits - 1)) }

func (s *slot) byte() *byte { return (*byte)(unsafe.Pointer(s)) }

func (s slot) hasTagOf(hash uint64) bool { return (uint64(s)^hash)>>refBits == 0 && s != 0 }

// precedes reports whether a slot is filled, and comes before those of a hash.
func (s slot) precedes(hash uint64) bool { return uint64(s)-1 < hash>>refBits<<refBits }

// A shard is an open-addressed table with linear probing. There are enough of
// them that resizing one is no pause, which lets each grow in small steps and
// so stay nearly full. Its slots are in the order of their tags, so that even
// then the search for a cell that it lacks is short. The last is always empty.
type shard struct {
	// segments are whole blocks, or one slice on the heap while the shard is small.
	segments [][]slot
	size     int
	// homes is how many positions a probe may start at. The rest take the overflow.
	homes int
	used  int
}

func (s *shard) at(i int) *slot { return &s.segments[uint(i)/segmentSlots][uint(i)%segmentSlots] }

// home returns where the probe for a hash, or for a slot, starts.
func (s *shard) home(hash uint64) int { return int(hash >> refBits * uint64(s.homes) >> tagBits) }

// seek returns where the slots with a hash's tag start, or would.
func (s *shard) seek(hash uint64) int {
	i := s.home(hash)
	for s.at(i).precedes(hash) {
		i++
	}
	return i
}

// locate returns the position of a slot that the shard holds.
func (s *shard) locate(held slot) int {
	i := s.home(uint64(held))
	for *s.at(i) != held {
		i++
	}
	return i
}

func (s *shard) insert(added slot, memory *blocks) {
	i := s.seek(uint64(added))
	for ; added != 0; i++ {
		place := s.at(i)
		*place, added = added, *place
	}
	if s.used++; i == s.size || s.used > s.homes*7/8 {
		s.resize(grown(s.size), memory)
	}
}

// remove empties a position, and moves later slots back so that no probe ends early.
func (s *shard) remove(hole int, memory *blocks) {
	for ; *s.at(hole + 1) != 0 && s.home(uint64(*s.at(hole + 1))) <= hole; hole++ {
		*s.at(hole) = *s.at(hole + 1)
	}
	*s.at(hole) = 0
	if s.used--; s.used < s.homes/4 && s.size > minSlots {
		s.resize(s.size/2, memory)
	}
}

func grown(size int) int {
	if size < segmentSlots {
		return size * 2
	}
	return size + max(segmentSlots, size/4)
}

func (s *shard) resize(size int, memory *blocks) {
	resized := newShard(size, memory)
	for !resized.copyFrom(s) {
		resized.free(memory)
		resized = newShard(grown(resized.size), memory)
	}
	s.free(memory)
	*s = resized
}

func newShard(size int, memory *blocks) (s shard) {
	if size < segmentSlots {
		s.segments, s.size = [][]slot{make([]slot, size)}, size
	} else {
		s.segments = make([][]slot, size/segmentSlots)
		s.size = len(s.segments) * segmentSlots
		for i := range s.segments {
			s.segments[i] = (*[segmentSlots]slot)(unsafe.Pointer(memory.take()))[:]
			clear(s.segments[i])
		}
	}
	s.homes = s.size - max(s.size/128, min(s.size/4, 64))
	return s
}

// copyFrom fills an empty shard, and reports whether the slots fit.
func (s *shard) copyFrom(old *shard) bool {
	next := 0
	for _, segment := range old.segments {
		for _, held := range segment {
			if held == 0 {
				continue
			}
			if next = max(next, s.home(uint64(held))) + 1; next == s.size {
				return false
			}
			*s.at(next - 1) = held
		}
	}
	s.used = old.used
	return true
}

func (s *shard) free(memory *blocks) {
	for _, segment := range s.segments {
		if len(segment) == segmentSlots {
			memory.free((*block)(unsafe.Pointer(&segment[0])))
		}
	}
}

// heapBytes returns the part of the shard's memory that is not in blocks.
func (s *shard) heapBytes() int {
	if s.size < segmentSlots {
		return s.size * 8
	}
	return 0
}
