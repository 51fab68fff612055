package config

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

const aToken = "[[token]]\nname = 'shop'\naccess = 'write'\n"

func parseTokens(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTokensAndPublicAreNoPartOfTheStoredRules(t *testing.T) {
	const rule = "[[rule]]\nprefix = 'a:'\n"
	c := parseTokens(t, rule+"public = true\n"+aToken+"secret = ['old', 'x-${TEST_TOKEN}']\nprefixes = ['b:', 'a:1', 'a:']")
	if !bytes.Equal(c.Encode(), parseTokens(t, rule).Encode()) {
		t.Errorf("stored as %s", c.Encode())
	}
	token := c.Tokens()[0]
	if _, err := token.Secrets(); err == nil || !strings.HasPrefix(err.Error(), "f:7: secret needs the environment variable TEST_TOKEN") {
		t.Errorf("without the variable, got %v", err)
	}
	t.Setenv("TEST_TOKEN", "a@b/c")
	if secrets, err := token.Secrets(); !slices.Equal(secrets, []string{"old", "x-a@b/c"}) || !slices.Equal(token.Prefixes, Prefixes{"a:", "b:"}) {
		t.Errorf("got %q, %v and the prefixes %q", secrets, err, token.Prefixes)
	}
}

func TestMistakesInATokenAreNamedWithoutItsSecret(t *testing.T) {
	const whole = aToken + "secret = '1pa55'\n"
	for text, want := range map[string]string{
		aToken:                         "f:1: the token has no secret",
		aToken + "secret = ''":         "f:4: secret must be text",
		aToken + "secret = 1pa55":      "f:4: the line is not valid TOML",
		aToken + "secret = '1pa55":     "f:4: the line is not valid TOML",
		aToken + "secret = [\n'1pa55]": "f:5: ",
		aToken + "password = '1pa55'":  `unknown setting "password"`,
		whole + "prefixes = []":        "f:5: prefixes must be a list",
		whole + "prefixes = ['a', '']": "prefixes must be a list",
		whole + "prefixes = 'a'":       "prefixes must be a list",
		whole + "prefix = 'a'":         `unknown setting "prefix"`,
		whole + whole:                  `f:6: there is already a token named "shop", on line 2`,
		"[[token]]\naccess = '1pa55'":  `access must be "read", "write" or "admin"`,
		"[[token]]\nname = 'a/1pa55'":  "name must be",
		"[[token]]\nname = 'default'":  "name must be",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "pa55") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARelayLearnsOnlyTheRulesOfItsKeys(t *testing.T) {
	all := parseTokens(t, "[[rule]]\nprefix = 'v:'\nclass = 'buffered'\ntop = true\n[[rule]]\nprefix = 'v:1:x'\nclass = 'eventual'\n[[rule]]\nprefix = 'v:2'")
	for _, scope := range []Prefixes{{"v:1"}, {}} {
		text := all.Within(scope).Encode()
		learnt, err := Decode(text)
		if err != nil || bytes.Contains(text, []byte("v:2")) {
			t.Fatalf("sent as %s: %v", text, err)
		}
		for _, key := range []string{"v:1", "v:1:x9", "v:", "v:3", "w"} {
			want := outOfScope
			if scope.Cover([]byte(key)) {
				want = all.Rule([]byte(key))
			}
			if got := learnt.Rule([]byte(key)); got.Prefix != want.Prefix || got.Class != want.Class || !slices.Equal(got.Rankings, want.Rankings) {
				t.Errorf("within %q, %s has the rule %+v", scope, key, got)
			}
		}
	}
}
