//go:build external

package redis_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/test/harness"
)

// Such a Redis would go on showing counts that no worker can bring up to date.
func TestARedisThatRefusesWritesAnswersNoRead(t *testing.T) {
	for refusal, cause := range map[string]func(*testing.T, *harness.Peer){
		"READONLY":   demote,
		"NOREPLICAS": func(t *testing.T, server *harness.Peer) { do(t, server, "CONFIG", "SET", "min-replicas-to-write", "1") },
		"MISCONF": func(t *testing.T, server *harness.Peer) {
			dir := do(t, server, "CONFIG", "GET", "dir").([]any)[1].(string)
			must(t, os.Mkdir(filepath.Join(dir, "dump.rdb"), 0o700)) // so that no save can end
			do(t, server, "CONFIG", "SET", "save", "3600 1")
			do(t, server, "BGSAVE")
		},
	} {
		t.Run(refusal, func(t *testing.T) {
			onEachServer(t, func(t *testing.T, server *harness.Peer) {
				p := partition{t, open(t, server.URL()+"?"+patient), 0}
				must(t, p.replace(at(1, 1, 0), "ca", "1"))
				cause(t, server)
				eventually(t, func() error {
					if err := p.check(); err == nil || !strings.Contains(err.Error(), refusal) {
						return err
					}
					return errRefused
				}, errRefused)
				if _, err := redis.Open(t.Context(), redis.Options{URL: server.URL(), Instance: instance}); err == nil || !strings.Contains(err.Error(), refusal) {
					t.Errorf("a start gave %v", err)
				}
			})
		})
	}
}

var errRefused = errors.New("refused")

// demote makes a server the replica of one that never answers, so that it keeps its data.
func demote(t *testing.T, server *harness.Peer) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { silent.Close() })
	host, port, _ := net.SplitHostPort(silent.Addr().String())
	do(t, server, "REPLICAOF", host, port)
}

func TestAnAddressThatMovesToANewPrimaryIsFollowed(t *testing.T) {
	old, successor := harness.Redis(t), harness.Redis(t)
	name := harness.NewName(t, old.Addr)
	p := partition{t, open(t, "redis://"+name.Addr+"?"+patient), 0}
	must(t, p.replace(at(1, 1, 0), "ca", "1"))
	for range 100 { // opens all of the client's connections
		must(t, p.check())
	}
	name.MoveTo(successor.Addr)
	demote(t, old)
	eventually(t, p.check, redis.ErrMissing)
	must(t, p.replace(at(2, 2, 0), "ca", "2"))
}

func TestScriptsAreSentAgainAfterRedisHasForgottenThem(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		p := partition{t, open(t, server.URL()+"?"+patient), 0}
		for position := range int64(2) {
			must(t, p.replace(at(1, position, 0), "ca", "1"))
			p.holds(at(1, position, 0), "ca", "1")
			do(t, server, "SCRIPT", "FLUSH")
		}
	})
}
