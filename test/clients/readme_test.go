//go:build external

package clients

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestReadmeExample(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(readme), "```console\n$ ")
	example, _, found := strings.Cut(example, "```")
	if !found {
		t.Fatal("the README has no example")
	}
	server := harness.Reckon(t, harness.Options{})
	_, port, _ := net.SplitHostPort(server.RESP)
	ownPorts := strings.NewReplacer("7379", port, "localhost:7380", server.HTTP)

	for step := range strings.SplitSeq(example, "\n$ ") {
		command, want, _ := strings.Cut(step, "\n")
		got, err := exec.CommandContext(t.Context(), "sh", "-c", ownPorts.Replace(command)).CombinedOutput()
		if err != nil || strings.TrimSpace(string(got)) != strings.TrimSpace(want) {
			t.Fatalf("%s: got %q and %v, want %q", command, got, err, want)
		}
	}
}
