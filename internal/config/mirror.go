package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"
)

// A Mirror keeps a column of the user's own table equal to the totals of some keys.
type Mirror struct {
	Source
	// SQL and Queue are URLs, which may hold passwords. Queue may be empty.
	SQL, Queue              string
	Table, IDColumn, Column string
	Every                   time.Duration
}

// A Source is all that the apply step knows of a Mirror, and all that a cluster stores.
type Source struct {
	Name string
	// Prefix is followed, in a key, by the id of its row.
	Prefix string
	// Field, if not empty, picks a field of hashes.
	Field string
	// Visitors picks the visitors of all time in place of the number.
	Visitors bool
	// Threshold, unless 0, is how far a count may move before it is urgent.
	Threshold int64
}

// Covers reports whether a key names a row.
func (s *Source) Covers(key []byte) bool {
	return len(key) > len(s.Prefix) && string(key[:len(s.Prefix)]) == s.Prefix
}

const (
	defaultMirrorPause = 5 * time.Second
	minMirrorPause     = 100 * time.Millisecond
)

// isName reports whether text is fit to name a mirror or a token.
func isName(text string, longest int) bool { return len(text) <= longest && nameForm.MatchString(text) }

var nameForm = regexp.MustCompile(`^\w[\w.-]*$`)

func readMirrors(top table) ([]*Mirror, error) {
	sections, err := top.sections("mirror")
	if err != nil {
		return nil, err
	}
	var mirrors []*Mirror
	for _, section := range sections {
		m, err := readMirror(section)
		if err != nil {
			return nil, err
		}
		for i, other := range mirrors {
			switch {
			case other.Name == m.Name:
				return nil, section.errorf("name", "there is already a mirror named %q, on line %d", m.Name, sections[i].line("name"))
			case other.SQL == m.SQL && other.Table == m.Table && other.Column == m.Column:
				return nil, section.errorf("column", "the mirror %q already writes this column", other.Name)
			}
		}
		mirrors = append(mirrors, m)
	}
	return mirrors, nil
}

func readMirror(section table) (*Mirror, error) {
	m := &Mirror{Every: defaultMirrorPause}
	for _, setting := range section.settings() {
		if err := m.set(setting, section.values[setting]); err != nil {
			return nil, section.errorf(setting, "%w", err)
		}
	}
	for _, setting := range []string{"name", "prefix", "sql", "table", "id_column", "column"} {
		if !section.has(setting) {
			return nil, section.errorf(setting, "the mirror has no %s", setting)
		}
	}
	if strings.EqualFold(m.Column, m.IDColumn) {
		return nil, section.errorf("column", "column and id_column are both %q", m.Column)
	}
	return m, nil
}

// set gives a mirror one setting from the file.
func (m *Mirror) set(setting string, value any) error {
	switch setting {
	case "name":
		if err := assign(&m.Name, setting, value, wantText); err != nil || isName(m.Name, 64) {
			return err
		}
		return errors.New("name must be 1 to 64 letters, digits, dots, dashes and underscores")
	case "prefix":
		return assign(&m.Prefix, setting, value, wantText)
	case "field":
		return assignFilled(&m.Field, setting, value)
	case "visitors":
		return assign(&m.Visitors, setting, value, wantSwitch)
	case "sql":
		return assignURL(&m.SQL, setting, value)
	case "queue":
		return assignURL(&m.Queue, setting, value)
	case "table":
		return assignFilled(&m.Table, setting, value)
	case "id_column":
		return assignFilled(&m.IDColumn, setting, value)
	case "column":
		return assignFilled(&m.Column, setting, value)
	case "every":
		if err := assignDuration(&m.Every, setting, value); err != nil || m.Every >= minMirrorPause {
			return err
		}
		return fmt.Errorf("every must be at least %v", minMirrorPause)
	case "threshold":
		if err := assign(&m.Threshold, setting, value, wantNumber); err != nil || m.Threshold > 0 {
			return err
		}
		return errors.New("threshold must be at least 1; leave it out to sync by the clock alone")
	default:
		return fmt.Errorf("unknown setting %q; a mirror takes name, prefix, field, visitors, "+
			"sql, table, id_column, column, every, threshold and queue", setting)
	}
}

func assignFilled(target *string, setting string, value any) error {
	if err := assign(target, setting, value, wantText); err != nil || *target != "" {
		return err
	}
	return fmt.Errorf("%s is empty", setting)
}

var variable = regexp.MustCompile(`\$\{([a-zA-Z_]\w*)\}`)

// assignURL fills in each ${VARIABLE}. One that stands in the user or the
// password is percent-encoded, so that it may hold any character.
func assignURL(target *string, setting string, value any) error {
	err := assignFilled(target, setting, value)
	if err != nil {
		return err
	}
	*target, err = fillVariables(setting, *target, func(before, content, after string) string {
		if strings.Contains(before, "://") && strings.Contains(after, "@") {
			return strings.ReplaceAll(url.QueryEscape(content), "+", "%20")
		}
		return content
	})
	return err
}

// fillVariables replaces each ${VARIABLE} by its content, or by what encode, if not nil, makes of that.
func fillVariables(setting, text string, encode func(before, content, after string) string) (string, error) {
	if strings.Contains(variable.ReplaceAllString(text, ""), "${") {
		return "", fmt.Errorf("%s has a ${ that does not start a variable such as ${DB_PASSWORD}", setting)
	}
	var filled strings.Builder
	done := 0
	for _, at := range variable.FindAllStringSubmatchIndex(text, -1) {
		name := text[at[2]:at[3]]
		content := os.Getenv(name)
		if content == "" {
			return "", fmt.Errorf("%s needs the environment variable %s, which is not set or is empty", setting, name)
		}
		if encode != nil {
			content = encode(text[:at[0]], content, text[at[1]:])
		}
		filled.WriteString(text[done:at[0]] + content)
		done = at[1]
	}
	return filled.String() + text[done:], nil
}
