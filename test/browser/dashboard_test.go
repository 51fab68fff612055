//go:build external

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/reckon/reckon/test/harness"
)

func TestDashboardOnAPhoneWithTokensAndAKeyboard(t *testing.T) {
	const admin, viewer = "the-secret-of-the-admin", "the-secret-of-the-viewer"
	server := harness.Reckon(t, harness.Options{
		Config: rules + "[[token]]\nname = 'viewer'\naccess = 'read'\nprefixes = ['unused:', 'video:']\nsecret = '" + viewer + "'\n",
		Flags:  []string{"--token", admin},
	})
	b := newTab(t, "en-US")
	b.do(chromedp.EmulateViewport(360, 740))
	b.open(server.URL())
	enter := func(token string) {
		t.Helper()
		b.await("document.activeElement.id", "token")
		b.do(chromedp.KeyEvent(token + kb.Enter))
	}
	fits := func() {
		t.Helper()
		b.await("document.documentElement.scrollWidth <= innerWidth", "true")
	}

	enter("wrong")
	b.awaitTexts(".gate [role=alert]", "The server refused that token.")
	enter(admin)
	b.await(`document.querySelector("main").innerText.includes("curl `+server.URL()+`/v1/add")`, "true")
	fits()
	send(t, server, admin, "RK.VIEW", "video:1", "VISITOR", "u1")
	send(t, server, admin, "SET", "video:"+strings.Repeat("x", 300), int64(1<<63-1))
	send(t, server, admin, "INCR", "private")
	b.await(`document.querySelector("main").innerText.includes("curl")`, "false")
	b.awaitTexts("#health", "Healthy")

	b.eval(`document.querySelector("#forget").click()`)
	enter(viewer)
	b.awaitTexts("#health", "Limited view")
	b.eval(`document.querySelector("nav a").focus()`)
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.awaitTexts("td b", "1", "9,223,372,036,854,775,807")
	fits()
	b.eval(`document.querySelector("[type=search]").focus()`)
	b.do(chromedp.KeyEvent("video:1"))
	b.awaitTexts("td b", "1")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.await(`[...document.querySelectorAll(".chart")].map(chart => /: 1(;|$)/.test(chart.ariaLabel))`, "true,true")
	fits()

	server.Kill()
	b.awaitTexts("#health", "Unreachable")
	b.awaitTexts(".hero .notice, #value", "The server cannot be reached. Trying again…", "1")
}
