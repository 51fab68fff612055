//go:build external

package browser

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

const (
	patience = time.Minute
	markup   = "<img src=x onerror=alert(1)>"

	rules = `
[[rule]]
prefix = "video:"
class = "buffered"
history = true
top = true
public = true

[[rule]]
prefix = "open:"
public = true

[[rule]]
prefix = "<"
top = true
public = true
`
)

// chromium is the browser that all the tests open their tabs in.
var chromium context.Context

func TestMain(m *testing.M) {
	if err := withChromium(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withChromium(m *testing.M) error {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return fmt.Errorf("%w; `scripts/tools.sh chromium` installs it in .tools/bin, which make puts on PATH", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.StartTimeout(patience),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	defer release()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	m.Run()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tab fails its test on an exception, a dialog, a breach of the page's policy, or a request to anywhere but loopback.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T, language string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(chromium)
	var mu sync.Mutex
	var faults []string
	must(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		if fault := faultOf(event); fault != "" {
			faults = append(faults, fault)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	_, err := chromedp.Call(ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "test", AcceptLanguage: language})
	must(t, err)
	return tab{t, ctx}
}

func faultOf(event any) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *page.EventJavascriptDialogOpening:
		return "a dialog says " + e.Message
	case *log.EventEntryAdded:
		if e.Entry.Source == log.EntrySourceSecurity {
			return e.Entry.Text
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "http://127.0.0.1:") {
			return "a request for " + e.Request.URL
		}
	}
	return ""
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.t, chromedp.Do(ctx, steps...))
}

func (b tab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// eval returns the value of a script as text.
func (b tab) eval(script string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String(("+script+"))"))
	must(b.t, err)
	return text
}

func (b tab) await(script, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if got := b.eval(script); got == want {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q; the page says:\n%s", script, got, want, b.eval("document.body.innerText"))
		}
	}
}

// awaitTexts waits until the elements that a selector finds have these texts.
func (b tab) awaitTexts(selector string, want ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent).join('|')", selector), strings.Join(want, "|"))
}

// otherOrigin serves a page that loads a server's widget, and returns its URL.
func otherOrigin(t *testing.T, server *harness.Server, body string) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, `<!doctype html><script src="`+server.URL()+`/widget.js"></script>`+body)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

// send sends one command over RESP.
func send(t *testing.T, server *harness.Server, token string, command ...any) {
	t.Helper()
	client := redis.NewClient(&redis.Options{Addr: server.RESP, Password: token, MaxRetries: -1, ReadTimeout: patience, DisableIdentity: true})
	defer client.Close()
	must(t, client.Do(t.Context(), command...).Err())
}
