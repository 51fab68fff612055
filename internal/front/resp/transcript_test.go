package resp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type exchange struct {
	line           int
	command, reply string
}

// readTranscript reads lines of the form "inline command -> reply", with the
// reply as client.read shows it. A line "token SECRET" gives the server one.
func readTranscript(t *testing.T, path string) (Options, []exchange) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var options Options
	var exchanges []exchange
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if token, ok := strings.CutPrefix(line, "token "); ok {
			options.Token = token
		} else if command, reply, ok := strings.Cut(line, " -> "); ok {
			exchanges = append(exchanges, exchange{i + 1, command + "\r\n", reply})
		} else if line != "" && line[0] != '#' {
			t.Fatalf("%s:%d: no arrow", path, i+1)
		}
	}
	return options, exchanges
}

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		options, exchanges := readTranscript(t, path)
		for mode, pipelined := range map[string]bool{"in turn": false, "pipelined": true} {
			t.Run(filepath.Base(path)+"/"+mode, func(t *testing.T) {
				t.Parallel()
				c := dial(t, start(t, options))
				var pipeline strings.Builder
				if pipelined {
					for _, e := range exchanges {
						pipeline.WriteString(e.command)
					}
					c.write(pipeline.String())
				}
				for _, e := range exchanges {
					if !pipelined {
						c.write(e.command)
					}
					if got := c.read(); !replyMatches(got, e.reply) {
						t.Errorf("%s:%d: %s got %s\nwant %s", path, e.line, e.command, got, e.reply)
					}
				}
			})
		}
	}
}

func TestExpireBetweenIncrementsLosesNothing(t *testing.T) {
	c := dial(t, start(t, Options{}))
	c.write(strings.Repeat("INCR hits\r\nEXPIRE hits 60\r\n", 100))
	for range 100 {
		c.expect(":...", ":1")
	}
	c.ask("GET hits", `"100"`)
}
