package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestDemo(t *testing.T) {
	expectRun(t, "demo --resp 127.0.0.1:0 --http 0.0.0.0:0", exitUsage, "must be a loopback address")

	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reader, writer := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		exited <- run(ctx, strings.Fields("demo --resp 127.0.0.1:0 --http 127.0.0.1:0"), writer, os.Stderr)
		_ = writer.Close()
	}()
	welcome, _ := bufio.NewReader(reader).ReadString('<')
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	address := regexp.MustCompile(`(?s)simulated.*dashboard +(\S+)/\n`).FindStringSubmatch(welcome)
	if address == nil {
		t.Fatalf("the demo says %q", welcome)
	}

	t.Setenv("RECKON_SERVER", address[1])
	weekAgo := time.Now().UTC().AddDate(0, 0, -7).Format(time.DateOnly)
	expectRun(t, "top video: --limit 1", 0, `.*video:42.*`)
	expectRun(t, "history video:42 --from "+weekAgo+" --to "+weekAgo, 0, `.*\s[1-9]\d{5,}`)
	expectRun(t, "visitors video:42 --from "+weekAgo+" --to "+weekAgo, 0, `.*[1-9]\d{3}.*`)
	expectRun(t, "holds", 0, `.*order-.*`)

	stop()
	if code := <-exited; code != 0 {
		t.Errorf("the demo exited with %d", code)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v (error: %v)", left, err)
	}
}
