package contract

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A front makes a call and renders its reply as a transcript writes it. A
// refusal is a reply; an error means that the front itself went wrong.
type front func(ctx context.Context, c call) (string, error)

// The features that are not a call, or a call and one of its arguments.
const (
	notUTF8 = "text that is not UTF-8"
	nulByte = "text with a NUL"
	// RK.BATCH has an id but only adds, and MULTI has any write but no id.
	mixedAtomicID = "an atomic batch of more than adds, with an id"
)

// lacks says what each front cannot do, and which front of the same deployment
// makes such a call in its place, so that the rest of the case still runs. Any
// other call that a front cannot make fails the test.
var lacks = []struct {
	fronts   []string
	features []string
	standIn  string
}{
	{[]string{"resp2", "resp3"}, []string{"set id", "delete id", "expire id", "persist id"}, "http"},
	{[]string{"resp2", "resp3"}, []string{"sketches/add id", mixedAtomicID}, "http"},
	{[]string{"http", "command line"}, []string{notUTF8, "union", "merge"}, "resp3"},
	{[]string{"command line"}, []string{nulByte}, "http"},
}

func frontFor(name string, c call) string {
	for _, lack := range lacks {
		for _, feature := range c.features() {
			if slices.Contains(lack.fronts, name) && slices.Contains(lack.features, feature) {
				return lack.standIn
			}
		}
	}
	return name
}

func cannot(c call) error { return fmt.Errorf("cannot make the call %v, and lacks does not say so", c) }

func TestContract(t *testing.T) {
	for dir := range directives {
		if !slices.ContainsFunc(modes, func(m mode) bool { return slices.Contains(m.plays, dir) }) {
			t.Fatalf("no mode plays the transcripts in %s", dir)
		}
	}
	play(t, modes...)
}

func play(t *testing.T, modes ...mode) {
	for _, mode := range modes {
		playMode(t, mode)
	}
}

// playMode plays a mode's transcripts through each front, for each class, as far as its pace allows.
func playMode(t *testing.T, mode mode) {
	for _, dir := range mode.plays {
		paths, err := filepath.Glob(filepath.Join("testdata", dir, "*.txt"))
		if len(paths) == 0 {
			t.Fatalf("%s has no transcripts: %v", dir, err)
		}
		for i, path := range paths {
			script, name := readTranscript(t, path), dir+"/"+strings.TrimSuffix(filepath.Base(path), ".txt")
			for j, class := range script.classes {
				for k, front := range mode.fronts {
					if mode.pace == everyFront || k == (i+j)%len(mode.fronts) {
						t.Run(strings.Join([]string{name, mode.name, front, class}, "/"), func(t *testing.T) { playOneWay(t, script, mode, front, class) })
					}
				}
			}
		}
	}
}

func playOneWay(t *testing.T, script transcript, mode mode, front, class string) {
	t.Parallel()
	p := newPlayer(t, script, mode, front, class)
	for _, l := range script.lines {
		if err := p.play(l); err != nil {
			t.Fatalf("%s: %v", l.where, err)
		}
	}
}
