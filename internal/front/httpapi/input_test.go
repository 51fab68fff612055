package httpapi

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/op"
)

var malformedRequests = []struct{ line, body, words string }{
	{add, ``, "the body is empty"},
	{add, `key=a`, "not valid JSON"},
	{add, `{"key":"a"`, "not valid JSON"},
	{add, `{"key":"a",}`, "not valid JSON"},
	{add, `{1:"a"}`, "not valid JSON"},
	{add, "{\"key\":\"a\xff\"}", "UTF-8"},
	{add, `{"key":"\ud800"}`, "not valid JSON"},
	{add, `{"key":"a"}{"key":"a"}`, "goes on after"},
	{add, `{"key":"a"} x`, "goes on after"},
	{add, `{"key":"a"} "`, "goes on after"},
	{add, `[{"key":"a"}]`, "expected a JSON object"},
	{add, `{}`, "missing: key"},
	{add, `{"key":""}`, "the key is empty"},
	{add, `{"key":7}`, "key must be a string"},
	{add, `{"Key":"a"}`, "unknown member"},
	{add, `{"key":"a","value":1}`, "unknown member"},
	{add, `{"key":"a","k\u0065y":"b"}`, "key is given twice"},
	{add, `{"key":"a","id":""}`, "the id is empty"},
	{add, `{"key":"a","id":null}`, "id must be a string"},
	{add, `{"key":"a","delta":null}`, "must be an integer"},
	{add, `{"key":"a","delta":1.5}`, "must be an integer"},
	{add, `{"key":"a","delta":1e3}`, "must be an integer"},
	{add, `{"key":"a","delta":""}`, "must be an integer"},
	{add, `{"key":"a","delta":9223372036854775808}`, "fits 64 bits"},
	{add, `{"key":"a","min":2,"max":1}`, "above max"},
	{add, `{"key":"a","at":"2027-01-01"}`, "must be a time"},
	{add, `{"key":"a","at":"1970-01-01T00:00:00Z"}`, "must be a time"},
	{add + "?delta=2", `{"key":"a"}`, "unknown query parameter"},
	{add + "?numbers=text", `{"key":"a"}`, "numbers is"},
	{add + "?numbers=string&numbers=string", `{"key":"a"}`, "given twice"},
	{set, `{"key":"a"}`, "missing: value"},
	{set, `{"key":"a","value":1,"ttl":"0s"}`, "at least"},
	{set, `{"key":"a","value":1,"field":"f","ttl":"1h"}`, "no ttl of its own"},
	{expire, `{"key":"a"}`, "missing: ttl"},
	{expire, `{"key":"a","ttl":60}`, "ttl must be a string"},
	{expire, `{"key":"a","ttl":"-1h"}`, "not a duration"},
	{expire, `{"key":"a","ttl":"1h","field":"f"}`, "unknown member"},
	{counts, `{}`, "missing: key"},
	{counts, `{"key":["a",1]}`, "key[1]: key must be a string"},
	{counts, `{"key":"a","key":"b"}`, "given twice"},
	{counts + "?key=a", `{"key":"a"}`, "unknown query parameter"},
	{"GET /v1/counts", ``, "missing: key"},
	{"GET /v1/counts?keys=a", ``, "unknown query parameter"},
	{"GET /v1/counts?key=%ff", ``, "UTF-8"},
	{"GET /v1/counts?key=%zz", ``, "percent-encoded"},
	{"GET /v1/counts?key=a&field=f&field=g", ``, "given twice"},
	{"GET /v1/counts?key=a&max_age=soon", ``, "not a duration"},
	{"GET /v1/counts?key=a", `{"key":"b"}`, "takes no body"},
	{"GET /metrics?x=1", ``, "no query parameters"},
	{view, `{"key":"a","visitor":""}`, "the visitor is empty"},
	{view, `{"key":"a","visitor":7}`, "visitor must be a string"},
	{view, `{"key":"a","delta":2}`, "unknown member"},
	{addMember, `{"key":"a"}`, "missing: member"},
	{removeMember, `{"key":"a","field":"f"}`, "unknown member"},
	{addToSketch, `{"key":"a","member":["u"]}`, "member must be a string"},
	{hold, `{"changes":[{"key":"a","delta":1}]}`, "missing: id, ttl"},
	{hold, `{"id":"o","ttl":"1m","changes":[]}`, "at least one change"},
	{hold, `{"id":"o","ttl":"1m","changes":{}}`, "changes: expected a JSON array"},
	{hold, `{"id":"o","ttl":"never","changes":[{"key":"a","delta":1}]}`, "a hold must end"},
	{hold, `{"id":"o","ttl":"1m","changes":[{"key":"a","delta":0}]}`, "a delta of 0"},
	{hold, `{"id":"o","ttl":"1m","changes":[{"key":"a","delta":1,"changes":[]}]}`, "changes[0]: unknown member"},
	{confirm, `{}`, "missing: id"},
	{cancel, `{"id":"o","key":"a"}`, "unknown member"},
	{"GET /v1/counts?key=a&field=f&member=u", ``, "give only one"},
	{"GET /v1/visitors", ``, "missing: key"},
	{"GET /v1/visitors?key=a&key=b", ``, "key is given twice"},
	{"GET /v1/visitors?key=a&to=2027-01-05", ``, "to needs from"},
	{"GET /v1/visitors?key=a&from=2027-01-05&to=2027-01-04", ``, "is after"},
	{"GET /v1/visitors?key=a&from=2027-02-30", ``, "must be a date"},
	{"GET /v1/history?key=page:1", ``, "missing: from"},
	{"GET /v1/history?key=page:1&from=2027-01-05&step=week", ``, "step is"},
	{"GET /v1/top", ``, "missing: prefix"},
	{"GET /v1/top?prefix=page:&limit=0", ``, "at least 1"},
	{"GET /v1/holds?state=expired", ``, "can be listed"},
	{"GET /v1/holds?id=o&limit=1", ``, "does not go with: limit"},
	{"GET /v1/holds?cursor=!", ``, "an earlier reply"},
	{batch, `{}`, "missing: ops"},
	{batch, `{"ops":{}}`, "ops: expected a JSON array"},
	{batch, `{"ops":[{"op":"add","key":"a"}],"atomic":"yes"}`, "must be true or false"},
	{batch, `{"atomic":true,"ops":[{"op":"add","key":"a"},{"op":"cancel","id":"o"}]}`, "ops[1]: cancel cannot be part of an atomic batch"},
	{batch, `{"ops":[{"op":"add","key":"a","changes":[{"key":"b","delta":1}]}]}`, "ops[0]: add does not take: changes"},
	{batch, `{"ops":[{"op":"add","key":"a"},{"op":"hold","id":"o","ttl":"1m","changes":[{"key":"b"}]}]}`, "ops[1]: changes[0]: missing: delta"},
	{batch, `{"ops":[{"op":"add","key":"a"},{"key":"b"}]}`, "ops[1]: missing: op"},
	{batch, `{"ops":[{"op":"add","key":"a"},{"op":"incr","key":"b"}]}`, "ops[1]: unknown op"},
	{batch, `{"ops":[{"op":"add","key":"a"},{"op":"add","key":""}]}`, "ops[1]: the key is empty"},
	{batch, `{"ops":[{"op":"add","key":"a"},{"delta":1,"key":"b","op":"set"}]}`, "ops[1]: set does not take: delta"},
	{batch, `{"ops":[{"op":"add","key":"a"},`, "not valid JSON"},
}

func TestMalformedRequestsChangeNothing(t *testing.T) {
	s := start(t, Options{})
	for _, r := range malformedRequests {
		s.refuse(400, r.words, r.line, r.body)
	}
	s.expectNoKeys()
}

func TestLimits(t *testing.T) {
	s := start(t, Options{})
	list := func(name, item string, n int) string {
		return `{"` + name + `":[` + item + strings.Repeat(","+item, n-1) + `]}`
	}
	long := strings.Repeat("x", op.MaxKeyBytes+1)
	s.refuse(413, "the key is 513 bytes", add, `{"key":"`+long+`"}`)
	s.refuse(413, "the key is 513 bytes", "GET /v1/counts?key=a&key="+long, "")
	s.refuse(413, "the field is", add, `{"key":"a","field":"`+long+`"}`)
	s.refuse(413, "the id is", add, `{"key":"a"}`, "Idempotency-Key: "+long)
	s.refuse(413, "100000 ops", batch, list("ops", `{"op":"add","key":"a"}`, op.MaxRequestOps+1))
	s.refuse(413, "100000 ops", counts, list("key", `"a"`, op.MaxRequestOps+1))

	largest := `{"key":"a"}` + strings.Repeat(" ", op.MaxRequestBytes-len(`{"key":"a"}`))
	unsized := s.request(add, "")
	unsized.Body, unsized.ContentLength = io.NopCloser(strings.NewReader(largest+" ")), -1
	if got := s.send(unsized); got.status != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body over the limit got %d %s", got.status, got.body)
	}
	s.expectNoKeys()

	s.expect(`{"value":1}`, add, largest)
	s.expect(list("results", `{"value":1}`, op.MaxRequestOps), batch, list("ops", `{"op":"add","key":"a","delta":0}`, op.MaxRequestOps))
}

func TestMediaTypes(t *testing.T) {
	s := start(t, Options{})
	for _, accepted := range []string{"application/json; charset=UTF-8", "application/x-www-form-urlencoded", "text/plain;charset=UTF-8"} {
		s.expect(`{"changed":false}`, remove, `{"key":"a"}`, "Content-Type: "+accepted)
	}
	for _, refused := range []string{"Content-Type: text/xml", "Content-Type: application/json; charset=latin1", "Content-Encoding: gzip"} {
		s.refuse(415, `"code":"unsupported_media_type"`, add, `{"key":"a"}`, refused)
	}
}

func TestUnknownPathsAndMethods(t *testing.T) {
	s := start(t, Options{})
	s.refuse(404, `"code":"not_found"`, "POST /v1/add/", `{"key":"a"}`)
	s.refuse(405, `"code":"method_not_allowed"`, "GET /v1/add?key=a", "")
	if got := s.refuse(405, "takes only", "DELETE /v1/counts", "").header.Get("Allow"); got != "GET, HEAD, POST" {
		t.Errorf("Allow is %q", got)
	}
	s.expect("", "HEAD /healthz", "")
}

// FuzzRequests holds the decoder against encoding/json: what is accepted is
// valid JSON, every reply is, and a malformed write never reaches the node.
func FuzzRequests(f *testing.F) {
	server := NewServer(newSite(f).node, Options{})
	var lines []string
	for _, r := range server.allRoutes() {
		// Files and streams are not JSON, and the first have fuzz targets of their own.
		streams := slices.Contains([]string{"/v1/import", "/v1/export", "/v1/export.csv", "/v1/backup", "/v1/watch"}, r.path)
		if strings.HasPrefix(r.path, "/v1/") && !streams {
			lines = append(lines, r.method+" "+r.path)
		}
	}
	for i, line := range lines {
		for _, r := range malformedRequests {
			if path, query, _ := strings.Cut(r.line, "?"); path == line {
				f.Add(uint8(i), query, r.body)
			}
		}
	}
	batchLine := uint8(slices.Index(lines, batch))
	f.Add(batchLine, "", mixedBatch)
	f.Add(batchLine, "", `{"atomic":true,"id":"b","ops":[{"op":"view","key":"a"},{"op":"add","key":"b","max":0}]}`)
	f.Add(batchLine, "numbers=string", `{"ops":[{"op":"add","key":"video:1","field":"\n","delta":"2","id":"i"},{"op":"set","key":"a","value":1,"ttl":"1d"}]}`)

	f.Fuzz(func(t *testing.T, line uint8, query, body string) {
		method, path, _ := strings.Cut(lines[int(line)%len(lines)], " ")
		request := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
		request.URL.RawQuery = query
		reply := httptest.NewRecorder()
		before := server.node.Status().Writes
		server.ServeHTTP(reply, request)

		switch text := reply.Body.String(); {
		case !json.Valid([]byte(text)) || !utf8.ValidString(text) || reply.Code >= 500:
			t.Errorf("got %d %s", reply.Code, text)
		case reply.Code == http.StatusOK && method == http.MethodPost && (!json.Valid([]byte(body)) || !utf8.ValidString(body)):
			t.Errorf("accepted a body that is not JSON: %s", text)
		case strings.HasPrefix(text, `{"title":"Bad Request","status":400,"code":"invalid"`) && server.node.Status().Writes != before:
			t.Errorf("ran a write, but answered %s", text)
		}
	})
}
