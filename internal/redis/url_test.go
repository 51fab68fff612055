package redis

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBadURLsAreExplainedWithoutTheirPassword(t *testing.T) {
	for url, want := range map[string]string{
		"":                                              "must look like",
		"127.0.0.1:1":                                   "must look like",
		"http://:secret@127.0.0.1:1":                    "must look like",
		"redis://:secret@":                              "must look like",
		"redis://:secret%zz@127.0.0.1:1":                "percent-encoded",
		"redis://:secret/x@127.0.0.1:1":                 "percent-encoded",
		"redis://user:1/secret@127.0.0.1:1":             "percent-encoded",
		"redis://user:1#secret@127.0.0.1:1":             "percent-encoded",
		"redis://user:1?secret@127.0.0.1:1":             "a parameter other than",
		"redis://127.0.0.1:1?password=secret":           "a parameter other than",
		"redis://:secret@127.0.0.1:1?dial_timeout=soon": "timeouts such as",
		"redis://:secret@127.0.0.1:1?ca=url_test.go":    "needs a rediss://",
		"rediss://:secret@127.0.0.1:1?ca=url_test.go":   "no PEM certificate",
		"rediss://:secret@127.0.0.1:1?ca=absent.pem":    "absent.pem",
		"rediss://:secret@127.0.0.1:1?cert=url_test.go": "go together",
	} {
		if _, err := Settings(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v; want an error with %q and without the password", url, err, want)
		}
	}
}

func TestSentinelsGetTheirOwnPasswordAndTheSameTransport(t *testing.T) {
	got, err := Settings("rediss://app:p%40ss@127.0.0.1:1/3?addr=127.0.0.1:2&master_set=main&sentinel_username=eye&sentinel_password=other&dial_timeout=7s")
	if err != nil {
		t.Fatal(err)
	}
	if got.Username != "app" || got.Password != "p@ss" || got.SelectDB != 3 || !slices.Equal(got.InitAddress, []string{"127.0.0.1:1", "127.0.0.1:2"}) {
		t.Errorf("settings = %+v", got)
	}
	if s := got.Sentinel; s.MasterSet != "main" || s.Username != "eye" || s.Password != "other" || s.TLSConfig == nil || s.Dialer.Timeout != 7*time.Second {
		t.Errorf("the Sentinels' settings = %+v", s)
	}
}
