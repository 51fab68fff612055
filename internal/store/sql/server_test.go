package sql

import (
	"errors"
	"strings"
	"testing"
)

func TestOldServersAreRefusedByName(t *testing.T) {
	for version, want := range map[string]string{
		"5.7.44-log":                      "MySQL 5.7, and reckon needs 8.0",
		"8.0.11":                          "",
		"10.5.27-MariaDB-ubu2004":         "MariaDB 10.5, and reckon needs 10.6",
		"5.5.5-10.6.4-MariaDB":            "",
		"11.4.2-MariaDB":                  "",
		"PostgreSQL 11.22 on x86_64":      "PostgreSQL 11.22, and reckon needs 12.0",
		"PostgreSQL 12.0 on x86_64":       "",
		"PostgreSQL 19beta1 on x86_64, 4": "",
	} {
		if err := checkVersion(version); (want == "") != (err == nil) || err != nil && (!errors.Is(err, ErrTooOld) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %v, want %q", version, err, want)
		}
	}
}
