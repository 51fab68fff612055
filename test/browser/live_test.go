//go:build external

package browser

import (
	"html"
	"net/url"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func TestCountsReachPagesOnOneNode(t *testing.T) {
	server := harness.Reckon(t, harness.Options{Config: rules})
	checkCountsReachPages(t, server, server, "Clients", "Ledger", "Journal", "Store")
}

// checkCountsReachPages counts on one server, and looks at the widget and the dashboard of another.
func checkCountsReachPages(t *testing.T, written, shown *harness.Server, tiers ...string) {
	widget, dashboard := newTab(t, "en-US"), newTab(t, "en-US")
	widget.open(otherOrigin(t, shown, `<span data-reckon="video:42"></span><span data-reckon="`+html.EscapeString(markup)+`"></span>`))
	widget.awaitTexts("span", "0", "0")
	dashboard.open(shown.URL())
	dashboard.awaitTexts(".tier h3", tiers...)
	dashboard.eval(`location.hash = "#/key?key=video:42"`)
	dashboard.awaitTexts("#value", "0")

	sent := time.Now()
	send(t, written, "", "INCRBY", "video:42", 1234)
	dashboard.awaitTexts("#value", "1,234")
	t.Logf("the dashboard showed the count after %v", time.Since(sent))
	widget.awaitTexts("span", "1,234", "0")
	t.Logf("the widget had glided to it after %v", time.Since(sent))

	send(t, written, "", "INCRBY", markup, 7)
	send(t, written, "", "HINCRBY", "hash", markup, 2)
	send(t, written, "", "RK.HOLD", markup, "15m", "KEY", markup, -1)
	widget.awaitTexts("span", "1,234", "6")
	for _, view := range []struct {
		hash, selector string
		texts          []string
	}{
		{"#/keys?prefix=%3C", "td, .ranks a", []string{markup, "counter", "6", markup}},
		{"#/key?key=" + url.QueryEscape(markup), "h1, #value", []string{markup, "6"}},
		{"#/key?key=hash", "td", []string{"hash › " + markup, "2"}},
		{"#/holds", "td .key", []string{markup, markup}},
	} {
		dashboard.eval(`location.hash = "` + view.hash + `"`)
		dashboard.awaitTexts(view.selector, view.texts...)
		dashboard.awaitTexts("main img")
	}
}
