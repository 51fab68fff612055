package httpapi

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestLargeRequestsShareOneBudget(t *testing.T) {
	const limit = 4 << 20
	s := newSite(t)
	server := NewServer(s.node, Options{})
	server.budget.limit = limit
	serve := func(path string, body io.Reader) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "http://localhost"+path, body))
		return reply
	}
	expect := func(status int, words, path, body string) {
		t.Helper()
		if got := serve(path, strings.NewReader(body)); got.Code != status || !strings.Contains(got.Body.String(), words) {
			t.Errorf("%d bytes to %s got %d %.200s", len(body), path, got.Code, got.Body)
		}
	}
	longBody := `{"key":"a"}` + strings.Repeat(" ", limit/4)
	manyKeys := `{"key":["a"` + strings.Repeat(`,"a"`, 3000) + `]}`

	// A write to a pipe returns once the server has read all of it.
	upload, uploader := io.Pipe()
	uploaded := make(chan *httptest.ResponseRecorder)
	go func() {
		defer upload.Close()
		uploaded <- serve("/v1/add", upload)
	}()
	_, err := io.WriteString(uploader, `{"key":"a"}`+strings.Repeat(" ", limit*3/4))
	check(t, err)

	expect(503, `"outcome":"not_applied"`, "/v1/add", longBody)
	expect(503, `"code":"full"`, "/v1/counts", manyKeys)
	expect(200, `{"value":1}`, "/v1/add", `{"key":"a"}`)

	check(t, uploader.Close())
	if got := (<-uploaded).Body.String(); got != "{\"value\":2}\n" {
		t.Errorf("the upload got %s", got)
	}
	expect(200, `{"value":3}`, "/v1/add", longBody)
	expect(200, `{"key":"a","value":3}]}`, "/v1/counts", manyKeys)
	expect(400, "goes on after", "/v1/add", longBody+"x")
	if used := server.budget.used.Load(); used != 0 {
		t.Errorf("%d bytes were not given back", used)
	}
}
