package formats

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/store/pebble"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/sim"
)

// newer seals as the next version would.
var newer = format.Format{Version: 2}

func expectNewer(t *testing.T, err error, what string) {
	t.Helper()
	if want := what + " has format version 2, and this reckon reads version 1: use a newer reckon"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestANewerDirectoryIsRefusedAndLeftAsItWas(t *testing.T) {
	for name, open := range map[string]func(*sim.Disk) error{
		"node": func(disk *sim.Disk) error { _, err := openSite(disk, dayTwo); return err },
		"edge": func(disk *sim.Disk) error { _, err := pebble.OpenOutbox(disk, sim.Dir, quiet); return err },
	} {
		disk := latest.disk(t, name)
		label, err := disk.Create(sim.Dir+"/LABEL", vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = label.Write(newer.Sealed(nil, []byte("whatever it then holds")))
		must(t, err)
		must(t, label.Close())
		disk.SetHook(func(o errorfs.Op) error {
			if o.Kind.ReadOrWrite() == errorfs.OpIsWrite && o.Kind != errorfs.OpLock && o.Kind != errorfs.OpFileClose {
				t.Errorf("%s: %s was written to", name, o.Path)
			}
			return nil
		})
		expectNewer(t, open(disk), "the data directory")
	}
}

func TestNewerFilesChangeNothing(t *testing.T) {
	raised := func(name, version string) []byte {
		return bytes.Replace(latest.file(t, name), []byte(version+"1"), []byte(version+"2"), 1)
	}
	disk := sim.NewDisk()
	expectNewer(t, pebble.Restore(disk, sim.Dir, bytes.NewReader(raised("backup", "reckon backup ")), quiet), "the backup")
	s := opened(t, disk)
	for _, file := range [][]byte{
		raised("export.jsonl", `"reckon_export":`), raised("export.csv", "reckon_export "), []byte(`{"reckon_export":2,"sources":{}}`),
	} {
		_, err := s.take(t, file)
		expectNewer(t, err, "the export")
	}
	record := latest.records(t)[0]
	expectNewer(t, s.send(t.Context(), newer.Sealed(nil, record[:len(record)-format.SealBytes])), "the batch")
	s.expect(t, "0", op.Op{Code: op.KeyCount})
}

func TestANewerRelayIsRefused(t *testing.T) {
	call := wire.Head{}.Append(nil)
	call[0]++
	if _, _, err := wire.DecodeHead(call); !strings.Contains(fmt.Sprint(err), "has version 2, and this server speaks version 1: upgrade") {
		t.Errorf("got %v", err)
	}
}
