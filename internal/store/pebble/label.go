package pebble

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/format"
)

// maxLabelBytes is room for that of any version.
const maxLabelBytes = 4096

// A label is the file that says which format a directory has, and how far its
// log has come. Pebble takes a log that is cut short or gone for the work of a
// crash; the label shows whether anything that was synced went with it.
//
// It is written after each sync and needs none of its own: an old one only checks less.
type label struct {
	fs   vfs.FS
	path string
	// found says that there was such a file, and reached what it said.
	found   bool
	reached uint64

	file  vfs.File
	space [8 + format.SealBytes]byte
}

func readLabel(fs vfs.FS, path string) (*label, error) {
	l := &label{fs: fs, path: path}
	file, err := fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return l, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxLabelBytes))
	if err != nil {
		return nil, err
	}
	text, err = format.Directory.Unseal(nil, text)
	r := format.Reader{Rest: text}
	switch l.found, l.reached = true, r.Uint64(); {
	case errors.Is(err, format.ErrNewer):
		return nil, fmt.Errorf("open %s: %w", fs.PathDir(path), err)
	case !r.Ended():
		return nil, fmt.Errorf("%w; or delete that file, to start without its check for lost writes", damagedf("%s cannot be read", path))
	}
	return l, nil
}

// check refuses a log that has lost its end.
func (l *label) check(reached uint64) error {
	if reached >= l.reached {
		return nil
	}
	return fmt.Errorf("%w; or delete %s, to start without them",
		damagedf("in %s, the last %d of %d synced records are lost", l.fs.PathDir(l.path), l.reached-reached, l.reached), l.path)
}

// open gets ready for note, and makes the file if there is none.
func (l *label) open() (err error) {
	if !l.found {
		err = l.create()
	}
	if err == nil {
		l.file, err = l.fs.OpenReadWrite(l.path, vfs.WriteCategoryUnspecified)
	}
	return err
}

func (l *label) create() error {
	draft := l.path + ".new"
	file, err := l.fs.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(l.encode(0))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(l.fs.Rename(draft, l.path), syncDir(l.fs, l.fs.PathDir(l.path)))
}

func (l *label) encode(reached uint64) []byte {
	return format.Directory.Seal(nil, binary.LittleEndian.AppendUint64(l.space[:0], reached))
}

// note records that the log is on disk up to some record.
func (l *label) note(reached uint64) {
	_, _ = l.file.WriteAt(l.encode(reached), 0) // the write that it stands for is durable either way
}

func (l *label) close() error {
	if l.file == nil {
		return nil
	}
	return errors.Join(l.file.Sync(), l.file.Close())
}
