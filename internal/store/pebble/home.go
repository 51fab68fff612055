package pebble

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A home is a locked data directory of this reckon's format, whoever's it is.
type home struct {
	fs     vfs.FS
	path   string
	logger *slog.Logger
	lock   io.Closer
	label  *label
}

func openHome(fs vfs.FS, path string, logger *slog.Logger) (_ *home, err error) {
	h := &home{fs: fs, path: path, logger: logger}
	if h.lock, err = lockDir(fs, path); err != nil {
		return nil, err
	}
	if h.label, err = readLabel(fs, h.join(labelName)); err != nil {
		return nil, errors.Join(err, h.lock.Close())
	}
	return h, nil
}

// lockDir creates a data directory if need be, and keeps other processes out of it.
func lockDir(fs vfs.FS, path string) (io.Closer, error) {
	if err := makeDir(fs, path); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	lock, err := fs.Lock(fs.PathJoin(path, lockName))
	// Only opening the file fails with a path; a lock that is taken does not.
	if _, unopened := errors.AsType[*os.PathError](err); unopened {
		return nil, fmt.Errorf("cannot use %s as the data directory: %w", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s; is another reckon using it? %w", path, err)
	}
	return lock, nil
}

func (h *home) join(name string) string { return h.fs.PathJoin(h.path, name) }

// Space returns the free and the total bytes of the directory's disk.
func (h *home) Space() (free, total int64, err error) {
	usage, err := h.fs.GetDiskUsage(h.path)
	return int64(usage.AvailBytes), int64(usage.TotalBytes), err
}

func (h *home) close() error { return errors.Join(h.label.close(), h.lock.Close()) }
