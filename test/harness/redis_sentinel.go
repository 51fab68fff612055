package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const sentinelSetName = "reckon"

// A SentinelSet is a Redis primary and its replica, watched by three Sentinels.
type SentinelSet struct {
	Primary, Replica *Peer
	Sentinels        []*Peer
}

// RedisSentinel starts a set for the length of the test, and waits until it is able to fail over.
func RedisSentinel(tb testing.TB) *SentinelSet {
	tb.Helper()
	s := &SentinelSet{Primary: Redis(tb, "--repl-diskless-sync-delay", "0"), Replica: Redis(tb, "--repl-diskless-sync-delay", "0")}
	if err := s.replicate(); err != nil {
		tb.Fatal(err)
	}
	for range 3 {
		s.Sentinels = append(s.Sentinels, peerFor(tb, s.startSentinel, []string{"--sentinel"}))
	}
	for _, sentinel := range s.Sentinels {
		if err := sentinel.awaitReply("slaves=1,sentinels=3", "INFO", "sentinel"); err != nil {
			tb.Fatal(err)
		}
	}
	return s
}

// URL names the Sentinels and the set.
func (s *SentinelSet) URL() string { return urlOf(s.Sentinels) + "&master_set=" + sentinelSetName }

// Failover kills the primary and waits until the Sentinels have promoted the
// replica. The old primary then comes back, empty, as the replica.
func (s *SentinelSet) Failover() error {
	s.Primary.Kill()
	s.Primary, s.Replica = s.Replica, s.Primary
	for _, sentinel := range s.Sentinels {
		if err := sentinel.awaitReply("address="+s.Primary.Addr+",", "INFO", "sentinel"); err != nil {
			return err
		}
	}
	if err := s.Replica.Revive(nil); err != nil {
		return err
	}
	return s.replicate()
}

func (s *SentinelSet) replicate() error {
	host, port := hostAndPort(s.Primary.Addr)
	if _, err := s.Replica.Do("REPLICAOF", host, port); err != nil {
		return err
	}
	return s.Replica.awaitReply("master_link_status:up", "INFO", "replication")
}

func (s *SentinelSet) startSentinel(dir string, flags ...string) (*Peer, error) {
	host, port := hostAndPort(s.Primary.Addr)
	config := fmt.Sprintf(`sentinel monitor %[1]s %[2]s %[3]s 2
sentinel down-after-milliseconds %[1]s 2000
sentinel failover-timeout %[1]s 4000
`, sentinelSetName, host, port)
	p := &Peer{Flags: flags, program: s.Primary.program, dir: dir, config: filepath.Join(dir, "sentinel.conf")}
	if err := os.WriteFile(p.config, []byte(config), 0o600); err != nil {
		return nil, err
	}
	return p, p.start()
}
