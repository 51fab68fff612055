package standalone

import (
	"bytes"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/pebble"
)

// Every unit adds 1 to all keys, and checkpoints never pause, so most backups meet a store that is half written.
func TestABackupInTheMiddleOfCheckpointsIsOfOneMoment(t *testing.T) {
	logger := slog.New(slog.DiscardHandler)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	onAll := func(code op.Code) []op.Op {
		ops := make([]op.Op, 2000)
		for i := range ops {
			ops[i] = op.Op{Code: code, Kind: op.Counter, Flags: op.Joined, Key: fmt.Appendf(nil, "%0100d", i), Amount: 1}
		}
		return ops
	}
	live, err := Open(Options{Dir: t.TempDir(), Logger: logger, CellBytes: 1 << 20, CheckpointBytes: 64 << 10})
	check(err)
	var acknowledged atomic.Int64
	var stop atomic.Bool
	var writing sync.WaitGroup
	defer func() {
		stop.Store(true)
		writing.Wait()
		check(live.Close())
	}()
	writing.Go(func() {
		for ops := onAll(op.Add); !stop.Load(); {
			if live.Do(t.Context(), ops); ops[0].Err == nil {
				acknowledged.Add(1)
			}
		}
	})

	for round := 0; round < 10 || live.Status().Checkpoints < 5; round++ {
		before, dir := acknowledged.Load(), filepath.Join(t.TempDir(), "data")
		var file bytes.Buffer
		check(live.Backup(t.Context(), &file))
		check(pebble.Restore(vfs.Default, dir, &file, logger))
		restored, err := Open(Options{Dir: dir, Logger: logger})
		check(err)
		reads := onAll(op.Get)
		restored.Do(t.Context(), reads)
		check(restored.Close())
		for _, read := range reads {
			if read.Err != nil || read.Value != reads[0].Value || read.Value < before {
				t.Fatalf("one key has %d and another %d (%v), after %d acknowledged writes", reads[0].Value, read.Value, read.Err, before)
			}
		}
	}
}
