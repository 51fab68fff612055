package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startSite(t *testing.T, reckonURL string) (url string, stop func()) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, listener, reckonURL) }()
	stop = sync.OnceFunc(func() { cancel(); must(t, <-ended) })
	t.Cleanup(stop)
	return "http://" + listener.Addr().String(), stop
}

type browser struct {
	t      *testing.T
	client http.Client
}

func newBrowser(t *testing.T) *browser {
	jar, err := cookiejar.New(nil)
	must(t, err)
	return &browser{t, http.Client{Jar: jar, Timeout: time.Minute}}
}

func (b *browser) open(method, url string) string {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, url, nil)
	must(b.t, err)
	response, err := b.client.Do(request)
	must(b.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(b.t, err)
	return string(page)
}

func (b *browser) press(url, want string) {
	b.t.Helper()
	if page := b.open(http.MethodPost, url); !strings.Contains(page, want) {
		b.t.Fatalf("%s led to a page without %q:\n%s", url, want, page)
	}
}

func (b *browser) await(url, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		page := b.open(http.MethodGet, url)
		if strings.Contains(page, want) {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s never had %q:\n%s", url, want, page)
		}
	}
}

func TestTwoCopiesOfTheSiteCountTogether(t *testing.T) {
	rules, err := os.ReadFile("reckon.toml")
	must(t, err)
	link := harness.NewProxy(t, harness.Reckon(t, harness.Options{Config: string(rules)}).HTTP)
	first, stopFirst := startSite(t, "http://"+link.Addr)
	second, _ := startSite(t, "http://"+link.Addr)
	ann, bob := newBrowser(t), newBrowser(t)

	ann.await(first, "Three knots &amp; a hitch")
	ann.press(first+"/videos/otters/play", "Plays: 1, visitors: 1, likes: 0")
	ann.press(first+"/videos/otters/like", "otters/unlike")
	ann.press(second+"/videos/otters/like", "likes: 1")
	ann.press(second+"/videos/otters/play", "otters/unlike")
	bob.press(second+"/videos/otters/play", "otters/like")
	bob.press(first+"/videos/missing/play", "404")
	bob.await(first, "Plays: 3, visitors: 2, likes: 1")

	link.Cut()
	bob.await(first, "Counts are unavailable")
	bob.press(first+"/videos/otters/play", "Counts are unavailable")
	link.Heal()
	stopFirst()
	ann.press(second+"/videos/otters/unlike", "otters/like")
	ann.await(second, "Plays: 4, visitors: 2, likes: 0")
}
