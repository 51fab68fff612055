package pebble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"strconv"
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

// Backup copies what a crash at this moment would leave: the store, even in the
// middle of a checkpoint, and the journal from the last one on.
func (d *Dir) Backup(ctx context.Context, to *backup.Writer) error {
	for ctx.Err() == nil {
		if done, err := d.tryBackup(ctx, to); done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// tryBackup writes nothing if the journal was trimmed between its two looks.
func (d *Dir) tryBackup(ctx context.Context, to *backup.Writer) (done bool, err error) {
	// The store comes first, since it must hold nothing that is newer than the journal.
	cells, err := d.Store.db.NewIter(nil)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, cells.Close()) }()
	var stored uint64
	if cells.SeekGE([]byte(positionKey)) && string(cells.Key()) == positionKey {
		if stored, err = strconv.ParseUint(string(cells.Value()), 10, 64); err != nil {
			return false, err
		}
	}
	first := recordKey(ledger.Position(max(stored, 1)))
	records, err := d.Journal.db.NewIter(&pebble.IterOptions{LowerBound: first, UpperBound: []byte{recordPrefix + 1}})
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, records.Close()) }()
	if records.First() && !bytes.Equal(records.Key(), first) {
		return false, nil
	}
	if err := copyAll(ctx, cells, backup.Store, to); err != nil {
		return false, err
	}
	return true, copyAll(ctx, records, backup.Journal, to)
}

func copyAll(ctx context.Context, entries *pebble.Iterator, part backup.Part, to *backup.Writer) error {
	for valid := entries.First(); valid && ctx.Err() == nil; valid = entries.Next() {
		value, err := entries.ValueAndErr()
		if err == nil && string(entries.Key()) != formatKey {
			err = to.Add(part, entries.Key(), value)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), entries.Error())
}

// Restore makes a data directory from a backup, where there is none or an empty one.
// Whenever it fails or is killed, no node can start on what it has left.
func Restore(files vfs.FS, path string, from io.Reader, logger *slog.Logger) (err error) {
	if err := checkVacant(files, path); err != nil {
		return err
	}
	if err := makeDir(files, path); err != nil {
		return err
	}
	lock, err := files.Lock(files.PathJoin(path, "LOCK"))
	if err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	// A store without a journal stops a start. So the work is done inside one, and the journal arrives last.
	store, journal := files.PathJoin(path, "store"), files.PathJoin(path, "journal")
	staging, whole := files.PathJoin(store, "restoring"), files.PathJoin(path, "restored")
	if err := fill(files, staging, from, logger); err != nil {
		return errors.Join(err, files.RemoveAll(store))
	}
	for _, step := range []func() error{
		func() error { return files.Rename(staging, whole) },
		func() error { return moveEntries(files, files.PathJoin(whole, "store"), store) },
		func() error { return files.Rename(files.PathJoin(whole, "journal"), journal) },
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
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" || name == "LOCK" }); len(names) > 0 {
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
		mark := count.RestoredAt(time.Now())
		err = errors.Join(f.add(backup.Store, mark.Name, mark.Value), f.flush())
	}
	return errors.Join(err, dir.Close())
}

// A filler stores runs of entries that are of one part, and in order.
type filler struct {
	dir  *Dir
	part backup.Part
	run  cell.List
	last []byte
}

func (f *filler) add(part backup.Part, name, value []byte) error {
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
	return f.dir.Journal.write(func(batch *pebble.Batch) (err error) {
		for record := range run.All() {
			err = errors.Join(err, batch.Set(record.Name, record.Value, nil))
		}
		return err
	})
}
