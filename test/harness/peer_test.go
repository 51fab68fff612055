//go:build external

package harness_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

func TestPeerRestartsOnItsOwnFiles(t *testing.T) {
	peers := map[string]func(testing.TB, ...string) *harness.Peer{"redis": harness.Redis, "valkey": harness.Valkey}
	for name, start := range peers {
		t.Run(name, func(t *testing.T) {
			peer := start(t, "--appendonly", "yes", "--appendfsync", "always")
			for want := int64(1); want <= 2; want++ {
				client := redis.NewClient(&redis.Options{Addr: peer.Addr})
				got, err := client.Incr(t.Context(), "n").Result()
				client.Close()
				if got != want || err != nil {
					t.Fatalf("INCR = %d, %v; want %d", got, err, want)
				}
				if err := peer.Restart(); err != nil {
					t.Fatal(err)
				}
			}
			if err := peer.Terminate(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestValkeyDoesNotPassForRedis(t *testing.T) {
	valkey, err := exec.LookPath("valkey-server")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.Symlink(valkey, filepath.Join(dir, "redis-server")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	if _, err := harness.StartRedis(dir); err == nil || !strings.Contains(err.Error(), "Valkey") {
		t.Fatalf("StartRedis = %v; want an error that names Valkey", err)
	}
}
