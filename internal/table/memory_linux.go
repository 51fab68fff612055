package table

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func mapRegion(size int) []byte {
	region, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Errorf("table: out of memory: %w", err))
	}
	// With small pages, a lookup among millions of cells misses the TLB as
	// well as the cache. The kernel is free to decline.
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE)
	return region
}

func unmapRegion(region []byte) { _ = unix.Munmap(region) }

func releaseMemory(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTNEED) }

// OutsideHeap returns how much of a table of the given size the garbage collector does not see.
func OutsideHeap(bytes int64) int64 { return bytes }
