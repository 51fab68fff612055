package resp

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzCommands sends commands, one a line, to a real node. Whatever their
// options and cursors, each gets one reply, and none is an outage.
func FuzzCommands(f *testing.F) {
	transcripts, _ := filepath.Glob("testdata/*.txt") // the pattern is sound
	for _, path := range transcripts {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		var script []string
		for line := range strings.Lines(string(text)) {
			if command, _, ok := strings.Cut(line, " -> "); ok {
				script = append(script, command)
			}
		}
		for ; len(script) > 0; script = script[min(len(script), 8):] {
			f.Add(strings.Join(script[:min(len(script), 8)], "\n"))
		}
	}
	address := serve(f, NewServer(openNodeWith(f, new(clock)), Options{}))
	f.Fuzz(func(t *testing.T, script string) {
		c := dial(t, address)
		_ = c.socket.(*net.TCPConn).SetLinger(0) // or the closed ones would use up the ports
		for line := range strings.Lines(script) {
			args := strings.Fields(line)
			if len(args) == 0 || strings.EqualFold(args[0], "quit") {
				continue
			}
			if c.write(wire(args...)); strings.HasPrefix(c.read(), "-UNAVAILABLE") {
				t.Fatalf("the node has stopped serving at %q", line)
			}
		}
		c.ask("RESET", "+RESET")
	})
}
