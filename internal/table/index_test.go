package table

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Hashes that crowd at the top run off a shard's end, when it grows and when it shrinks.
func TestAShardFindsCrowdedSlots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var memory blocks
	defer memory.close()
	s := newShard(minSlots, &memory)
	var held []slot
	for step := range 1200 {
		if step < 600 {
			held = append(held, newSlot(^uint64(0)-random.Uint64()>>random.IntN(40), newRef(1, step)))
			s.insert(held[len(held)-1], &memory)
		} else {
			gone := random.IntN(len(held))
			s.remove(s.locate(held[gone]), &memory)
			held = slices.Delete(held, gone, gone+1)
		}
		for _, wanted := range held {
			i := s.seek(uint64(wanted))
			for *s.at(i) != wanted && s.at(i).hasTagOf(uint64(wanted)) {
				i++
			}
			if *s.at(i) != wanted {
				t.Fatalf("step %d: slot %x is not found", step, wanted)
			}
		}
		if s.used != len(held) || *s.at(s.size - 1) != 0 {
			t.Fatalf("step %d: %d of %d slots are counted, and the last position holds %x", step, s.used, len(held), *s.at(s.size - 1))
		}
	}
}
