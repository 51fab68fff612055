package pebble

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/backup"
	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/count"
	"github.com/reckon/reckon/internal/ledger"
)

// restoreChunkBytes is how much of a backup is stored at a time.
const restoreChunkBytes = 16 << 20

// Restore makes a data directory from a backup, where there is none or an empty one.
// A failure leaves it empty, and after a kill no node can start on a part of the backup.
func Restore(files vfs.FS, path string, from io.Reader, logger *slog.Logger) (err error) {
	if err := checkVacant(files, path); err != nil {
		return err
	}
	lock, err := lockDir(files, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	// A store without a journal stops a start. So the work is done inside one, and the journal arrives last.
	store, journal := files.PathJoin(path, storeName), files.PathJoin(path, journalName)
	staging, whole := files.PathJoin(store, "restoring"), files.PathJoin(path, "restored")
	if err := fill(files, staging, from, logger); err != nil {
		return errors.Join(err, files.RemoveAll(store))
	}
	for _, step := range []func() error{
		func() error { return files.Rename(staging, whole) },
		func() error { return moveEntries(files, files.PathJoin(whole, storeName), store) },
		func() error { return files.Rename(files.PathJoin(whole, labelName), files.PathJoin(path, labelName)) },
		func() error { return files.Rename(files.PathJoin(whole, journalName), journal) },
		func() error { return files.RemoveAll(whole) },
	} {
		if err := errors.Join(step(), syncDir(files, path)); err != nil {
			return err
		}
	}
	return nil
}

// checkVacant refuses a directory that holds anything but what a new volume or a failed restore leaves.
func checkVacant(files vfs.FS, path string) error {
	names, err := files.List(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" || name == lockName }); len(names) > 0 {
		return fmt.Errorf("%s is not empty, and a restore overwrites nothing; move it away, or name another directory", path)
	}
	return nil
}

func moveEntries(files vfs.FS, from, to string) error {
	names, err := files.List(from)
	for i := 0; i < len(names) && err == nil; i++ {
		err = files.Rename(files.PathJoin(from, names[i]), files.PathJoin(to, names[i]))
	}
	return errors.Join(err, syncDir(files, to))
}

func fill(files vfs.FS, path string, from io.Reader, logger *slog.Logger) error {
	dir, err := Open(files, path, 0, logger)
	if err != nil {
		return err
	}
	f := filler{dir: dir}
	if err = backup.Read(from, f.add); err == nil {
		err = f.finish()
	}
	return errors.Join(err, dir.Close())
}

// A filler stores runs of entries that are of one part, and in order.
type filler struct {
	dir  *Dir
	part backup.Part
	run  cell.List
	last []byte
	// position is stored last, for the reason that Store.Commit gives.
	position []byte
}

// finish leaves the directory as a checkpoint would, so that a start notices whatever it loses.
func (f *filler) finish() error {
	mark := count.RestoredAt(time.Now())
	if err := errors.Join(f.add(backup.Store, mark.Name, mark.Value), f.flush()); err != nil {
		return err
	}
	_, last, err := extentOf(f.dir.Journal.db)
	if err != nil {
		return err
	}
	if last == 0 {
		// A cluster's backup has no journal. One that began at record 1 would claim to hold all that the store does.
		const first = 2
		return errors.Join(f.dir.Journal.Append(first, ledger.EmptyRecord()), f.dir.Store.Commit(first))
	}
	f.dir.label.note(uint64(last))
	if f.position == nil {
		return nil
	}
	return f.dir.Store.Write(cell.Sort(cell.List(nil).Append([]byte(positionKey), f.position)))
}

func (f *filler) add(part backup.Part, name, value []byte) error {
	if part == backup.Store && string(name) == positionKey {
		f.position = bytes.Clone(value)
		return nil
	}
	if part != f.part || len(f.run) > restoreChunkBytes || bytes.Compare(name, f.last) <= 0 {
		if err := f.flush(); err != nil {
			return err
		}
	}
	f.part, f.run, f.last = part, f.run.Append(name, value), append(f.last[:0], name...)
	return nil
}

func (f *filler) flush() error {
	run := f.run
	switch f.run = run[:0]; {
	case len(run) == 0:
		return nil
	case f.part == backup.Store:
		return f.dir.Store.Write(cell.Sort(run))
	}
	return commit(f.dir.Journal.db, func(batch *pebble.Batch) (err error) {
		for record := range run.All() {
			err = errors.Join(err, batch.Set(record.Name, record.Value, nil))
		}
		return err
	})
}
