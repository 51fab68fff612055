package resp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/access"
)

type exchange struct {
	line           int
	command, reply string
}

// A scene is the exchanges that take place at one time, and how long after them the next begins.
type scene struct {
	exchanges []exchange
	wait      time.Duration
}

// parseTranscript reads lines of the form "inline command -> reply", with the
// reply as client.read shows it. A line "token SECRET" gives the server one,
// and "wait 15m" moves its clock on.
func parseTranscript(t *testing.T, path, text string) (Options, []scene) {
	t.Helper()
	var options Options
	scenes := []scene{{}}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		last := &scenes[len(scenes)-1]
		if token, ok := strings.CutPrefix(line, "token "); ok {
			options.Gate = gateWith(t, token)
		} else if wait, ok := strings.CutPrefix(line, "wait "); ok {
			var err error
			if last.wait, err = time.ParseDuration(wait); err != nil {
				t.Fatalf("%s:%d: %v", path, i+1, err)
			}
			scenes = append(scenes, scene{})
		} else if command, reply, ok := strings.Cut(line, " -> "); ok {
			last.exchanges = append(last.exchanges, exchange{i + 1, command + "\r\n", reply})
		} else if line != "" && line[0] != '#' {
			t.Fatalf("%s:%d: no arrow", path, i+1)
		}
	}
	return options, scenes
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		options, scenes := parseTranscript(t, path, readFile(t, path))
		for mode, pipelined := range map[string]bool{"in turn": false, "pipelined": true} {
			t.Run(filepath.Base(path)+"/"+mode, func(t *testing.T) {
				t.Parallel()
				var serverClock clock
				c := dial(t, serve(t, NewServer(openNodeWith(t, &serverClock), options)))
				for _, s := range scenes {
					c.play(path, s.exchanges, pipelined)
					serverClock.advance(s.wait)
				}
			})
		}
	}
}

func (c *client) play(path string, exchanges []exchange, pipelined bool) {
	if pipelined {
		var pipeline strings.Builder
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
			c.t.Errorf("%s:%d: %s got %s\nwant %s", path, e.line, e.command, got, e.reply)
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

func gateWith(t *testing.T, token string) *access.Gate {
	t.Helper()
	gate, err := access.NewGate(access.Policy{Admin: token})
	if err != nil {
		t.Fatal(err)
	}
	return gate
}
