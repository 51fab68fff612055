package reckon_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/backup"
	"github.com/reckon/reckon/internal/edge"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/store/pebble"
)

// restoredCopy returns a directory with what the server has now.
func (s *server) restoredCopy(t *testing.T) string {
	var file bytes.Buffer
	to, dir := backup.NewWriter(&file), t.TempDir()
	check(s.node.Engine().(node.Keeper).Backup(t.Context(), to))
	check(to.Finish())
	check(pebble.Restore(vfs.Default, dir, &file, quiet))
	return dir
}

func (s *server) addSlowly(t *testing.T, key string, times int) {
	for range times {
		_, err := s.local().Add(t.Context(), key, 1)
		check(err)
	}
}

func wantRestart(t *testing.T, c *reckon.Client, key string) {
	t.Helper()
	if value, err := c.Get(t.Context(), key); !errors.Is(err, reckon.ErrUnavailable) || !strings.Contains(err.Error(), "restart") {
		t.Errorf("%s is %d, %v; want to be told to restart", key, value, err)
	}
}

func TestNoRelayGoesBackWithARestoredServer(t *testing.T) {
	s := startServer(t)
	c, ctx, edgeDir := dial(t, s.URL, reckon.DialOptions{}), t.Context(), t.TempDir()
	openEdge := func() *reckon.Client {
		n, err := edge.Open(ctx, edge.Options{Dir: edgeDir, Upstream: s.URL, Logger: quiet})
		check(err)
		return reckon.NewClient(n, n.Config().Calendar)
	}
	region, restored := openEdge(), s.restoredCopy(t)
	s.addSlowly(t, "orders:1", 5)
	wantValue(t, region, "orders:1", 5)

	s.dir = restored
	s.restart(serverRules)
	defer s.stop()
	s.addSlowly(t, "other", 50) // so that its position is past any that was seen
	for _, relay := range []*reckon.Client{c, region} {
		check(relay.Tally(ctx, "plays:1", 1))
		wantRestart(t, relay, "orders:2")
		wantRestart(t, relay, "stock:1")
	}
	// A client delivers what it has, and an edge keeps it for its next start.
	check(errors.Join(c.Close(), region.Close()))
	wantValue(t, s.local(), "plays:1", 1)
	region = openEdge()
	wantValue(t, region, "plays:1", 2)
	check(region.Close())
	wantValue(t, s.local(), "plays:1", 2)
}

func TestAClientThatHasSeenItsServerGoBackReadsNoMore(t *testing.T) {
	s := startServer(t)
	c, snapshot := dial(t, s.URL, reckon.DialOptions{}), t.TempDir()
	check(s.node.Close())
	check(os.CopyFS(snapshot, os.DirFS(s.dir)))
	s.restart(serverRules)
	s.addSlowly(t, "orders:1", 20)
	wantValue(t, c, "orders:1", 20)

	s.dir = snapshot
	s.restart(serverRules)
	defer s.stop()
	wantRestart(t, c, "orders:2")
	s.addSlowly(t, "other", 50)
	wantRestart(t, c, "orders:2")
}
