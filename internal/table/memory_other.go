//go:build !linux

package table

func mapRegion(size int) []byte { return make([]byte, size) }

func unmapRegion([]byte) {}

func releaseMemory([]byte) {}

// OutsideHeap returns how much of a table of the given size the garbage collector does not see.
func OutsideHeap(int64) int64 { return 0 }
