package table

const (
	blockBits  = 16
	blockBytes = 1 << blockBits
	// regionBytes is how much address space is taken from the system at a time.
	regionBytes = 32 << 20
	// spareBlocks is how many freed blocks stay resident for reuse.
	spareBlocks = 64
)

type block = [blockBytes]byte

// blocks hands out memory in one size, to the index and the pages alike, so
// that what one frees the other can use. It lies outside the Go heap: there it
// would let as much garbage again pile up before each collection.
type blocks struct {
	regions  [][]byte
	unused   []byte   // the untouched end of the last region
	spare    []*block // freed, and resident
	released []*block // freed, and given back to the system
	inUse    int
}

// take returns a block, which may hold anything.
func (b *blocks) take() *block {
	b.inUse++
	switch {
	case len(b.spare) > 0:
		return pop(&b.spare)
	case len(b.released) > 0:
		return pop(&b.released)
	case len(b.unused) == 0:
		b.unused = mapRegion(regionBytes)
		b.regions = append(b.regions, b.unused)
	}
	taken := (*block)(b.unused)
	b.unused = b.unused[blockBytes:]
	return taken
}

func (b *blocks) free(freed *block) {
	b.inUse--
	if len(b.spare) < spareBlocks {
		b.spare = append(b.spare, freed)
		return
	}
	releaseMemory(freed[:])
	b.released = append(b.released, freed)
}

func (b *blocks) close() {
	for _, region := range b.regions {
		unmapRegion(region)
	}
	*b = blocks{}
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
