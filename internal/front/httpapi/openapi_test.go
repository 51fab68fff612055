package httpapi

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

func (s *site) description() *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(s.send(s.request("GET /openapi.yaml", "")).body))
	check(s.t, err)
	check(s.t, doc.Validate(s.t.Context()))
	return doc
}

func expectNames(t *testing.T, what string, described []string, served params) {
	t.Helper()
	want := strings.Fields(strings.ReplaceAll(served.String(), ",", ""))
	slices.Sort(want)
	if slices.Sort(described); !slices.Equal(described, want) {
		t.Errorf("%s: the file has %v, and the server %v", what, described, want)
	}
}

func TestOpenAPIListsExactlyWhatIsServed(t *testing.T) {
	s := start(t, Options{})
	doc := s.description()
	described := map[string]*openapi3.Operation{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			described[method+" "+path] = operation
		}
	}
	for _, r := range s.server.allRoutes() {
		line := r.method + " " + r.path
		operation := described[line]
		if delete(described, line); operation == nil {
			t.Fatalf("%s is served, but not described", line)
		}
		var query []string
		for _, p := range operation.Parameters {
			if p.Value.In == openapi3.ParameterInQuery {
				query = append(query, p.Value.Name)
			}
		}
		expectNames(t, line, query, r.query)
		if open := operation.Security != nil; open != (r.callers == anyone || r.callers == anyPage) {
			t.Errorf("%s: the file and the server disagree on the token", line)
		}
	}
	for line := range described {
		t.Errorf("%s is described, but not served", line)
	}

	expectBody := func(schema string, takes, needs params) {
		body := doc.Components.Schemas[schema].Value
		expectNames(t, schema, slices.Collect(maps.Keys(body.Properties)), takes)
		expectNames(t, schema+" requires", body.Required, needs)
	}
	expectBody("CountsQuery", countsParams, paramKey)
	expectBody("Batch", batchParams, paramOps)
	expectBody("Change", changeParams, changeNeeds)
	for _, w := range writes {
		schema := ""
		for word := range strings.SplitSeq(w.name, "/") {
			schema += strings.ToUpper(word[:1]) + word[1:]
		}
		expectBody(schema, w.params(), w.needs)
		expectBody(schema+"Op", paramOp|w.params(), paramOp|w.needs)
	}
}

const importBatch = "POST /v1/import"

func TestRealExchangesMatchOpenAPI(t *testing.T) {
	s := start(t, Options{})
	doc := s.description()
	tried := map[string]bool{}
	for _, c := range []struct {
		line, body string
		status     int
	}{
		{add, `{"key":"a","delta":2,"min":0,"max":"9","at":"2027-01-01T00:00:00Z","id":"r1"}`, 200},
		{add + "?numbers=string", `{"key":"h","field":"f"}`, 200},
		{add, `{"key":"a","id":"r1"}`, 422},
		{add, `{"key":"h"}`, 409},
		{add, `{"key":"video:1","min":0}`, 400},
		{set, `{"key":"b","value":"5","ttl":"7d"}`, 200},
		{expire, `{"key":"b","ttl":"never"}`, 200},
		{remove, `{"key":"b"}`, 200},
		{"GET /v1/counts?key=a&key=h&key=b&max_age=1s", ``, 200},
		{counts + "?numbers=string", `{"key":["h"],"field":"f"}`, 200},
		{batch, `{"ops":[{"op":"add","key":"h"},{"op":"set","key":"c","value":1},{"op":"expire","key":"c","ttl":"1h"},{"op":"delete","key":"c"}]}`, 200},
		{view, `{"key":"page:1","visitor":"u1","at":"2027-01-04T00:00:00Z","id":"v1"}`, 200},
		{"GET /v1/relay", ``, 200},
		{"GET /v1/visitors?key=page:1&from=2027-01-04&to=2027-01-05", ``, 200},
		{"GET /v1/history?key=page:1&from=2027-01-04&step=hour", ``, 200},
		{"GET /v1/history?key=a&from=2027-01-04", ``, 400},
		{"GET /v1/top?prefix=page:&limit=3", ``, 200},
		{addMember, `{"key":"likes","member":"u1"}`, 200},
		{addToSketch, `{"key":"seen","member":"u1"}`, 200},
		{"GET /v1/counts?key=likes&member=u1", ``, 200},
		{"GET /v1/counts?key=seen", ``, 200},
		{removeMember, `{"key":"likes","member":"u1"}`, 200},
		{hold, `{"id":"o1","ttl":"1h","changes":[{"key":"a","delta":-1,"min":0},{"key":"h","field":"f","delta":1}]}`, 200},
		{hold, `{"id":"o2","ttl":"1h","changes":[{"key":"a","delta":-1}]}`, 200},
		{add, `{"key":"h","field":"f","max":2}`, 409},
		{remove, `{"key":"a"}`, 409},
		{"GET /v1/holds?state=held&limit=1", ``, 200},
		{"GET /v1/holds?id=o1", ``, 200},
		{confirm, `{"id":"o1"}`, 200},
		{cancel, `{"id":"o1"}`, 409},
		{cancel, `{"id":"o2"}`, 200},
		{confirm, `{"id":"o3"}`, 409},
		{batch, `{"atomic":true,"id":"b1","ops":[{"op":"add","key":"stock:1","delta":-1}]}`, 409},
		{batch, mixedBatch, 200},
		{importBatch, `{"version":1}`, 200},
		{"GET /v1/export?prefix=page:", ``, 200},
		{"GET /v1/export.csv", ``, 200},
		{"GET /v1/backup", ``, 200},
		{"GET /v1/keys?prefix=page:&limit=1", ``, 200},
		{"GET /v1/rules", ``, 200},
		{"GET /v1/watch?key=a&field=" + strings.Repeat("é", 100), ``, 413}, // one that is served never ends
		{"GET /v1/status", ``, 200},
		{"GET /healthz", ``, 200},
		{"GET /readyz", ``, 200},
		{"GET /metrics", ``, 200},
		{"GET /openapi.yaml", ``, 200},
	} {
		request := s.request(c.line, c.body, "Content-Type: application/json")
		if c.line == importBatch {
			request.Header.Set("Content-Type", binaryType)
		}
		item := doc.Paths.Value(request.URL.Path)
		input := &openapi3filter.RequestValidationInput{
			Request: request,
			Route:   &routers.Route{Spec: doc, PathItem: item, Operation: item.GetOperation(request.Method)},
			Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
		}
		if err := openapi3filter.ValidateRequest(t.Context(), input); err != nil {
			t.Errorf("%s %s: %v", c.line, c.body, err)
		}
		got := s.send(request)
		err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body)),
		})
		if err != nil || got.status != c.status {
			t.Errorf("%s %s got %d: %v", c.line, c.body, got.status, err)
		}
		tried[request.Method+" "+request.URL.Path] = true
	}
	for _, r := range s.server.allRoutes() {
		if !tried[r.method+" "+r.path] && !strings.HasPrefix(r.path, "/v1/relay/") { // whose bodies are not JSON
			t.Errorf("no request tries %s %s", r.method, r.path)
		}
	}
}
