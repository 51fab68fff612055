package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

// certify returns the files of a new certificate for loopback, which is its own authority.
func certify(t *testing.T) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "reckon"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return writeFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))),
		writeFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})))
}

func trusting(t *testing.T, cert string) *tls.Config {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(readFile(t, cert)))
	return &tls.Config{RootCAs: trusted}
}

func TestBothPortsTakeOnlyTLSAndTheCertificateReloads(t *testing.T) {
	cert, key := certify(t)
	s := start(t, rules, "--tls-cert", cert, "--tls-key", key)
	oldCA := writeFile(t, "ca.pem", readFile(t, cert))
	call := func(exitCode int, ca string, args ...string) string {
		return run(t, exitCode, append(args, "--server", "https://"+s.HTTP, "--ca", ca, "--token", secretOf("flag"))...)
	}
	silent, err := net.Dial("tcp", s.RESP)
	check(t, err)
	defer silent.Close()

	client := redis.NewClient(&redis.Options{Addr: s.RESP, Password: secretOf("flag"), TLSConfig: trusting(t, cert), ReadTimeout: -1})
	defer client.Close()
	check(t, client.Incr(t.Context(), "n").Err())
	expectWords(t, call(0, oldCA, "add", "n"), "2")
	expectWords(t, call(0, oldCA, "export", "--format", "csv"), "n,")
	call(0, oldCA, "import", writeFile(t, "counts.csv", "key,value\nm,5\n"))
	expectWords(t, call(5, "", "add", "n"), "--ca")
	expectWords(t, s.run(5, "flag", "add", "n"), "use https://")
	if err := s.connect("").do("AUTH " + secretOf("flag")).Err(); err == nil {
		t.Error("the RESP port answers without TLS")
	}

	flags := []string{"--upstream", "https://" + s.HTTP, "--upstream-ca", oldCA, "--upstream-token", secretOf("flag")}
	edge := &site{Server: harness.Reckon(t, harness.Options{Flags: flags}), t: t}
	expectWords(t, edge.expect(http.StatusOK, "", "GET /v1/counts?key=n", ""), `"value":2`)
	expectWords(t, run(t, 5, "add", "n", "--server", "https://"+edge.HTTP), "try http://")

	newCert, newKey := certify(t)
	check(t, os.Rename(newKey, key))
	expectWords(t, s.reload(rules), "the old settings stay in force", "does not match")
	call(0, oldCA, "get", "n")
	check(t, os.Rename(newCert, cert))
	s.reload(rules)
	call(5, oldCA, "get", "n")
	call(0, cert, "get", "n")

	// A handshake that never comes is given up, and a connection that has idled as long goes on.
	if _, err := io.ReadAll(silent); err != nil {
		t.Errorf("a silent connection ended with %v", err)
	}
	if n, err := client.Incr(t.Context(), "n").Result(); n != 3 {
		t.Errorf("got %d, %v on a connection from before the reload", n, err)
	}
}

func TestHalfACertificateStopsTheStart(t *testing.T) {
	cert, _ := certify(t)
	serve := []string{"serve", "--resp", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", t.TempDir(), "--tls-cert", cert}
	expectWords(t, run(t, 2, serve...), "go together")
	expectWords(t, run(t, 2, append(serve, "--tls-key", cert)...), "cannot use --tls-cert")
}
