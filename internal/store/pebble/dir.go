// Package pebble keeps a single node's store and journal in a data directory.
//
// They are two Pebble databases, so that a checkpoint's compactions can never
// stall the journal, which every durable write waits for.
package pebble

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion numbers the layout of cells and journal records.
const FormatVersion = 1

// formatKey sorts before every cell and every position.
const formatKey = "\x00format"

// A Dir is an open data directory.
type Dir struct {
	Store   *Store
	Journal *Journal

	fs   vfs.FS
	path string
	lock io.Closer
}

// Open opens or creates a data directory. The store may cache up to
// cacheBytes, once its GrowCache has been called.
func Open(fs vfs.FS, path string, cacheBytes int64, logger *slog.Logger) (_ *Dir, err error) {
	if _, err := fs.Stat(fs.PathJoin(path, outboxName)); err == nil {
		return nil, fmt.Errorf("%s is an edge's data directory; start it with --upstream, or use another", path)
	}
	d, err := lockDir(fs, path)
	if err != nil {
		return nil, err
	}
	// The journal is made first, so a store without one has lost it. The store
	// itself cannot tell: until its first checkpoint it looks like a new one.
	store := fs.PathJoin(path, "store")
	_, noStore := fs.Stat(store)
	if d.Journal, err = openJournal(fs, fs.PathJoin(path, "journal"), noStore == nil, logger); err == nil {
		d.Store, err = openStore(fs, store, cacheBytes, logger)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// makeDir creates a directory, and any above it, so that a power loss cannot undo that.
func makeDir(fs vfs.FS, path string) error {
	parent := fs.PathDir(path)
	if _, err := fs.Stat(path); err == nil || parent == path {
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

// orderedMarkers syncs a directory before Pebble puts a marker in it. Pebble
// syncs a new manifest's name only together with the marker that points to it,
// and a power loss that kept just the marker would leave nothing to open.
type orderedMarkers struct{ vfs.FS }

func (fs orderedMarkers) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(fs.PathBase(path), "marker.") {
		if err := syncDir(fs, fs.PathDir(path)); err != nil {
			return nil, err
		}
	}
	return fs.FS.Create(path, category)
}

// Space returns the free and the total bytes of the directory's disk.
func (d *Dir) Space() (free, total int64, err error) {
	usage, err := d.fs.GetDiskUsage(d.path)
	return int64(usage.AvailBytes), int64(usage.TotalBytes), err
}

// Close closes both databases and unlocks the directory.
func (d *Dir) Close() (err error) {
	if d.Journal != nil {
		err = d.Journal.close()
	}
	if d.Store != nil {
		err = errors.Join(err, d.Store.close())
	}
	return errors.Join(err, d.lock.Close())
}

// openDB opens a database with what both have in common, and checks its format version.
func openDB(fs vfs.FS, path string, options *pebble.Options, logger *slog.Logger) (_ *pebble.DB, err error) {
	defer recoverFatal(&err)
	options.FS, options.Logger = orderedMarkers{fs}, pebbleLogger{logger}
	// This format marks what was synced, which tells a damaged log from one that a crash cut short.
	options.FormatMajorVersion = pebble.FormatTableFormatV6
	options.EventListener = &pebble.EventListener{
		// The default ends the process. The read that met the damage gets an error either way.
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			logger.Error("a file is damaged; restore the data directory from a copy", "file", info.Path)
		},
	}
	db, err := pebble.Open(path, options)
	if errors.Is(err, pebble.ErrDBDoesNotExist) || pebble.IsCorruptionError(err) {
		return nil, fmt.Errorf("%s is missing or damaged; restore the whole data directory from a copy: %w", path, err)
	}
	if err != nil {
		// Pebble reports a table that its manifest names and the disk lacks with no mark to tell it by.
		return nil, fmt.Errorf("open %s: %w; if files are missing, restore the whole data directory from a copy", path, err)
	}
	if err := checkFormat(db); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

func checkFormat(db *pebble.DB) error {
	wanted := strconv.Itoa(FormatVersion)
	found, err := get(db, formatKey)
	switch {
	case err != nil:
		return err
	case found == "":
		return setDurably(db, []byte(formatKey), []byte(wanted))
	case found != wanted:
		return fmt.Errorf("it has format version %s and this reckon reads version %s; use the reckon that wrote it, or a newer one", found, wanted)
	}
	return nil
}

// get returns a key's value, or "" if there is none.
func get(db *pebble.DB, key string) (string, error) {
	value, closer, err := db.Get([]byte(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	found := string(value)
	return found, closer.Close()
}

func setDurably(db *pebble.DB, key, value []byte) error {
	batch := db.NewBatch()
	if err := batch.Set(key, value, nil); err != nil {
		return err
	}
	return commitDurably(db, batch)
}

// commitDurably returns a failed fsync as an error, where Commit would call Fatalf.
func commitDurably(db *pebble.DB, batch *pebble.Batch) (err error) {
	defer recoverFatal(&err)
	if err := db.ApplyNoSyncWait(batch, pebble.Sync); err != nil {
		return err
	}
	if err := batch.SyncWait(); err != nil {
		return err
	}
	return batch.Close()
}
