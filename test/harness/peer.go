package harness

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strings"
)

// A Peer is a running Redis or Valkey.
type Peer struct {
	*Process
	// Flags are added to the command line. They may be changed before a Restart.
	Flags []string
	// Addr is the host:port address. Restart changes it, and Revive does not.
	Addr string

	program, dir string
	config       string // the file that a Sentinel needs
}

// StartRedis starts Redis 8.8 from PATH with its files in dir, and waits until
// it is ready. It persists nothing unless flags say so.
func StartRedis(dir string, flags ...string) (*Peer, error) {
	// Valkey installs a redis-server too, so the name alone proves nothing.
	return startPeer("redis-server", "Redis server v=8.8.", dir, flags)
}

// StartValkey is StartRedis for Valkey 9.1.
func StartValkey(dir string, flags ...string) (*Peer, error) {
	return startPeer("valkey-server", "Valkey server v=9.1.", dir, flags)
}

func startPeer(program, version, dir string, flags []string) (*Peer, error) {
	out, err := exec.Command(program, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("need %s (%sx) on PATH, where `make test` puts it: %w", program, version, err)
	}
	if !bytes.HasPrefix(out, []byte(version)) {
		return nil, fmt.Errorf("need %sx, but the %s on PATH is %q", version, program, bytes.TrimSpace(out))
	}
	p := &Peer{Flags: flags, program: program, dir: dir}
	if err := p.start(); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart kills the server, if it still runs, and starts another on the same files.
func (p *Peer) Restart() error {
	p.Kill()
	return p.start()
}

var peerReady = regexp.MustCompile(`Ready to accept connections|Sentinel ID is`)

func (p *Peer) start() error {
	// Port 0 means no TCP to Redis, so we pick a port, and someone else may take it first.
	for attempt := 1; ; attempt++ {
		addr, err := FreeAddr()
		if err != nil {
			return err
		}
		err = p.startOn(addr)
		if err == nil || attempt == 3 || !strings.Contains(err.Error(), "Address already in use") {
			return err
		}
	}
}

func (p *Peer) startOn(addr string) error {
	host, port := hostAndPort(addr)
	args := append([]string{"--bind", host, "--port", port, "--dir", p.dir, "--save", ""}, p.Flags...)
	if p.config != "" {
		args = append([]string{p.config}, args...)
	}
	process, _, err := startAndAwait(exec.Command(p.program, args...), peerReady)
	if err == nil {
		p.Process, p.Addr = process, addr
	}
	return err
}

// FreeAddr returns a loopback address on which nothing was listening a moment ago.
func FreeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
