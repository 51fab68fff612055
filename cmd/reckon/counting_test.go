package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/wire"
)

const bufferedVideos = "[[rule]]\nprefix = 'video:'\nclass = 'buffered'\nrepeat_window = '1h'"

// losingReplies is a proxy that lets every run reach a server, and hangs up without the reply if lose says so.
func losingReplies(t *testing.T, server running, lose func() bool) *httptest.Server {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.addresses["http"]})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != wire.RunPath {
			forward.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		if forward.ServeHTTP(reply, r); lose() {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}))
	t.Cleanup(proxy.Close)
	return proxy
}

func TestAWriteWhoseReplyIsLostCountsOnce(t *testing.T) {
	centre := startServing(t, t.TempDir(), "--config", writeConfig(t, bufferedVideos))
	edge := startServing(t, t.TempDir(), "--upstream", "http://"+centre.addresses["http"])
	for name, server := range map[string]running{"centre": centre, "edge": edge} {
		var runs atomic.Int64
		t.Setenv("RECKON_SERVER", losingReplies(t, server, func() bool { return runs.Add(1)%2 == 1 }).URL)
		expectRun(t, "add stock:"+name+" 5", 0, "5")
		expectRun(t, "add video:"+name+" 5", 0, "5")
		expectRun(t, "view video:"+name+" --visitor u1", 0, "counted\t6")
		expectRun(t, "view video:"+name+" --visitor u1", 0, "repeat\t6")
		ops := writeFile(t, "ops.jsonl", `{"op":"add","key":"stock:`+name+`"}`+"\n"+`{"op":"add","key":"stock:`+name+`","max":6}`)
		expectRun(t, "batch --atomic "+ops, exitRefused, "ops.jsonl:2: .*out_of_bounds")
		expectRun(t, "batch "+ops, exitPartly, "1 of 2 ops failed")
		expectRun(t, "get stock:"+name+" video:"+name, 0, `\S+\t6\n\S+\t6`)
	}
}

func TestCommandsFailOver(t *testing.T) {
	server := startServing(t, t.TempDir())
	direct := "http://" + server.addresses["http"]
	mute := losingReplies(t, server, func() bool { return true })
	expectRun(t, "add a --server "+mute.URL+","+direct, 0, "1")
	expectRun(t, "status --server "+direct+","+mute.URL, 0, "state +ready\n.*")
	expectRun(t, "add a --server "+direct+",", exitUsage, "must be a URL")
	expectRun(t, "batch "+writeFile(t, "empty.jsonl", "")+" --json", 0, `\{"results":\[\]\}`)

	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer busy.Close()
	expectRun(t, "add a --server "+busy.URL+","+direct, 0, "2")
	expectRun(t, "add a --server "+busy.URL, exitUnavailable, "502")
	expectRun(t, "add a 1.5 --server "+busy.URL, exitUsage, "must be an integer")
}

func TestAWriteThatIsGivenUpSaysThatItMayHaveCounted(t *testing.T) {
	server := startServing(t, t.TempDir())
	for _, line := range []string{"add a", "batch " + writeFile(t, "ops.jsonl", `{"op":"add","key":"a"}`)} {
		ctx, giveUp := context.WithCancel(t.Context())
		mute := losingReplies(t, server, func() bool { giveUp(); return true })
		var stderr strings.Builder
		code := run(ctx, append(strings.Fields(line), "--server", mute.URL), io.Discard, &stderr)
		if code != exitOutcomeUnknown || !strings.Contains(stderr.String(), mayHaveCounted) {
			t.Errorf("%s gave %d %q", line, code, &stderr)
		}
	}
	expectRun(t, "get a", 0, "2")
}
