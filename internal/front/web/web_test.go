package web

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func get(files map[string]http.Handler, path string, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	files[path].ServeHTTP(reply, request)
	return reply
}

func TestTheWidgetIsUnder4KB(t *testing.T) {
	reply := get(Files(""), "/widget.js", "Accept-Encoding: gzip, br")
	t.Logf("%d bytes", reply.Body.Len())
	if size := reply.Body.Len(); reply.Header().Get("Content-Encoding") != "gzip" || size == 0 || size >= 4000 {
		t.Errorf("the widget is sent as %d bytes, with %v", size, reply.Header())
	}
}

func TestEveryFileHasATypeAPolicyAndATag(t *testing.T) {
	files := Files("")
	for path := range files {
		header := get(files, path).Header()
		if header.Get("Content-Type") == "" || !strings.Contains(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has the headers %v", path, header)
		}
		if again := get(files, path, "If-None-Match: "+header.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s is sent again with status %d", path, again.Code)
		}
	}
}

func TestThePageNamesOnlyItsOwnFiles(t *testing.T) {
	files := Files("a")
	for _, link := range regexp.MustCompile(`(?:src|href)="([^#"][^"]*)"`).FindAllStringSubmatch(get(files, "/").Body.String(), -1) {
		if files["/"+link[1]] == nil {
			t.Errorf("the page names %s", link[1])
		}
	}
}

func TestOnlyADemoSaysThatItIsOne(t *testing.T) {
	if page := get(Files(""), "/").Body.String(); strings.Contains(page, "simulated") {
		t.Errorf("a server's page is %s", page)
	}
	if page := get(Files(`"a`), "/").Body.String(); !strings.Contains(page, "simulated") || !strings.Contains(page, `data-reckon="&#34;a"`) {
		t.Errorf("a demo's page is %s", page)
	}
}
