package node

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// MinMemory is the least that a node may be given.
const MinMemory = 64 << 20

// Memory returns the bytes that a node plans with: those asked for, or with 0
// three quarters of what the container or the machine has.
func Memory(asked int64) (int64, error) {
	if asked == 0 {
		available, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
		if err != nil {
			return 0, fmt.Errorf("cannot tell how much memory there is; set the most that reckon may use: %w", err)
		}
		return max(int64(available/4*3), MinMemory), nil
	}
	if asked < MinMemory {
		return 0, fmt.Errorf("the memory limit is %d bytes, and must be at least %d MiB", asked, MinMemory>>20)
	}
	return asked, nil
}
