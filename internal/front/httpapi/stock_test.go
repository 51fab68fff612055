package httpapi

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestARefusalByABoundNamesKeyBoundAndValue(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":2}`, set, `{"key":"stock:1","value":2}`)
	for range 2 { // the repeat is answered from what was stored with the id
		s.refuse(409, `"key":"stock:1","bound":"min","limit":0,"value":2}`, add, `{"key":"stock:1","delta":-3,"id":"r1"}`)
	}
	s.expect(`{"state":"held","values":[0]}`, hold, `{"id":"o","ttl":"1m","changes":[{"key":"h","field":"f","delta":1}]}`)
	s.refuse(409, `"key":"h","field":"f","bound":"max","limit":"1","value":"0","reserved":"1"}`, add+"?numbers=string", `{"key":"h","field":"f","max":1}`)
}

func TestAnAtomicBatchIsAllOrNothing(t *testing.T) {
	s := start(t, Options{})
	buy := func(buyer string) string {
		return `{"ops":[{"op":"members/add","key":"buyers","member":"` + buyer + `"},{"op":"add","key":"stock:1","delta":-1}],"atomic":true}`
	}
	s.expect(`{"value":1}`, set, `{"key":"stock:1","value":1}`)
	for range 2 {
		s.expect(`{"results":[{"changed":true,"value":1},{"value":0}]}`, batch, buy("u1"), "Idempotency-Key: b1")
		s.refuse(409, `"key":"stock:1","bound":"min","limit":0,"value":0,"index":1}`, batch, buy("u2"), "Idempotency-Key: b2")
	}
	s.refuse(422, `"code":"id_reused"`, batch, buy("u3"), "Idempotency-Key: b1")
	s.refuse(409, `"code":"wrong_kind"`, batch, `{"atomic":true,"ops":[{"op":"add","key":"stock:1"},{"op":"add","key":"buyers"}]}`)
	s.refuse(400, `"code":"needs_strong"`, batch, `{"atomic":true,"ops":[{"op":"add","key":"stock:1"},{"op":"add","key":"video:1"}]}`)
	s.refuse(400, `"index":1}`, batch, `{"atomic":true,"ops":[{"op":"add","key":"stock:1"},{"op":"add"}]}`)
	s.expect(`{"results":[]}`, batch, `{"atomic":true,"ops":[]}`)
	s.expect(`{"counts":[{"key":"stock:1","value":0},{"key":"buyers","value":1}]}`, counts, `{"key":["stock:1","buyers"]}`)
}

func TestABatchTakesEveryKindOfWrite(t *testing.T) {
	start(t, Options{}).expect(`{"results":[{"value":1,"counted":true},{"changed":true,"value":1},{"state":"held","values":[-2,0]},`+
		`{"changed":true,"value":0},{"changed":true},{"state":"confirmed"},{"state":"cancelled"}]}`, batch, mixedBatch)
}

func holdOne(id string) string {
	return `{"id":"` + id + `","ttl":"15m","changes":[{"key":"stock:1","delta":-1}]}`
}

func TestAHoldEndsOnce(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":1}`, set, `{"key":"stock:1","value":1}`)
	s.expect(`{"state":"held","values":[0]}`, hold, holdOne("a"))
	s.expect(`{"id":"a","state":"held","expires_at":"2027-01-05T12:15:00+08:00","changes":[{"key":"stock:1","delta":-1}]}`, "GET /v1/holds?id=a", "")
	s.refuse(409, `"key":"stock:1","bound":"min"`, hold, holdOne("early"))
	s.refuse(409, `"code":"has_holds"`, remove, `{"key":"stock:1"}`)

	s.ahead.Store(int64(15*time.Minute + time.Second))
	s.expect(`{"state":"held","values":[0]}`, hold, holdOne("b"))
	s.refuse(409, `"state":"expired"`, confirm, `{"id":"a"}`)
	s.expect(`{"state":"expired"}`, cancel, `{"id":"a"}`)
	s.expect(`{"state":"confirmed"}`, confirm, `{"id":"b"}`)
	s.expect(`{"state":"confirmed"}`, confirm, `{}`, "Idempotency-Key: b")
	s.expect(`{"state":"confirmed","values":[0]}`, hold, holdOne("b"))
	s.refuse(409, `"code":"confirmed"`, cancel, `{"id":"b"}`)
	s.refuse(422, `"code":"id_reused"`, hold, `{"id":"b","ttl":"15m","changes":[{"key":"stock:2","delta":1}]}`)
	s.expect(`{"counts":[{"key":"stock:1","value":0}]}`, counts, `{"key":"stock:1"}`)
}

func TestHoldsThatWereNeverMade(t *testing.T) {
	s := start(t, Options{})
	s.refuse(409, `"code":"unknown_hold"`, confirm, `{"id":"a"}`)
	s.refuse(409, `"code":"unknown_hold"`, "GET /v1/holds?id=a", "")
	s.expect(`{"state":"cancelled"}`, cancel, `{"id":"a"}`)
	s.expect(`{"id":"a","state":"cancelled","changes":[]}`, "GET /v1/holds?id=a", "")
	s.refuse(409, `"code":"cancelled"`, hold, holdOne("a"))
	s.refuse(400, `"code":"needs_strong"`, hold, `{"id":"b","ttl":"1m","changes":[{"key":"video:1","delta":1}]}`)
	s.refuse(413, "at most 30d", hold, `{"id":"b","ttl":"31d","changes":[{"key":"a","delta":1}]}`)
	s.expect(`{"holds":[]}`, "GET /v1/holds?state=held", "")
	s.expectNoKeys()
}

func TestOpenHoldsAreListedInPagesSoonestFirst(t *testing.T) {
	s := start(t, Options{})
	for minutes := 5; minutes >= 1; minutes-- {
		s.expect(`{"state":"held","values":[0]}`, hold, fmt.Sprintf(`{"id":"h%d","ttl":"%[1]dm","changes":[{"key":"a","delta":1}]}`, minutes))
	}
	s.expect(`{"state":"cancelled"}`, cancel, `{"id":"h3"}`)

	var listed []string
	for cursor, more := "", true; more; {
		var page struct {
			Holds  []struct{ ID string }
			Cursor string
		}
		check(t, json.Unmarshal([]byte(s.send(s.request("GET /v1/holds?limit=3&cursor="+cursor, "")).body), &page))
		for _, h := range page.Holds {
			listed = append(listed, h.ID)
		}
		cursor, more = page.Cursor, page.Cursor != ""
	}
	if !slices.Equal(listed, []string{"h1", "h2", "h4", "h5"}) {
		t.Errorf("listed %v", listed)
	}
}
