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

func (s slot) hasTagOf(hash uint64) bool { return (uint64(s)^hash)>>refBits == 0 }

// A shard is an open-addressed table with linear probing. There are enough of
// them that resizing one is no pause, which lets each grow in small steps and
// so stay nearly full.
type shard struct {
	// segments are whole blocks, or one slice on the heap while the shard is small.
	segments [][]slot
	size     int
	used     int
}

func (s *shard) at(i int) *slot { return &s.segments[uint(i)/segmentSlots][uint(i)%segmentSlots] }

// home returns where the probe for a hash, or for a slot, starts.
func (s *shard) home(hash uint64) int { return int(hash >> refBits * uint64(s.size) >> tagBits) }

func (s *shard) next(i int) int {
	if i++; i == s.size {
		return 0
	}
	return i
}

// guess returns the first record that may be the one with a hash, or 0.
func (s *shard) guess(hash uint64) ref {
	for i := s.home(hash); ; i = s.next(i) {
		if held := *s.at(i); held == 0 || held.hasTagOf(hash) {
			return held.ref()
		}
	}
}

// locate returns the position of a slot that the shard holds.
func (s *shard) locate(held slot) int {
	i := s.home(uint64(held))
	for *s.at(i) != held {
		i = s.next(i)
	}
	return i
}

func (s *shard) place(added slot) {
	i := s.home(uint64(added))
	for *s.at(i) != 0 {
		i = s.next(i)
	}
	*s.at(i) = added
}

func (s *shard) insert(added slot, memory *blocks) {
	if s.used++; s.used > s.size*7/8 {
		s.resize(grown(s.size), memory)
	}
	s.place(added)
}

// remove empties a position, and moves later slots back so that no probe ends early.
func (s *shard) remove(hole int, memory *blocks) {
	distance := func(from, to int) int {
		if to < from {
			return to + s.size - from
		}
		return to - from
	}
	for i := s.next(hole); *s.at(i) != 0; i = s.next(i) {
		if distance(s.home(uint64(*s.at(i))), i) >= distance(hole, i) {
			*s.at(hole), hole = *s.at(i), i
		}
	}
	*s.at(hole) = 0
	if s.used--; s.used < s.size/4 && s.size > minSlots {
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
	old := *s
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
	for _, segment := range old.segments {
		for _, held := range segment {
			if held != 0 {
				s.place(held)
			}
		}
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
