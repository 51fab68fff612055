package mirror

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
)

// A bench is a node with a mirror of the buffered keys a:ID, on a disk that can lose power.
type bench struct {
	counts
	t    *testing.T
	disk *vfs.MemFS
}

// roomy gives a disk in memory the free space that a node asks for.
type roomy struct{ vfs.FS }

func (roomy) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: 1 << 40, TotalBytes: 1 << 40}, nil
}

func newBench(t *testing.T, disk *vfs.MemFS) bench {
	b := bench{t: t, disk: disk}
	rules, err := config.Parse("config", []byte(`rule = [{prefix = "a:", class = "buffered"}]
		mirror = [{name = "m", prefix = "a:", sql = "unused", table = "t", id_column = "id", column = "n"}]`))
	b.check(err)
	n, err := standalone.Open(standalone.Options{Dir: "data", FS: roomy{disk}, Config: rules, MaxMemory: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	b.check(err)
	t.Cleanup(func() { b.check(n.Close()) })
	b.counts = counts{n, rules.Sources()[0]}
	return b
}

func (b bench) check(err error) {
	if b.t.Helper(); err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) write(code op.Code, key string, amount int64) {
	b.check(b.do(b.t.Context(), []op.Op{{Code: code, Kind: op.Counter, Key: []byte(key), Amount: amount}}))
}

func (b bench) expectWaiting(want string) []op.Total {
	b.t.Helper()
	page, err := b.outbox(b.t.Context(), op.Outbox, nil, pageKeys)
	b.check(err)
	got := ""
	for _, t := range page.Totals {
		got += fmt.Sprintf("%s=%d ", t.Key, t.Value)
	}
	if got != want {
		b.t.Fatalf("the outbox has %q, want %q", got, want)
	}
	return page.Totals
}

func TestAKeyThatChangesWhileItIsBeingSentStaysInTheOutbox(t *testing.T) {
	b := newBench(t, vfs.NewCrashableMem())
	for _, key := range []string{"a:1", "a:2", "a:3", "a:", "b:1"} {
		b.write(op.Add, key, 5)
	}
	sent := b.expectWaiting("a:1=5 a:2=5 a:3=5 ")
	b.write(op.Add, "a:2", 1)
	b.write(op.Delete, "a:3", 0)
	b.check(b.delivered(t.Context(), sent))
	b.check(b.delivered(t.Context(), b.expectWaiting("a:2=6 a:3=0 ")))
	b.expectWaiting("")
}

func TestABufferedTotalIsOnDiskBeforeItIsShown(t *testing.T) {
	b := newBench(t, vfs.NewCrashableMem())
	b.write(op.Add, "a:1", 5)
	b.expectWaiting("a:1=5 ")
	newBench(t, b.disk.CrashClone(vfs.CrashCloneCfg{})).expectWaiting("a:1=5 ")
}
