package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// URL returns the server's redis:// URL.
func (p *Peer) URL() string { return "redis://" + p.Addr }

// Do sends one command in RESP2, on a connection of its own and without a password.
func (p *Peer) Do(args ...any) (any, error) {
	client := redis.NewClient(&redis.Options{Addr: p.Addr, Protocol: 2, MaxRetries: -1, ReadTimeout: patience, DisableIdentity: true})
	defer client.Close()
	return client.Do(context.Background(), args...).Result()
}

// Snapshot returns all the server's data as an RDB file, for Revive.
func (p *Peer) Snapshot() ([]byte, error) {
	if _, err := p.Do("SAVE"); err != nil {
		return nil, err
	}
	snapshot, err := os.ReadFile(p.snapshotPath())
	return snapshot, errors.Join(err, os.Remove(p.snapshotPath()))
}

// Revive kills the server, if it still runs, and starts another on the same
// port. That one holds the snapshot's data, or none if the snapshot is nil.
func (p *Peer) Revive(snapshot []byte) error {
	p.Kill()
	err := os.Remove(p.snapshotPath())
	if snapshot != nil {
		err = os.WriteFile(p.snapshotPath(), snapshot, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.startOn(p.Addr)
}

func (p *Peer) snapshotPath() string { return filepath.Join(p.dir, "dump.rdb") }

// awaitReply repeats a command until its reply, as fmt prints it, holds want.
func (p *Peer) awaitReply(want string, args ...any) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		reply, err := p.Do(args...)
		if err == nil && strings.Contains(fmt.Sprint(reply), want) {
			return nil
		}
		if time.Now().After(deadline) {
			return p.failure(errors.Join(fmt.Errorf("%v answers %v, without %q", args, reply, want), err))
		}
	}
}

// urlOf returns a URL that names all the servers, and ends in a parameter if there are several.
func urlOf(peers []*Peer) string {
	url, separator := peers[0].URL(), "?"
	for _, p := range peers[1:] {
		url += separator + "addr=" + p.Addr
		separator = "&"
	}
	return url
}

func hostAndPort(addr string) (host, port string) {
	host, port, _ = strings.Cut(addr, ":")
	return host, port
}
