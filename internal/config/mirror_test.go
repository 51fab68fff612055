package config

import (
	"bytes"
	"strings"
	"testing"
)

const aMirror = `[[mirror]]
name = "views"
prefix = "a:view:"
sql = "mysql://app:${TEST_PASSWORD}@db/blog"
table = "articles"
id_column = "id"
column = "views"
`

func parseMirrors(t *testing.T, text string) *Config {
	t.Helper()
	t.Setenv("TEST_PASSWORD", "s3 cret@/?")
	c, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestVariablesFillAMirrorsURLsAndAreNotStored(t *testing.T) {
	t.Setenv("TEST_QUEUE", "redis://:pw@cache")
	c := parseMirrors(t, aMirror+`queue = "${TEST_QUEUE}?list=l"`)
	if m := c.Mirror("views"); m.SQL != "mysql://app:s3%20cret%40%2F%3F@db/blog" || m.Queue != "redis://:pw@cache?list=l" {
		t.Errorf("the URLs are %q and %q", m.SQL, m.Queue)
	}
	text := c.Encode()
	stored, err := Decode(text)
	if err != nil || bytes.Contains(text, []byte("://")) || !bytes.Equal(stored.Encode(), text) || len(stored.Rule([]byte("a:view:1")).Sources) != 1 {
		t.Errorf("stored as %s: %v", text, err)
	}
}

func TestOnlyRulesThatCanHaveAMirrorsKeysKnowIt(t *testing.T) {
	c := parseMirrors(t, aMirror+"[[rule]]\nprefix = 'a:'\n[[rule]]\nprefix = 'a:view:1'\n[[rule]]\nprefix = 'a:like:'")
	for key, want := range map[string]int{"a:view:2": 1, "a:view:12": 1, "a:like:2": 0, "b": 0} {
		if got := len(c.Rule([]byte(key)).Sources); got != want {
			t.Errorf("the rule of %s has %d sources, want %d", key, got, want)
		}
	}
}

func TestMistakesInAMirrorAreNamedWithoutItsPassword(t *testing.T) {
	t.Setenv("TEST_PASSWORD", "secret")
	for text, want := range map[string]string{
		aMirror + `queue = "redis://:secret@${TEST_UNSET}"`: "f:8: queue needs the environment variable TEST_UNSET",
		aMirror + `queue = "redis://:secret@${oops"`:        "f:8: queue has a ${",
		aMirror + `queue = "redis://:secret@cache`:          "f:8: ",
		aMirror + `every = "1ms"`:                           "every must be at least",
		aMirror + `threshold = 0`:                           "threshold must be at least 1",
		aMirror + `field = ""`:                              "field is empty",
		aMirror + `colum = "x"`:                             `unknown setting "colum"`,
		aMirror + aMirror:                                   `f:9: there is already a mirror named "views", on line 2`,
		aMirror + strings.Replace(aMirror, "views", "b", 1): `the mirror "views" already writes this column`,
		strings.Replace(aMirror, "table", "#", 1):           "the mirror has no table",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
