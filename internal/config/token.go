package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Access is how much a token may do. Each level includes those below it, and 0 is nothing.
type Access uint8

const (
	// ReadAccess sees counts and changes nothing.
	ReadAccess Access = iota + 1
	// WriteAccess also counts, sets, deletes and holds.
	WriteAccess
	// AdminAccess also imports, exports and backs up.
	AdminAccess
)

var accessNames = []string{ReadAccess: "read", WriteAccess: "write", AdminAccess: "admin"}

func (a Access) String() string { return accessNames[a] }

// DefaultTokenName is Redis's name for the user of a client that gives none. No [[token]] has it.
const DefaultTokenName = "default"

// A Token is a [[token]] section. A cluster does not store it, and a relay does not learn it.
type Token struct {
	Name   string
	Access Access
	// Prefixes, unless nil, are those of the only keys that the token reaches.
	Prefixes Prefixes

	// secrets are as written, with their variables.
	secrets []string
	// place is the file and the line of those.
	place string
}

// Tokens returns the file's tokens. A config from Decode has none.
func (c *Config) Tokens() []*Token { return c.tokens }

// Secrets returns what clients may give for the token. Variables are filled in
// only now, so that a command that reads the file for its rules needs none of them.
func (t *Token) Secrets() ([]string, error) {
	secrets := make([]string, len(t.secrets))
	for i, written := range t.secrets {
		var err error
		if secrets[i], err = fillVariables("secret", written, nil); err == nil {
			err = CheckSecret(secrets[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.place, err)
		}
	}
	return secrets, nil
}

// CheckSecret refuses a secret that an HTTP header could not carry unchanged.
func CheckSecret(secret string) error {
	if secret != strings.TrimSpace(secret) || strings.ContainsFunc(secret, unicode.IsControl) {
		return errors.New("the token must not start or end with a space, nor hold a line break or other control character")
	}
	return nil
}

func readTokens(top table) ([]*Token, error) {
	sections, err := top.sections("token")
	if err != nil {
		return nil, err
	}
	var tokens []*Token
	for _, section := range sections {
		t, err := readToken(section)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(tokens, func(other *Token) bool { return other.Name == t.Name }); i >= 0 {
			return nil, section.errorf("name", "there is already a token named %q, on line %d", t.Name, sections[i].line("name"))
		}
		tokens = append(tokens, t)
	}
	return tokens, nil
}

func readToken(section table) (*Token, error) {
	t := &Token{place: fmt.Sprintf("%s:%d", section.file, section.line("secret"))}
	for _, setting := range section.settings() {
		if err := t.set(setting, section.values[setting]); err != nil {
			return nil, section.errorf(setting, "%w", err)
		}
	}
	for _, setting := range []string{"name", "secret", "access"} {
		if !section.has(setting) {
			return nil, section.errorf(setting, "the token has no %s", setting)
		}
	}
	return t, nil
}

// set gives a token one setting from the file. Its errors quote no value, since a secret may be on the wrong line.
func (t *Token) set(setting string, value any) error {
	text, isText := value.(string)
	switch setting {
	case "name":
		// A name is short, since it goes in front of its token's ids, and has no slash, which ends it there.
		if t.Name = text; !isName(text, 32) || text == DefaultTokenName {
			return fmt.Errorf("name must be 1 to 32 letters, digits, dots, dashes and underscores, in quotes, and not %q", DefaultTokenName)
		}
	case "secret":
		if isText {
			value = []any{text}
		}
		if t.secrets = filledTexts(value); t.secrets == nil {
			return errors.New("secret must be text in quotes, or a list of such, and not empty")
		}
	case "access":
		level := slices.Index(accessNames, strings.ToLower(text))
		if level < 1 {
			return errors.New(`access must be "read", "write" or "admin"`)
		}
		t.Access = Access(level)
	case "prefixes":
		if t.Prefixes = newPrefixes(filledTexts(value)); t.Prefixes == nil {
			return errors.New(`prefixes must be a list such as ["shop:", "stock:"], with none empty; leave it out to reach all keys`)
		}
	default:
		return fmt.Errorf("unknown setting %q; a token takes name, secret, access and prefixes", setting)
	}
	return nil
}

// filledTexts returns nil for anything but a list of texts that are not empty.
func filledTexts(value any) (texts []string) {
	list, _ := value.([]any)
	for _, item := range list {
		text, _ := item.(string)
		if text == "" {
			return nil
		}
		texts = append(texts, text)
	}
	return texts
}
