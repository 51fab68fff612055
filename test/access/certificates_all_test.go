//go:build all

package access

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestAClusterShowsItsCertificateToEachServer(t *testing.T) {
	cert, key := certify(t)
	identity := "&cert=" + cert + "&key=" + key

	broker := harness.Kafka(t, harness.KafkaOptions{Secure: true, Properties: []string{
		"listener.name.sasl_ssl.ssl.client.auth=required", "ssl.truststore.type=PEM", "ssl.truststore.location=" + cert,
	}})

	for name, start := range map[string]func(t *testing.T, cert, key string) (url, identity string){
		"mariadb": mariaDBThatWants, "postgres": postgresThatWants,
	} {
		t.Run(name, func(t *testing.T) {
			cacheAddress, err := harness.FreeAddr()
			check(t, err)
			_, cachePort, _ := net.SplitHostPort(cacheAddress)
			harness.Redis(t, "--tls-port", cachePort, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
			database, databaseIdentity := start(t, cert, key)
			flags := []string{
				"--kafka", fmt.Sprintf("kafka://%s:%s@%s/%s?sasl=plain&tls=true&ca=%s%s",
					harness.KafkaUser, harness.KafkaPassword, broker.SecureAddress, name, broker.CAFile, identity),
				"--redis", "rediss://" + cacheAddress + "?ca=" + cert + identity,
				"--sql", database + databaseIdentity,
			}
			s := &site{Server: harness.Reckon(t, harness.Options{Config: rules, Flags: flags}), t: t}
			for _, key := range []string{"strong", "mine2:buffered"} {
				expectWords(t, run(t, 0, "add", key, "7", "--server", s.URL()), "7")
				expectWords(t, s.expect(http.StatusOK, "", "GET /v1/counts?key="+key, ""), `"value":7`)
			}

			for i := 1; i < len(flags); i += 2 {
				without := slices.Clone(flags)
				without[i] = strings.TrimSuffix(strings.TrimSuffix(flags[i], identity), databaseIdentity)
				refusal := run(t, 1, append([]string{"serve", "--resp", "127.0.0.1:0", "--http", "127.0.0.1:0"}, without...)...)
				expectWords(t, refusal, map[string]string{"--kafka": "Kafka", "--redis": "redis", "--sql": "database"}[flags[i-1]])
			}
		})
	}
}

func mariaDBThatWants(t *testing.T, cert, key string) (url, identity string) {
	server := harness.DatabaseFor(t, harness.StartMariaDB, "--ssl-ca="+cert)
	url, err := server.NewDatabase()
	check(t, err)
	db, err := harness.OpenSQL(url)
	check(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "ALTER USER "+harness.DatabaseUser+" REQUIRE X509")
	check(t, err)
	return url + "?ca=" + server.CAFile, "&cert=" + cert + "&key=" + key
}

func postgresThatWants(t *testing.T, cert, key string) (url, identity string) {
	server := harness.DatabaseFor(t, harness.StartPostgres)
	url, err := server.NewDatabase()
	check(t, err)
	// The server may run as another user, who can read only its own directory.
	for setting, text := range map[string]string{
		"ssl_ca_file": readFile(t, cert),
		"hba_file":    "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n",
	} {
		path := filepath.Join(filepath.Dir(server.CAFile), setting)
		check(t, os.WriteFile(path, []byte(text), 0o644))
		server.Flags = append(server.Flags, "--"+setting+"="+path)
	}
	check(t, server.Restart())
	return url + "?sslmode=verify-full&sslrootcert=" + server.CAFile, "&sslcert=" + cert + "&sslkey=" + key
}
