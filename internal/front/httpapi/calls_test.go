package httpapi

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
)

const (
	add    = "POST /v1/add"
	set    = "POST /v1/set"
	remove = "POST /v1/delete"
	expire = "POST /v1/expire"
	batch  = "POST /v1/batch"
	counts = "POST /v1/counts"

	view         = "POST /v1/view"
	addMember    = "POST /v1/members/add"
	removeMember = "POST /v1/members/remove"
	addToSketch  = "POST /v1/sketches/add"
	hold         = "POST /v1/holds"
	confirm      = "POST /v1/holds/confirm"
	cancel       = "POST /v1/holds/cancel"
)

const mixedBatch = `{"ops":[
	{"op":"view","key":"m:views","visitor":"u1"},
	{"op":"members/add","key":"m:set","member":"u1"},
	{"changes":[{"key":"m:a","delta":-2},{"key":"m:b","delta":3}],"op":"hold","id":"m1","ttl":"1m"},
	{"op":"members/remove","key":"m:set","member":"u1"},
	{"op":"sketches/add","key":"m:sketch","member":"u1"},
	{"op":"confirm","id":"m1"},
	{"op":"cancel","id":"m2"}]}`

func TestCounters(t *testing.T) {
	s := start(t, Options{})
	for _, key := range []string{"a", "video:1"} {
		body := func(rest string) string { return `{"key":"` + key + `"` + rest + `}` }
		s.expect(`{"value":1}`, add, body(``))
		s.expect(`{"value":1}`, add, body(`,"delta":0`))
		s.expect(`{"value":-2}`, add, body(`,"delta":"-3","at":"2027-01-01T08:00:00+08:00"`))
		s.expect(`{"value":9223372036854775807}`, set, body(`,"value":9223372036854775807`))
		s.refuse(409, `"code":"overflow"`, add, body(``))
		s.expect(`{"value":"9223372036854775806"}`, add+"?numbers=string", body(`,"delta":-1`))
		s.expect(`{"changed":true}`, remove, body(``))
		s.expect(`{"changed":false}`, remove, body(``))
	}
}

func TestHashes(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":2}`, add, `{"key":"h","field":"likes","delta":2}`)
	s.expect(`{"value":7}`, set, `{"key":"h","field":"views","value":7}`)
	s.expect(`{"counts":[{"key":"h","value":"2","fields":{"likes":"2","views":"7"}}]}`, "GET /v1/counts?key=h&numbers=string", "")
	s.expect(`{"counts":[{"key":"h","value":7},{"key":"new","value":0}]}`, "GET /v1/counts?key=h&field=views&key=new", "")
	s.refuse(409, `"code":"wrong_kind"`, set, `{"key":"h","value":1}`)
	s.refuse(409, `"code":"wrong_kind"`, add, `{"key":"h"}`)
	s.expect(`{"changed":true}`, remove, `{"key":"h","field":"likes"}`)
	s.expect(`{"counts":[{"key":"h","value":1,"fields":{"views":7}}]}`, counts, `{"key":"h"}`)

	s.expect(`{"value":1}`, add, `{"key":"plain"}`)
	s.refuse(409, `"code":"wrong_kind"`, counts, `{"key":["h","plain"],"field":"views"}`)

	s.node.Do(t.Context(), []op.Op{{Code: op.Add, Kind: op.Hash, Key: []byte("h"), Field: []byte("\xff"), Amount: 1}})
	s.refuse(409, `"code":"not_text"`, counts, `{"key":"h"}`)
	s.expect(`{"changed":true}`, remove, `{"key":"h"}`)
}

func TestCountsKeepTheRequestsOrderAndCreateNothing(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":7}`, set, `{"key":"/a","value":7}`)
	s.expect(`{"value":2}`, set, `{"k\u0065y":"\/x,y \"\u4e16","value":2}`)
	want := `{"counts":[{"key":"/a","value":7},{"key":"/new","value":0},{"key":"/x,y \"世","value":2},{"key":"/a","value":7}]}`
	s.expect(want, "GET /v1/counts?key=/a&key=%2Fnew&max_age=1s&key=/x,y+%22%E4%B8%96&key=/a", "")
	s.expect(want, counts, `{"max_age":"0","key":["/a","/new","/x,y \"世","/a"]}`)
	s.expect(`{"counts":[]}`, counts, `{"key":[]}`)
	s.refuse(400, `"code":"invalid"`, counts, `{"key":["/a",""]}`)
	if keys := s.node.Status().Keys; keys != 2 {
		t.Errorf("there are %d keys", keys)
	}
}

func TestExpiry(t *testing.T) {
	s := start(t, Options{})
	for _, key := range []string{"a", "b", "c"} {
		s.expect(`{"value":1}`, set, `{"key":"`+key+`","value":1,"ttl":"15m"}`)
	}
	s.expect(`{"value":2}`, set, `{"key":"a","value":2}`)
	s.expect(`{"changed":true}`, expire, `{"key":"b","ttl":"never"}`)
	s.expect(`{"value":3}`, set, `{"key":"c","value":3,"ttl":"never"}`)
	s.expect(`{"value":1}`, add, `{"key":"d"}`)
	s.expect(`{"changed":true}`, expire, `{"key":"d","ttl":"7d"}`)
	s.expect(`{"changed":false}`, expire, `{"key":"absent","ttl":"7d"}`)

	const read, want = "GET /v1/counts?key=a&key=b&key=c&key=d", `{"counts":[{"key":"a","value":0},{"key":"b","value":1},{"key":"c","value":3},{"key":"d","value":%d}]}`
	s.ahead.Store(int64(time.Hour))
	s.expect(fmt.Sprintf(want, 1), read, "")
	s.ahead.Store(int64(8 * 24 * time.Hour))
	s.expect(fmt.Sprintf(want, 0), read, "")
}

func TestBounds(t *testing.T) {
	s := start(t, Options{})
	s.refuse(409, `"code":"out_of_bounds"`, add, `{"key":"stock:1","delta":-1}`)
	s.refuse(409, `"code":"out_of_bounds"`, add, `{"key":"a","delta":-1,"min":0}`)
	s.refuse(409, `"code":"out_of_bounds"`, add, `{"key":"a","delta":2,"max":"1"}`)
	s.refuse(400, `"code":"needs_strong"`, add, `{"key":"video:1","max":5}`)
	s.expectNoKeys()
}

func TestRequestIDs(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":5}`, add, `{"key":"a","delta":5,"id":"r1"}`)
	s.expect(`{"value":6}`, add, `{"key":"a"}`)
	s.expect(`{"value":5}`, add, `{"key":"a","delta":"5"}`, "Idempotency-Key: r1")
	s.expect(`{"value":5}`, add, `{"key":"a","delta":5,"id":"r1"}`, "Idempotency-Key: r1")
	s.expect(`{"results":[{"value":5}]}`, batch, `{"ops":[{"op":"add","key":"a","delta":5,"id":"r1"}]}`)
	s.refuse(422, `"code":"id_reused"`, add, `{"key":"a","delta":6,"id":"r1"}`)
	s.refuse(400, "two different ids", add, `{"key":"a","id":"r2"}`, "Idempotency-Key: r3")
	s.refuse(400, "two different ids", add, `{"key":"a"}`, "Idempotency-Key: r2", "Idempotency-Key: r3")
	s.refuse(400, "is empty", add, `{"key":"a"}`, "Idempotency-Key: ")
	s.refuse(400, "its own id", batch, `{"ops":[{"op":"add","key":"a"}]}`, "Idempotency-Key: r4")
	s.expect(`{"counts":[{"key":"a","value":6}]}`, counts, `{"key":"a"}`)
}

func TestBatchGivesEachOpItsOwnResult(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"results":[]}`, batch, `{"ops":[]}`)
	got := s.send(s.request(batch+"?numbers=string", `{"ops":[
		{"key":"a","delta":2,"op":"add"},
		{"op":"add","key":"stock:1","delta":-1},
		{"op":"set","key":"video:1","value":9},
		{"op":"expire","key":"a","ttl":"1h"},
		{"op":"delete","key":"b"}]}`))
	if !strings.HasPrefix(got.body, `{"results":[{"value":"2"},{"title":"Conflict","status":409,"code":"out_of_bounds",`) ||
		!strings.HasSuffix(got.body, `},{"value":"9"},{"changed":true},{"changed":false}]}`) {
		t.Errorf("got %d %s", got.status, got.body)
	}
}

func TestConcurrentRequestsKeepTheirOwnBuffers(t *testing.T) {
	s := start(t, Options{})
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			key := "video:" + strings.Repeat("k", client)
			for n := 1; n <= 50; n++ {
				s.expect(fmt.Sprintf(`{"value":%d}`, n), add, `{"key":"`+key+`"}`)
				s.expect(fmt.Sprintf(`{"counts":[{"key":%q,"value":%d}]}`, key, n), "GET /v1/counts?key="+key, "")
			}
		})
	}
	clients.Wait()
}

func TestStatusAndMetrics(t *testing.T) {
	s := start(t, Options{RESPConnections: func() int { return 3 }})
	s.expect(`{"value":1}`, add, `{"key":"a"}`)
	s.refuse(404, `"code":"not_found"`, "GET /nowhere", "")
	for line, wanted := range map[string][]string{
		"GET /v1/status":                {`"ready":true`, `"keys":1,`, `"resp_connections":3`, `"version":"`},
		"GET /v1/status?numbers=string": {`"keys":"1"`},
		"GET /metrics": {
			"\nreckon_keys 1\n", "\nreckon_ready 1\n", "\nreckon_writes_total 1\n", "\ngo_goroutines ",
			`reckon_http_request_duration_seconds_count{path="/v1/add"} 1`, `reckon_http_problems_total{code="not_found"} 1`,
		},
	} {
		got := s.send(s.request(line, ""))
		for _, want := range wanted {
			if !strings.Contains(got.body+"\n", want) {
				t.Errorf("%s lacks %q:\n%s", line, want, got.body)
			}
		}
	}
}

// A brokenEngine injects a fault into every op.
type brokenEngine struct {
	node.Engine
	err *op.Error
}

func (b brokenEngine) Status() node.Status { return node.Status{Problem: b.err.Detail} }

func (b brokenEngine) Do(_ context.Context, ops []op.Op, _ bool) { op.Refuse(ops, b.err) }

func startBroken(t *testing.T, err *op.Error, options Options) *site {
	s := newSite(t)
	return s.serve(NewServer(node.New(brokenEngine{s.node.Engine(), err}, s.node.Config()), options))
}

func TestAnOutageIsAnErrorThatGivesTheOutcome(t *testing.T) {
	for outcome, err := range map[string]*op.Error{
		"not_applied": {Reason: op.Full, Detail: "the disk failed"},
		"unknown":     {Reason: op.Unavailable, Detail: "the disk failed", OutcomeUnknown: true},
	} {
		s := startBroken(t, err, Options{})
		s.refuse(503, `"outcome":"`+outcome+`"`, add, `{"key":"a"}`)
		s.refuse(503, "the disk failed", "GET /v1/counts?key=a", "")
		s.refuse(503, "the disk failed", "GET /readyz", "")
		s.expect(`{"ok":true}`, "GET /healthz", "")
	}
}
