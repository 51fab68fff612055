package pebble

import (
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func exists(fs vfs.FS, path string) bool {
	_, err := fs.Stat(path)
	return err == nil
}

// makeDir creates a directory, and any above it, so that a power loss cannot undo that.
func makeDir(fs vfs.FS, path string) error {
	parent := fs.PathDir(path)
	if exists(fs, path) || parent == path {
		return nil
	}
	if err := makeDir(fs, parent); err != nil {
		return err
	}
	if err := fs.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncDir(fs, parent)
}

func syncDir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// carefulFS is the file system as Pebble gets it.
type carefulFS struct{ vfs.FS }

// Create syncs a directory before it puts a marker there. Pebble syncs a new
// manifest's name only together with the marker that points to it, and a power
// loss that kept just the marker would leave nothing to open.
func (fs carefulFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return patiently(func() (vfs.File, error) {
		if strings.HasPrefix(fs.PathBase(path), "marker.") {
			if err := syncDir(fs.FS, fs.PathDir(path)); err != nil {
				return nil, err
			}
		}
		return fs.FS.Create(path, category)
	})
}

func (fs carefulFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.ReuseForWrite(from, to, category)
	if outOfDescriptors(err) {
		return fs.Create(to, category)
	}
	return file, err
}

// descriptorPatience is how long a flood of connections may keep Pebble from making a file.
const descriptorPatience = time.Minute

// patiently waits for a file descriptor, since Pebble ends the process if it cannot make a log or a manifest.
func patiently(create func() (vfs.File, error)) (vfs.File, error) {
	for deadline := time.Now().Add(descriptorPatience); ; time.Sleep(10 * time.Millisecond) {
		if file, err := create(); !outOfDescriptors(err) || time.Now().After(deadline) {
			return file, err
		}
	}
}

func outOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
