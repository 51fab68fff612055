package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/trust"
)

// tlsFlags name the files of a server's certificate.
type tlsFlags struct{ cert, key string }

func (f *tlsFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.cert, "tls-cert", "", "PEM `file` of a certificate and its chain; both ports then take only TLS")
	flags.StringVar(&f.key, "tls-key", "", "PEM `file` of the certificate's private key")
	allowEnvironment(flags, "tls-cert", "tls-key")
}

// load returns nil for a server without TLS.
func (f *tlsFlags) load() (*tls.Certificate, error) {
	switch {
	case f.cert == "" && f.key == "":
		return nil, nil
	case f.cert == "" || f.key == "":
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	certificate, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return nil, fmt.Errorf("cannot use --tls-cert with --tls-key: %w", err)
	}
	return &certificate, nil
}

// serverTLS shows whichever certificate is current at each handshake.
func serverTLS(current func() *tls.Certificate) *tls.Config {
	// HTTP/2 is not offered, so that the cap on connections stays one on requests.
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current(), nil }}
}

type respListener struct {
	net.Listener
	settings *tls.Config
}

func (l respListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return respConn{tls.Server(conn, l.settings)}, nil
}

// A respConn is for a front that reads on after a deadline. A handshake that
// has met one stays failed, so its error must not look like one.
type respConn struct{ *tls.Conn }

func (c respConn) Read(into []byte) (int, error) {
	if c.Handshake() != nil {
		return 0, net.ErrClosed
	}
	return c.Conn.Read(into)
}

// trusting returns the settings of a client that trusts only the authorities in a file, or nil without one.
func trusting(flag, path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	authorities, err := trust.Authorities(path)
	if err != nil {
		return nil, exitf(exitUsage, "--%s: %w", flag, err)
	}
	return &tls.Config{RootCAs: authorities}, nil
}

func (c *client) newTransport() (*http.Transport, error) {
	settings, err := trusting("ca", c.ca)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = settings
	return transport, err
}

// tlsMismatch explains a call that failed over TLS, before anything was sent. For any other it returns nil.
func (c *client) tlsMismatch(cause error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return exitf(exitUnavailable, "cannot trust %s: %w; --ca or RECKON_CA names the file of an authority to trust", c.server, cause)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](cause); ok || errors.Is(cause, http.ErrSchemeMismatch) {
		return exitf(exitUnavailable, "%s does not speak TLS; try http://", c.server)
	}
	return nil
}

// plainToTLS is how net/http answers a request that came without TLS.
const plainToTLS = "Client sent an HTTP request to an HTTPS server.\n"
