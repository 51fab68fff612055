package formats

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/relay"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/transfer"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/sim"
)

// Latest numbers the set of fixtures that today's reckon would write.
const Latest = "1"

const instanceID = "the-instance"

var quiet = slog.New(slog.DiscardHandler)

// Freeze writes the fixtures into a directory, which must not exist.
func Freeze(ctx context.Context, dir string) error {
	if err := os.Mkdir(dir, 0o755); errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s is frozen; a change needs a new set of fixtures, as docs/formats.md says", dir)
	} else if err != nil {
		return err
	}
	for _, freeze := range []func(context.Context, string) error{freezeNode, freezeExports, freezeLog, freezeEdge, freezeTables} {
		if err := freeze(ctx, dir); err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
	}
	return nil
}

func freezeNode(ctx context.Context, dir string) error {
	disk := sim.NewDisk()
	s, err := told(ctx, disk, nil)
	if err != nil {
		return err
	}
	err = writeFile(dir, "backup", func(file io.Writer) error { return s.Backup(ctx, file) })
	return errors.Join(err, s.Close(), copyOut(disk, filepath.Join(dir, "node")))
}

func freezeExports(ctx context.Context, dir string) error {
	s, err := told(ctx, sim.NewDisk(), nil)
	if err != nil {
		return err
	}
	return errors.Join(s.Checkpoint(ctx),
		writeFile(dir, "export.jsonl", func(file io.Writer) error { return transfer.ExportJSONL(ctx, s, file, "") }),
		writeFile(dir, "export.csv", func(file io.Writer) error { return transfer.ExportCSV(ctx, s, file, "") }), s.Close())
}

// freezeLog writes each record after its length.
func freezeLog(_ context.Context, dir string) error {
	var log []byte
	for _, record := range batches() {
		log = cell.AppendText(log, record)
	}
	return os.WriteFile(filepath.Join(dir, "log"), log, 0o644)
}

func freezeEdge(_ context.Context, dir string) error {
	disk := sim.NewDisk()
	outbox, err := pebble.OpenOutbox(disk, sim.Dir, quiet)
	if err != nil {
		return err
	}
	// One batch has been applied since, and forgotten.
	changes := []relay.Saved{{Partition: 1, Sequence: 9, Record: relayed().Encode()}}
	for i, record := range batches() {
		changes = append(changes, relay.Saved{Partition: 2, Sequence: int64(i + 1), Record: record})
	}
	err = errors.Join(outbox.SetGreeting(made(json.Marshal(wire.Greet(instanceID, 3, rules())))),
		outbox.Save(changes), outbox.Save([]relay.Saved{{Partition: 1, Sequence: 9}}), outbox.Close())
	return errors.Join(err, copyOut(disk, filepath.Join(dir, "edge")))
}

func writeFile(dir, name string, write func(io.Writer) error) error {
	var file bytes.Buffer
	if err := write(&file); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o644)
}

func copyOut(disk *sim.Disk, to string) error {
	_, err := vfs.Clone(disk, vfs.Default, sim.Dir, to, vfs.CloneSkip(func(path string) bool { return filepath.Base(path) == "LOCK" }))
	return err
}
