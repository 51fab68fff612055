package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/config"
)

func TestTheLongestPrefixWins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(`[ab:]{0,4}`)
		key := word.Draw(t, "key")
		var file strings.Builder
		want := ""
		for _, prefix := range rapid.SliceOfDistinct(word, rapid.ID).Draw(t, "prefixes") {
			fmt.Fprintf(&file, "[[rule]]\nprefix = %q\n", prefix)
			if strings.HasPrefix(key, prefix) && len(prefix) > len(want) {
				want = prefix
			}
		}
		c, err := config.Parse("f.toml", []byte(file.String()))
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Rule([]byte(key)).Prefix; got != want {
			t.Fatalf("got the rule for %q, want that for %q", got, want)
		}
	})
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "15m": 15 * time.Minute, "7d": 7 * config.Day, "1D12h": 36 * time.Hour,
	} {
		if got, err := config.ParseDuration(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"6M", "", "15", "-1s", "-1d", "1.5d", "d", "1d-1h", "1w", "106752d", "106751d24h"} {
		if got, err := config.ParseDuration(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
