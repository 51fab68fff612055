// Package sim is what the fault tests share: a disk in memory that can lose
// power or fail, a node on it, random ops, and a model of the counts in plain maps.
package sim

import (
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// DiskBytes is the size that every Disk reports.
const DiskBytes = 1 << 40

// A Disk is a file system in memory that knows what has been synced.
type Disk struct {
	vfs.FS
	memory *memory
	hook   atomic.Pointer[Hook]
	used   atomic.Uint64
}

// A Hook runs before each operation on a Disk, on the goroutine that asked for
// it. If it returns an error, the operation fails with that instead.
type Hook func(errorfs.Op) error

// NewDisk returns an empty disk.
func NewDisk() *Disk { return newDisk(vfs.NewCrashableMem()) }

func newDisk(files *vfs.MemFS) *Disk {
	d := &Disk{memory: &memory{MemFS: files}}
	d.SetHook(nil)
	d.FS = errorfs.Wrap(d.memory, errorfs.InjectorFunc(func(o errorfs.Op) error {
		if hook := *d.hook.Load(); hook != nil {
			return hook(o)
		}
		return nil
	}))
	return d
}

// SetHook replaces the disk's hook, which may be nil.
func (d *Disk) SetHook(hook Hook) { d.hook.Store(&hook) }

// SetFree sets the free space that the disk reports. It takes writes regardless.
func (d *Disk) SetFree(bytes uint64) { d.used.Store(DiskBytes - bytes) }

// GetDiskUsage implements vfs.FS.
func (d *Disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	used := d.used.Load()
	return vfs.DiskUsage{AvailBytes: DiskBytes - used, TotalBytes: DiskBytes, UsedBytes: used}, nil
}

// AfterPowerLoss returns a copy of the disk as a power loss now would leave it:
// all that was synced, and about the given percentage of the other blocks and files.
func (d *Disk) AfterPowerLoss(unsyncedPercent int, seed uint64) *Disk {
	d.memory.copying.Lock()
	defer d.memory.copying.Unlock()
	return newDisk(d.memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rand.New(rand.NewPCG(seed, 0))}))
}

// IsSync reports whether an operation makes something durable.
func IsSync(o errorfs.Op) bool {
	return o.Kind == errorfs.OpFileSync || o.Kind == errorfs.OpFileSyncData
}

// memory keeps copies away from the MemFS calls that take its read lock twice,
// and so would deadlock with a CrashClone that came in between.
type memory struct {
	*vfs.MemFS
	copying sync.Mutex
}

func (m *memory) Link(from, to string) error {
	m.copying.Lock()
	defer m.copying.Unlock()
	return m.MemFS.Link(from, to)
}

func (m *memory) Lock(name string) (io.Closer, error) {
	m.copying.Lock()
	defer m.copying.Unlock()
	return m.MemFS.Lock(name)
}

func (m *memory) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	m.copying.Lock()
	defer m.copying.Unlock()
	return m.MemFS.ReuseForWrite(from, to, category)
}
