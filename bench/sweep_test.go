//go:build all && external && linux

package main

import (
	"strings"
	"testing"
)

func TestEveryCallOfTheSweepGetsItsReplyFromANode(t *testing.T) {
	findings, err := smallLab(t).sweep(deployments()[0])
	if err != nil || len(findings) == 0 {
		t.Fatalf("%d findings, and %v", len(findings), err)
	}
	for _, f := range findings {
		if f.Failure != "" || f.Rate <= 0 || f.CPU <= 0 {
			t.Errorf("%+v", f)
		}
	}
}

func TestTheSweepTimesNoWrongReply(t *testing.T) {
	var undo cleanup
	l := smallLab(t)
	defer undo.run()
	r, err := l.startRig(deployments()[0], &undo)
	if err != nil {
		t.Fatal(err)
	}
	for want, drive := range map[string]driver{
		"wrong reply": sending(items, commands("GET no:{key}"), digits),
		"refused":     sending(posts, commands("INCR {key}"), ""),
		"exit status": running(posts, "add {key}", "", ""),
	} {
		if _, err := r.examine(call{ours: drive}, 1, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
