package config_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
)

const sample = `# A shop.
[[rule]]
prefix = "video:"
class = "buffered"
max_keys = 1_000_000

[[rule]]
prefix = "stock:"
min = 0
max = 500
`

func TestLoadReadsRulesHoweverTheFileWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"plain":            sample,
		"byte order mark":  "\uFEFF" + sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"no final newline": strings.TrimSpace(sample),
		"inline tables":    `rule = [{prefix = "video:", class = "Buffered", max_keys = 1000000}, {prefix = "stock:", min = 0, max = 500}]`,
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "reckon.toml")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			c, err := config.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			if r := c.Rule([]byte("video:1")); r.Class != config.Buffered || r.MaxKeys != 1_000_000 || r.Min != math.MinInt64 {
				t.Errorf("video:1 has the rule %+v", r)
			}
			if r := c.Rule([]byte("stock:1")); r.Class != config.Strong || r.Min != 0 || r.Max != 500 {
				t.Errorf("stock:1 has the rule %+v", r)
			}
			if r := c.Rule([]byte("other")); r.Prefix != "" || r.Class != config.Strong || r.Max != math.MaxInt64 {
				t.Errorf("other has the rule %+v", r)
			}
		})
	}
}

func TestLoadReportsAMissingFile(t *testing.T) {
	if _, err := config.Load(filepath.Join(t.TempDir(), "absent.toml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const first = "[[rule]]\nprefix = \"a\"\n"
	for _, c := range []struct{ text, want string }{
		{"\nport = 1", `f.toml:2: unknown setting "port"`},
		{first + "[server]\nport = 1", `f.toml:3: unknown setting "server"`},
		{first + "[[rules]]\nprefix = \"b\"", `f.toml:3: unknown setting "rules"`},
		{first + "zz = 1\naa = 1", `f.toml:3: unknown setting "zz"`},
		{first + "min = 1\nMin = 2", `f.toml:4: unknown setting "Min"`},
		{first + "\n[rule.extra]\nx = 1", `f.toml:4: unknown setting "extra"`},
		{first + "min = 1\nmin = 2", "f.toml:4: "},
		{first + "class = strong", "f.toml:3: "},
		{first + `class = "fast"`, `f.toml:3: class is "fast"`},
		{first + "class = 1", "f.toml:3: class must be text"},
		{first + "min = 1.5", "f.toml:3: min must be a whole number"},
		{first + `max = "5"`, "f.toml:3: max must be a whole number"},
		{first + "max = 9223372036854775808", "f.toml:3: "},
		{first + "max_keys = 0", "f.toml:3: max_keys must be at least 1"},
		{first + "max = 1\nmin = 2", "f.toml:4: min 2 is above max 1"},
		{first + "class = \"eventual\"\nmax = 2", "f.toml:4: max needs the class strong"},
		{first + `visitors = "exact"`, `f.toml:3: visitors must be "sketch" or "set"`},
		{first + "keep_visitors = 7", "f.toml:3: keep_visitors must be a duration in quotes"},
		{first + `keep_visitors = "36h"`, "f.toml:3: keep_visitors must be whole days"},
		{first + `keep_history = "0d"`, "f.toml:3: keep_history must be whole days"},
		{first + `keep_history = "3661d"`, "f.toml:3: keep_history must be whole days"},
		{first + `keep_history = "1y"`, `f.toml:3: keep_history: "1y" is not a duration`},
		{first + `repeat_window = "999ms"`, "f.toml:3: repeat_window must be at least 1s"},
		{first + `history = "true"`, "f.toml:3: history must be true or false"},
		{first + "top = 10", "f.toml:3: top must be true or false"},
		{first + `timezone = "UTC"`, "f.toml:3: timezone is for all rules"},
		{`timezone = "Asia/Beijing"`, `f.toml:1: timezone is "Asia/Beijing"`},
		{`timezone = "Local"`, `f.toml:1: timezone is "Local"`},
		{`timezone = ""`, `f.toml:1: timezone is ""`},
		{"timezone = 8", `f.toml:1: timezone is "8"`},
		{first + first, `f.toml:4: the prefix "a" already has a rule, on line 2`},
		{first + "[[rule]]\nmin = 0", "f.toml:3: the rule has no prefix"},
		{"\n[rule]\nprefix = \"a\"", "f.toml:2: each rule starts with [[rule]]"},
		{"rule = [1]", "f.toml:1: each rule starts with [[rule]]"},
		{"\nrule = [{prefix = 1}]", "f.toml:2: prefix must be text"},
	} {
		if _, err := config.Parse("f.toml", []byte(c.text)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestInvisibleMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\xff\xfe#\x00":                 "is not UTF-8",
		"# caf\xe9":                     "is not UTF-8",
		"\r\ntimezone =\u00a0'UTC'\r\n": `in "timezone =\u00a0'UTC'"`,
	} {
		if _, err := config.Parse("f.toml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

// FuzzParse tries some text as a date, as a duration, as stored rules and as a file.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2027-01-31", "1d12h", "106751d23h", `{"Rules":[null]}`, string(config.Default().Encode())} {
		f.Add(seed)
	}
	f.Add(sample)
	f.Add("a.b.'c' = {d = [1]}\n[[x.y]]\n[x.y.z]\n\"\" = 1")
	f.Fuzz(func(t *testing.T, text string) {
		if date, err := config.ParseDate(text); err == nil && (date < 1 || date.String() != text) {
			t.Errorf("%q was read as %s", text, date)
		}
		plain, notPlain := time.ParseDuration(text)
		if got, err := config.ParseDuration(text); got < 0 || notPlain == nil && plain >= 0 && (err != nil || got != plain) {
			t.Errorf("%q was read as %v, %v", text, got, err)
		}
		if stored, err := config.Decode([]byte(text)); err == nil && stored.Rule([]byte(text)) == nil {
			t.Error("the stored rules have none for a key")
		}
		c, err := config.Parse("f.toml", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.toml:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, rule := range c.Rules() {
			if c.Rule([]byte(rule.Prefix)) != rule || rule.Min > rule.Max {
				t.Errorf("accepted the rule %+v", rule)
			}
		}
		if again, err := config.Decode(c.Encode()); err != nil || !bytes.Equal(again.Encode(), c.Encode()) {
			t.Errorf("the rules cannot be stored as %s: %v", c.Encode(), err)
		}
	})
}
