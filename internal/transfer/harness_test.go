package transfer

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
)

const testRules = `
timezone = "Asia/Kolkata"
[[rule]]
prefix = "page:"
history = true
top = true
repeat_window = "30m"
keep_visitors = "5d"
[[rule]]
prefix = "exact:"
class = "buffered"
visitors = "set"
keep_visitors = "5d"
[[rule]]
prefix = "stock:"
min = 0
max = 1000
history = true
`

// A clock is shared by the sites of one test.
type clock struct{ ahead atomic.Int64 }

func (c *clock) now() time.Time {
	return time.Date(2027, 1, 5, 4, 0, 0, 0, time.UTC).Add(time.Duration(c.ahead.Load()))
}

func (c *clock) pass(d time.Duration) { c.ahead.Add(int64(d)) }

// A site is a real node, with its files in memory.
type site struct {
	*node.Node
	t     testing.TB
	clock *clock
}

type roomyFS struct{ vfs.FS }

func (roomyFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: 1 << 40, TotalBytes: 1 << 40}, nil
}

func newSite(t testing.TB, c *clock) *site { return siteWith(t, c, testRules) }

func siteWith(t testing.TB, c *clock, text string) *site {
	t.Helper()
	rules, err := config.Parse("rules", []byte(text))
	check(t, err)
	n, err := standalone.Open(standalone.Options{
		Dir: "data", FS: roomyFS{vfs.NewMem()}, Config: rules, Logger: slog.New(slog.DiscardHandler), Now: c.now, MaxMemory: 256 << 20,
	})
	check(t, err)
	t.Cleanup(func() { check(t, n.Close()) })
	return &site{n, t, c}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) send(ctx context.Context, batch []byte) (Tally, error) {
	tally, err := Apply(ctx, s, batch)
	if err != nil {
		return tally, err
	}
	return tally, nil
}

func (s *site) tryImport(importer Importer, text string) (Summary, error) {
	importer.Send = s.send
	return importer.Run(s.t.Context(), File(strings.NewReader(text)))
}

func (s *site) mustImport(text string) Summary {
	s.t.Helper()
	summary, err := s.tryImport(Importer{}, text)
	if err != nil || summary.Refused > 0 {
		s.t.Fatalf("import: %v %v", err, summary.Problems)
	}
	return summary
}

func (s *site) export() string { return s.exportThrough(s, "") }

func (s *site) exportThrough(n Node, prefix string) string {
	s.t.Helper()
	var out bytes.Buffer
	check(s.t, s.Checkpoint(s.t.Context()))
	check(s.t, ExportJSONL(s.t.Context(), n, &out, prefix))
	return out.String()
}

// must runs a request that must succeed, and returns its first op's result.
func (s *site) must(ops ...op.Op) op.Result {
	s.t.Helper()
	if s.Do(s.t.Context(), ops); ops[0].Err != nil {
		s.t.Fatal(ops[0].Err)
	}
	return ops[0].Result
}

func add(key string, delta int64) op.Op {
	return op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: delta}
}

func (s *site) expect(key string, want int64) {
	s.t.Helper()
	if got := s.must(op.Op{Code: op.Count, Key: []byte(key)}).Value; got != want {
		s.t.Errorf("%q is %d, want %d", key, got, want)
	}
}

func (s *site) expectKeys(want int64) {
	s.t.Helper()
	if got := s.must(op.Op{Code: op.KeyCount}).Value; got != want {
		s.t.Errorf("there are %d keys, want %d", got, want)
	}
}
