package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// The account of a Broker's secure listener.
const (
	KafkaUser     = "reckon"
	KafkaPassword = "kafka-test-password"
)

// secure writes the secure listener's certificate and returns its settings.
func (b *Broker) secure(dir string) ([]string, error) {
	certificate, key, err := kafkaCertificate()
	if err != nil {
		return nil, err
	}
	b.CAFile = filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(b.CAFile, certificate, 0o600); err != nil {
		return nil, err
	}
	keystore := filepath.Join(dir, "keystore.pem")
	if err := os.WriteFile(keystore, append(key, certificate...), 0o600); err != nil {
		return nil, err
	}
	const (
		listener = "listener.name.sasl_ssl."
		modules  = ".sasl.jaas.config=org.apache.kafka.common.security."
	)
	return []string{
		"ssl.keystore.type=PEM",
		"ssl.keystore.location=" + filepath.ToSlash(keystore),
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		listener + "plain" + modules + fmt.Sprintf("plain.PlainLoginModule required user_%s=%q;", KafkaUser, KafkaPassword),
		listener + "scram-sha-256" + modules + "scram.ScramLoginModule required;",
		listener + "scram-sha-512" + modules + "scram.ScramLoginModule required;",
	}, nil
}

// scramUsers returns the flags that store the account when the storage is formatted.
func scramUsers() []string {
	account := fmt.Sprintf("=[name=%s,password=%s]", KafkaUser, KafkaPassword)
	return []string{"--add-scram", "SCRAM-SHA-256" + account, "--add-scram", "SCRAM-SHA-512" + account}
}

// kafkaCertificate makes a self-signed certificate for 127.0.0.1 and its key, both as PEM.
func kafkaCertificate() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kafka"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
	}
	if certificate, err = x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private); err != nil {
		return nil, nil, err
	}
	if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), nil
}
