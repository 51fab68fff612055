package pebble_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/backup"
	"github.com/reckon/reckon/internal/store/pebble"
)

func TestARestoredDirectoryThatLosesSomethingIsRefused(t *testing.T) {
	cells := func(w *backup.Writer) error {
		// The second is out of order, so it is stored apart, as the next 16 MiB would be.
		return errors.Join(w.Add(backup.Store, []byte("Kb"), []byte{1}), w.Add(backup.Store, []byte("Ka"), []byte{1}))
	}
	ofNode := func(w *backup.Writer) error {
		err := errors.Join(w.Add(backup.Store, []byte("\x00position"), []byte("5")), cells(w))
		for position := uint64(5); position < 100; position++ {
			err = errors.Join(err, w.Add(backup.Journal, binary.BigEndian.AppendUint64([]byte("j"), position), make([]byte, 8)))
		}
		return err
	}
	cut := func(pattern string, keep func(size int64) int64) func(string) error {
		return func(dir string) error {
			files, _ := filepath.Glob(filepath.Join(dir, pattern))
			last := files[len(files)-1]
			info, err := os.Stat(last)
			if err != nil {
				return err
			}
			return os.Truncate(last, keep(info.Size()))
		}
	}
	for name, c := range map[string]struct {
		write  func(*backup.Writer) error
		damage func(dir string) error
	}{
		"a cluster's store is gone": {cells, func(dir string) error { return os.RemoveAll(filepath.Join(dir, "store")) }},
		"the manifest is cut":       {ofNode, cut("store/MANIFEST-*", func(size int64) int64 { return size - 100 })},
		"the journal is cut": {func(w *backup.Writer) error {
			return w.Add(backup.Journal, binary.BigEndian.AppendUint64([]byte("j"), 1), make([]byte, 1000))
		}, cut("journal/*.log", func(size int64) int64 { return size / 2 })},
	} {
		t.Run(name, func(t *testing.T) {
			logger, dir := slog.New(slog.DiscardHandler), t.TempDir()
			var file bytes.Buffer
			w := backup.NewWriter(&file)
			if err := errors.Join(c.write(w), w.Finish(), pebble.Restore(vfs.Default, dir, &file, logger), c.damage(dir)); err != nil {
				t.Fatal(err)
			}
			if d, err := pebble.Open(vfs.Default, dir, 0, logger); err == nil {
				values, err := d.Store.Load([][]byte{[]byte("Ka"), []byte("Kb")})
				t.Error("it opens, with", values, errors.Join(err, d.Close()))
			}
		})
	}
}
