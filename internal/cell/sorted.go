package cell

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"runtime"
	"slices"
	"sort"
)

// Sorted is a list in name order, with each name once.
type Sorted struct {
	list    List
	offsets []int
}

// Len returns the number of cells.
func (s Sorted) Len() int { return len(s.offsets) }

// Bytes returns the memory that s keeps alive.
func (s Sorted) Bytes() int { return cap(s.list) + 8*cap(s.offsets) }

// At returns the cell at an index.
func (s Sorted) At(index int) Cell {
	c, _ := s.list.at(s.offsets[index])
	return c
}

// All yields the cells in order.
func (s Sorted) All() iter.Seq[Cell] { return s.Between(0, s.Len()) }

// Between yields the cells from one index up to but not including another.
func (s Sorted) Between(first, end int) iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		// The cells lie all over the list. Read in a loop of their own, many are fetched at once.
		var lengths [32]byte
		for offsets := range slices.Chunk(s.offsets[first:end], len(lengths)) {
			for i, offset := range offsets {
				lengths[i] = s.list[offset] | s.list[min(offset+24, len(s.list)-1)]
			}
			runtime.KeepAlive(lengths)
			for _, offset := range offsets {
				if c, _ := s.list.at(offset); !yield(c) {
					return
				}
			}
		}
	}
}

// Search returns the index of the first cell whose name is not before name.
func (s Sorted) Search(name []byte) int {
	return sort.Search(s.Len(), func(i int) bool { return bytes.Compare(s.At(i).Name, name) >= 0 })
}

// Sort orders a list, which must not change afterwards. Of cells with the same
// name it keeps the last.
func Sort(list List) Sorted {
	count := list.Len()
	keys := make([]sortKey, 0, count)
	for offset := 0; offset < len(list); _, offset = list.at(offset) {
		keys = append(keys, sortKey{offset: offset})
	}
	s := sorter{list: list, spare: make([]sortKey, count), offsets: make([]int, 0, count)}
	s.sort(keys, 0)
	return Sorted{list, s.offsets}
}

// A sortKey holds seven bytes of a name and, below them, how many more there
// are. Comparing whole names would take a cache miss each time.
type sortKey struct {
	word   uint64
	offset int
}

const (
	wordBytes = 7
	// radixFrom is the number of keys from which counting beats comparing.
	radixFrom = 128
)

type sorter struct {
	list    List
	spare   []sortKey
	offsets []int
}

// sort emits keys, whose names agree on their first depth bytes, in order.
func (s *sorter) sort(keys []sortKey, depth int) {
	for i := range keys {
		name, _ := s.list.text(keys[i].offset)
		var word [8]byte
		copy(word[:wordBytes], name[depth:])
		word[wordBytes] = byte(min(len(name)-depth, wordBytes+1))
		keys[i].word = binary.BigEndian.Uint64(word[:])
	}
	s.sortByWord(keys)
	for len(keys) > 0 {
		equal := 1
		for equal < len(keys) && keys[equal].word == keys[0].word {
			equal++
		}
		if equal > 1 && byte(keys[0].word) > wordBytes {
			s.sort(keys[:equal], depth+wordBytes)
		} else {
			s.offsets = append(s.offsets, keys[equal-1].offset)
		}
		keys = keys[equal:]
	}
}

// sortByWord is stable.
func (s *sorter) sortByWord(keys []sortKey) {
	if len(keys) < radixFrom {
		slices.SortStableFunc(keys, func(a, b sortKey) int { return cmp.Compare(a.word, b.word) })
		return
	}
	var differing uint64
	for _, key := range keys {
		differing |= key.word ^ keys[0].word
	}
	from, to := keys, s.spare[:len(keys)]
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, key := range from {
			next[byte(key.word>>shift)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, key := range from {
			digit := byte(key.word >> shift)
			to[next[digit]] = key
			next[digit]++
		}
		from, to = to, from
	}
	copy(keys, from)
}
