// Package weather gives a reckon process a clock that steps and a disk that fills.
// The soak builds it into a binary of its own, and steers it through a file.
package weather

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// Variable is the environment variable that names the file.
const Variable = "SOAK_WEATHER"

// A State is what is wrong with a process's machine. The zero State is nothing.
type State struct {
	// Serial tells it from earlier ones.
	Serial int64
	// ClockStep is how far ahead the wall clock is.
	ClockStep time.Duration
	// DiskFull reports no free space, and DiskFailing fails every write for want of it.
	DiskFull, DiskFailing bool
}

// Write makes this the state of the process that follows a file.
func (s State) Write(path string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Felt is the line that the process prints when its own code first meets the state.
func (s State) Felt() string { return fmt.Sprintf("weather: felt %+v\n", s) }

var felt atomic.Int64

func (s State) feel() {
	if felt.Swap(s.Serial) != s.Serial {
		fmt.Fprint(os.Stderr, s.Felt())
	}
}

var present = sync.OnceValue(func() *atomic.Pointer[State] {
	var latest atomic.Pointer[State]
	latest.Store(&State{})
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			var s State
			if text, err := os.ReadFile(os.Getenv(Variable)); err == nil && json.Unmarshal(text, &s) == nil { // not half written
				latest.Store(&s)
			}
		}
	}()
	return &latest
})

// Clock returns a clock that takes the steps.
func Clock(now func() time.Time) func() time.Time {
	return func() time.Time {
		s := present().Load()
		if s.ClockStep == 0 {
			return now()
		}
		s.feel()
		return stepped(now(), s.ClockStep)
	}
}

// stepped moves the wall time and, as a real step does, leaves the monotonic
// reading alone. Package time has no call for that.
func stepped(t time.Time, by time.Duration) time.Time {
	type layout struct{ wall, monotonic int64 }
	moved := t.Add(by)
	(*layout)(unsafe.Pointer(&moved)).monotonic -= int64(by)
	if !moved.Equal(t) || moved.UnixNano() != t.UnixNano()+int64(by) {
		panic("weather: time.Time has another layout")
	}
	return moved
}

// Disk returns a file system that fills and fails.
func Disk(fs vfs.FS) vfs.FS {
	return disk{errorfs.Wrap(fs, errorfs.InjectorFunc(func(o errorfs.Op) error {
		if s := present().Load(); s.DiskFailing && o.Kind == errorfs.OpFileWrite {
			s.feel()
			return syscall.ENOSPC
		}
		return nil
	}))}
}

type disk struct{ vfs.FS }

func (d disk) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	usage, err := d.FS.GetDiskUsage(path)
	if s := present().Load(); s.DiskFull {
		s.feel()
		usage.AvailBytes, usage.UsedBytes = 0, usage.TotalBytes
	}
	return usage, err
}
