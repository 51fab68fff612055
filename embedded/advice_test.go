package embedded_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/embedded"
)

// A rule inherits nothing, so one written as an error advises must not free its keys of their bounds.
func TestTheAdvisedRuleKeepsTheBounds(t *testing.T) {
	open := func(rules string) *reckon.Client {
		file := filepath.Join(t.TempDir(), "reckon.toml")
		if err := os.WriteFile(file, []byte(rules), 0o600); err != nil {
			t.Fatal(err)
		}
		client, err := embedded.Open(t.TempDir(), embedded.Options{ConfigFile: file})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := client.Close(); err != nil {
				t.Error(err)
			}
		})
		return client
	}
	const rules = "[[rule]]\nprefix = 'stock:'\nmin = 0\ntop = true\n"
	_, err := open(rules).Top(t.Context(), "stock:eu:", 1)
	if !errors.Is(err, reckon.ErrNotKept) {
		t.Fatalf("the top list gave %v", err)
	}
	_, advice, _ := strings.Cut(err.Error(), "[[rule]] ")

	advised := open(rules + "[[rule]]\n" + strings.ReplaceAll(advice, ", ", "\n"))
	if _, err := advised.Top(t.Context(), "stock:eu:", 1); err != nil {
		t.Errorf("with %s, the top list gave %v", advice, err)
	}
	if _, err := advised.Add(t.Context(), "stock:eu:7", -1); !errors.Is(err, reckon.ErrOutOfBounds) {
		t.Errorf("with %s, selling from no stock gave %v", advice, err)
	}
}
