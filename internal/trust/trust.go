// Package trust reads the certificate authorities by which a client knows its server.
package trust

import (
	"crypto/x509"
	"fmt"
	"os"
)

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
