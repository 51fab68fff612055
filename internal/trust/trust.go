// Package trust reads the files by which a TLS client and its server know each other.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Files name a client's PEM files. An empty name is a file that was not given.
type Files struct {
	// CA holds the authorities to trust in place of the system's.
	CA string
	// Cert and Key are what the client shows to a server that asks.
	Cert, Key string
}

// AddTo reads the files into a client's settings. Its errors call them ca, cert and key, as the URLs do.
func (f Files) AddTo(settings *tls.Config) (err error) {
	if f.CA != "" {
		if settings.RootCAs, err = Authorities(f.CA); err != nil {
			return fmt.Errorf("ca: %w", err)
		}
	}
	switch {
	case f.Cert == "" && f.Key == "":
		return nil
	case f.Cert == "" || f.Key == "":
		return errors.New("cert and key go together")
	}
	certificate, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return fmt.Errorf("cert and key: %w", err)
	}
	settings.Certificates = []tls.Certificate{certificate}
	return nil
}

// Authorities returns those in a PEM file, which must hold at least one.
func Authorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return authorities, nil
}
