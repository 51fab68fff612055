package sql

import (
	"log/slog"
	"strings"
	"testing"
)

func TestBadURLsAreExplainedWithoutTheirPassword(t *testing.T) {
	for url, want := range map[string]string{
		"":                                             "must start with",
		"u:hunter2@tcp(127.0.0.1)/d":                   "want SCHEME://",
		"oracle://u:hunter2@127.0.0.1/d":               "must start with",
		"mysql://u:hunter2/d":                          "percent-encoded",
		"mysql://u:hunter2%zz@127.0.0.1/d":             "percent-encoded",
		"mysql://u:1/hunter2@127.0.0.1/d":              "percent-encoded",
		"mysql://u:1?hunter2@127.0.0.1/d":              "percent-encoded",
		"postgres://u:1#hunter2@127.0.0.1/d":           "percent-encoded",
		"mysql://u:hunter2@127.0.0.1":                  "a host and a database",
		"mysql://u@127.0.0.1/d?password=hunter2":       `unknown setting "password"`,
		"mysql://u:hunter2@127.0.0.1/d?tls=maybe":      "tls must be",
		"mysql://u:hunter2@127.0.0.1/d?tls=false&ca=f": "tls must be",
		"mysql://u:hunter2@127.0.0.1/d?ca=missing":     "ca: open missing",
		"mysql://u:hunter2@127.0.0.1/d?ca=db.go":       "no PEM certificate",
		"mysql://u:hunter2@127.0.0.1/d?cert=missing":   "cert and key",

		"postgres://u:hunter2@127.0.0.1/d?sslmode=maybe":                           "sslmode",
		"postgres://u@127.0.0.1/d?password=hunter2&connect_timeout=soon":           "connect_timeout",
		"postgres://u:hunter2@127.0.0.1/d?target_session_attrs=some":               "target_session_attrs",
		"postgres://u:hunter2@127.0.0.1:99999/d":                                   "port",
		"postgres://u:hunter2@127.0.0.1/d?sslmode=verify-full&sslrootcert=missing": "missing",
	} {
		_, _, err := parseURL(url, slog.Default())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", url, err, want)
		}
	}
}

func TestOtherSpellingsOfAURL(t *testing.T) {
	for url, want := range map[string]*dialect{
		"mariadb://u@[::1]/d":                 mysqlDialect,
		"mysql://u:p@ss@127.0.0.1/d":          mysqlDialect,
		"postgresql:///d?host=/run/somewhere": postgresDialect,

		"postgres://u:p@127.0.0.1:1,127.0.0.1:2/d?target_session_attrs=read-write": postgresDialect,
	} {
		if got, _, err := parseURL(url, slog.Default()); err != nil || got != want {
			t.Errorf("%s: another dialect, or %v", url, err)
		}
	}
}
