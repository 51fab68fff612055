package httpapi

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/op"
)

func TestLargeRequestsShareOneBudget(t *testing.T) {
	const limit = 4 << 20
	s := newSite(t)
	server := NewServer(s.node, Options{})
	server.requests.limit = limit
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
	if used := server.requests.used.Load(); used != 0 {
		t.Errorf("%d bytes were not given back", used)
	}
}

// awaitUse waits until a budget's use is from least to most.
func awaitUse(t *testing.T, b *budget, least, most int64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); b.used.Load() < least || b.used.Load() > most; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes of the budget are in use", b.used.Load())
		}
	}
}

func TestLongHeadsShareOneBudget(t *testing.T) {
	s := newSite(t)
	server := NewServer(s.node, Options{})
	server.heads.limit, server.http.ReadHeaderTimeout = 4*freeHeadBytes, time.Minute
	s.serve(server)
	const read, zero = "GET /v1/counts?key=a", `{"counts":[{"key":"a","value":0}]}`
	cookie := "Cookie: " + strings.Repeat("x", 4*freeHeadBytes)

	s.watch("key=a", cookie) // which is charged elsewhere
	slow := s.dial(read + " HTTP/1.1\r\n" + cookie)
	awaitUse(t, &server.heads, 3*freeHeadBytes, server.heads.limit)
	if response, err := http.DefaultClient.Do(s.request(read, "", cookie)); err == nil {
		t.Errorf("a second long head got %s", response.Status)
		check(t, response.Body.Close())
	}
	s.expect(zero, read, "")
	s.expect(`{"value":1}`, add, `{"key":"b"}`+strings.Repeat(" ", 8*freeHeadBytes))

	check(t, slow.Close())
	for range 3 {
		awaitUse(t, &server.heads, 0, 0)
		s.expect(zero, read, "", cookie)
	}
}

// A slowReader takes a reply once it is let go.
type slowReader struct {
	*httptest.ResponseRecorder
	letGo chan struct{}
}

func (r slowReader) Write(reply []byte) (int, error) {
	<-r.letGo
	return r.ResponseRecorder.Write(reply)
}

func TestLongRepliesShareOneBudget(t *testing.T) {
	s := newSite(t)
	server := NewServer(s.node, Options{Gate: publicGate(t)})
	server.publicReplies.limit, server.replies.limit = smallBodyBytes, smallBodyBytes
	s.serve(server)
	fields := make([]op.Op, 2000)
	for i := range fields {
		fields[i] = op.Op{Code: op.Add, Kind: op.Hash, Key: []byte("open:h"), Field: fmt.Appendf(nil, "field-%d", i), Amount: 1}
	}
	s.node.Do(t.Context(), fields)
	const read = "GET /v1/counts?key=open:h"
	expectLong := func(request *http.Request) {
		t.Helper()
		if got := s.send(request); got.status != http.StatusOK || len(got.body) <= smallBodyBytes {
			t.Errorf("got %d %.200s", got.status, got.body)
		}
	}
	letGo := make(chan struct{})
	fill := func(b *budget, headers ...string) {
		for range 2 {
			go server.ServeHTTP(slowReader{httptest.NewRecorder(), letGo}, s.request(read, "", headers...))
		}
		awaitUse(t, b, b.limit, b.limit)
	}

	fill(&server.publicReplies)
	s.refuse(503, "long replies", read, "")
	s.expect(`{"counts":[{"key":"open:1","value":0}]}`, "GET /v1/counts?key=open:1", "")
	expectLong(s.request(read, "", asAdmin))

	awaitUse(t, &server.replies, 0, 0)
	fill(&server.replies, asAdmin)
	s.refuse(503, "long replies", read, "", asAdmin)
	const write = `{"op":"add","key":"a"}`
	expectLong(s.request("POST /v1/batch", `{"ops":[`+write+strings.Repeat(","+write, 2000)+"]}", asAdmin))

	close(letGo)
	awaitUse(t, &server.replies, 0, 0)
	awaitUse(t, &server.publicReplies, 0, 0)
	expectLong(s.request(read, ""))
}
