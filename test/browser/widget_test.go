//go:build external

package browser

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/reckon/reckon/test/harness"
)

// recorder notes each text that #a shows, and each stream that the page opens. It
// steps the page's clock by the frame, so that a busy machine skips no part of a glide.
const recorder = `<script>
	const shown = [], streams = [];
	new MutationObserver(() => shown.push(a.textContent.replaceAll(".", ""))).observe(a, {childList: true});
	EventSource = class extends EventSource { constructor(url) { super(url); streams.push(this); } };
	let now = 0;
	performance.now = () => now;
	(function tick() { now += 40; requestAnimationFrame(tick); })();
</script>`

func TestWidget(t *testing.T) {
	const token = "the-widget-never-has-this"
	address, err := harness.FreeAddr()
	must(t, err)
	server := harness.Reckon(t, harness.Options{Config: rules, Flags: []string{"--token", token, "--http", address}})
	b := newTab(t, "de-DE")
	b.open(otherOrigin(t, server, `<span id="a" data-reckon="open:a">?</span>`+recorder))
	b.awaitTexts("#a", "0")

	// glide sets the count, and returns the numbers that were shown on the way.
	glide := func(to int64, text string) (steps []int64) {
		t.Helper()
		b.eval("shown.length = 0")
		send(t, server, token, "SET", "open:a", to)
		b.awaitTexts("#a", text)
		for text := range strings.SplitSeq(b.eval("shown"), ",") {
			step, err := strconv.ParseInt(text, 10, 64)
			must(t, err)
			steps = append(steps, step)
		}
		return steps
	}
	const big, bigText = 1<<63 - 1, "9.223.372.036.854.775.807"
	if steps := glide(big, bigText); len(steps) < 3 || !slices.IsSorted(steps) {
		t.Errorf("the way up was %v", steps)
	}
	steps := glide(1000, "1.000")
	if slices.Reverse(steps); len(steps) < 3 || !slices.IsSorted(steps) {
		t.Errorf("the way down was, backwards, %v", steps)
	}
	_, err = chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-reduced-motion", Value: "reduce"}},
	})
	must(t, err)
	if steps := glide(5000, "5.000"); len(steps) != 1 {
		t.Errorf("with reduced motion, the way was %v", steps)
	}

	send(t, server, token, "HSET", "open:h", "likes", 3, "shares", 4)
	b.eval(`document.body.insertAdjacentHTML("beforeend", '<p><span data-reckon="open:h" data-field="likes"></span><span data-reckon="open:a"></span></p>')`)
	b.awaitTexts("span", "5.000", "3", "5.000")
	b.eval(`document.querySelector("[data-field]").dataset.field = "shares"`)
	b.awaitTexts("span", "5.000", "4", "5.000")

	server.Kill()
	b.awaitTexts("[data-reckon-state=stale]", "5.000", "4", "5.000")
	must(t, server.Restart())
	send(t, server, token, "INCR", "open:a")
	b.awaitTexts("[data-reckon-state=live]", "5.001", "4", "5.001")
	b.await("streams.filter(stream => stream.readyState !== EventSource.CLOSED).length", "1")
}
