package pebble

import (
	"errors"
	"fmt"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// lockDir creates a data directory if need be, and keeps other processes out of it.
func lockDir(fs vfs.FS, path string) (d *Dir, err error) {
	if err := makeDir(fs, path); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	d = &Dir{fs: fs, path: path}
	if d.lock, err = fs.Lock(fs.PathJoin(path, "LOCK")); err != nil {
		// Only opening the file fails with a path; a lock that is taken does not.
		if _, unopened := errors.AsType[*os.PathError](err); unopened {
			return nil, fmt.Errorf("cannot use %s as the data directory: %w", path, err)
		}
		return nil, fmt.Errorf("cannot lock %s; is another reckon using it? %w", path, err)
	}
	return d, nil
}
