package pebble_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/store/pebble"
)

func TestOnlyATakenLockIsBlamedOnAnotherProcess(t *testing.T) {
	logger := slog.New(slog.DiscardHandler)
	taken, file := t.TempDir(), filepath.Join(t.TempDir(), "reckon.toml")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	first, err := pebble.Open(vfs.Default, taken, 0, logger)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{taken: "another reckon", file: "as the data directory"} {
		if _, err := pebble.Open(vfs.Default, path, 0, logger); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("opening %s gave %v, want %q", path, err, want)
		}
	}
	if err := first.Close(); err != nil {
		t.Error(err)
	}
}
