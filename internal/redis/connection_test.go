//go:build external

package redis_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/redis"
	"github.com/reckon/reckon/test/harness"
)

func TestADatabaseBelongsToOneInstance(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		ours, theirs := open(t, server.URL()), redis.Options{URL: server.URL(), Instance: "theirs"}
		open(t, server.URL())
		_, err := redis.Open(t.Context(), theirs)
		is(t, err, redis.ErrForeign)

		do(t, server, "FLUSHALL")
		must(t, ours.Claim(t.Context()))
		_, err = redis.Open(t.Context(), theirs)
		is(t, err, redis.ErrForeign)

		do(t, server, "FLUSHALL")
		other, err := redis.Open(t.Context(), theirs)
		must(t, err)
		defer other.Close()
		is(t, ours.Claim(t.Context()), redis.ErrForeign)
		must(t, partition{t, other, 0}.replace(at(1, 1, 0)))
		is(t, partition{t, ours, 0}.check(), redis.ErrMissing)
		open(t, server.URL()+"/1")
	})
}

func TestCallsFailWhileRedisIsAwayAndThenWorkAgain(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		var log strings.Builder
		cache, err := redis.Open(t.Context(), redis.Options{URL: server.URL(), Instance: instance, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		must(t, err)
		defer cache.Close()
		p := partition{t, cache, 0}
		must(t, p.replace(at(1, 1, 0), "ca", "1"))
		snapshot, err := server.Snapshot()
		must(t, err)
		must(t, p.publish(at(1, 1, 0), at(1, 2, 0), "ca", "2"))

		server.Kill()
		for range 20 {
			isAway(t, p.check())
			isAway(t, p.publish(at(1, 2, 0), at(1, 2, 0)))
		}
		must(t, server.Revive(snapshot))
		is(t, p.publish(at(1, 2, 0), at(1, 3, 0), "cb", "1"), redis.ErrDiverged)
		p.holds(at(1, 1, 0), "ca", "1", "cb", unknown)
		if text := log.String(); strings.Count(text, "does not answer") != 1 || strings.Count(text, "answers again") != 1 {
			t.Errorf("one outage was logged as:\n%s", text)
		}

		must(t, server.Revive(nil))
		eventually(t, p.check, redis.ErrMissing)
	})
}

func TestALostReplyEndsTheCallAndIsNotRetried(t *testing.T) {
	server := harness.Redis(t)
	proxy := harness.NewProxy(t, server.Addr)
	p, direct := partition{t, open(t, "redis://"+proxy.Addr+"?write_timeout=1s"), 0}, partition{t, open(t, server.URL()), 0}
	must(t, p.replace(at(1, 1, 0)))
	for range 100 { // opens all of the client's connections
		must(t, p.publish(at(1, 1, 0), at(1, 1, 0)))
	}

	proxy.DropReplies()
	isAway(t, p.publish(at(1, 1, 0), at(1, 2, 0), "ca", "2"))
	direct.holds(at(1, 2, 0), "ca", "2")
	proxy.Heal()
	eventually(t, func() error { return p.publish(at(1, 1, 0), at(1, 2, 0), "ca", "2") }, redis.ErrDiverged)
}

// isAway requires an error that claims nothing about the live hash.
func isAway(t *testing.T, err error) {
	t.Helper()
	if err == nil || errors.Is(err, redis.ErrMissing) || errors.Is(err, redis.ErrDiverged) {
		t.Fatalf("got %v; want a failure to reach Redis", err)
	}
}

func TestPasswordsAndTLS(t *testing.T) {
	const password = "secret/@?"
	cert, key := selfSigned(t)
	stranger, _ := selfSigned(t)
	secure, err := harness.FreeAddr()
	must(t, err)
	_, port, _ := net.SplitHostPort(secure)
	right, identity := url.QueryEscape(password), "cert="+url.QueryEscape(cert)+"&key="+url.QueryEscape(key)
	overTLS := func(password, ca, identity string) string {
		return fmt.Sprintf("rediss://:%s@%s/2?ca=%s&%s", password, secure, url.QueryEscape(ca), identity)
	}
	onEachServer(t, func(t *testing.T, server *harness.Peer) {
		for _, url := range []string{"redis://:" + right + "@" + server.Addr, "redis://default:" + right + "@" + server.Addr + "/1?protocol=2", overTLS(right, cert, identity)} {
			p := partition{t, open(t, url), 0}
			must(t, p.replace(at(1, 1, 0), "ca", "1"))
			p.holds(at(1, 1, 0), "ca", "1", "cb", unknown)
		}
		for url, want := range map[string]string{
			server.URL():                                    "NOAUTH",
			"redis://:secret2@" + server.Addr:               "WRONGPASS",
			"redis://:" + right + "@" + server.Addr + "/99": "out of range",
			overTLS("secret2", cert, identity):              "WRONGPASS",
			overTLS(right, stranger, identity):              "unknown authority",
			overTLS(right, cert, ""):                        secure,
		} {
			_, err := redis.Open(t.Context(), redis.Options{URL: url, Instance: instance})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: %v; want an error with %q and without the password", url, err, want)
			}
		}
	}, "--requirepass", password, "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
}

// selfSigned writes a certificate for 127.0.0.1 that is its own authority, and its key.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", certDER), write("PRIVATE KEY", keyDER)
}
