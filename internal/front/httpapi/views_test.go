package httpapi

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestViewsCountAVisitorOnceInTheRepeatWindow(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":1,"counted":true}`, view, `{"key":"page:1","visitor":"u1"}`)
	s.expect(`{"value":1,"counted":false}`, view, `{"key":"page:1","visitor":"u1"}`)
	s.expect(`{"value":2,"counted":true}`, view, `{"key":"page:1"}`)
	s.ahead.Store(int64(31 * time.Minute))
	s.expect(`{"value":"3","counted":true}`, view+"?numbers=string", `{"key":"page:1","visitor":"u1"}`)

	s.expect(`{"value":1,"counted":true}`, view, `{"key":"video:1","field":"plays","visitor":"u1"}`)
	s.expect(`{"value":1,"estimated":false}`, "GET /v1/visitors?key=video:1&field=plays", "")
}

func TestVisitorsOfARangeAreAUnionOfLocalDays(t *testing.T) {
	s := start(t, Options{})
	for _, v := range []struct{ visitor, at string }{
		{"a", "2027-01-04T01:00:00Z"},
		{"b", "2027-01-04T02:00:00Z"},
		{"d", "2027-01-04T15:59:59Z"},
		{"c", "2027-01-04T16:00:00Z"},
		{"b", "2027-01-05 10:00:00+08:00"},
	} {
		s.send(s.request(view, `{"key":"page:1","visitor":"`+v.visitor+`","at":"`+v.at+`"}`))
	}
	for query, want := range map[string]string{
		"": "4", "&from=2027-01-04&to=2027-01-04": "3", "&from=2027-01-05": "2", "&from=2027-01-04&to=2027-01-05": "4",
	} {
		s.expect(`{"value":`+want+`,"estimated":false}`, "GET /v1/visitors?key=page:1"+query, "")
	}
	s.refuse(400, "is 2026-12-29", "GET /v1/visitors?key=page:1&from=2026-12-28", "")
}

func TestManyVisitorsAreEstimated(t *testing.T) {
	s := start(t, Options{})
	views := make([]string, 5000)
	for i := range views {
		views[i] = fmt.Sprintf(`{"op":"view","key":"a","visitor":"u%d"}`, i)
	}
	s.send(s.request(batch, `{"ops":[`+strings.Join(views, ",")+`]}`))
	var got struct {
		Value     int
		Estimated bool
	}
	check(t, json.Unmarshal([]byte(s.send(s.request("GET /v1/visitors?key=a", "")).body), &got))
	if !got.Estimated || got.Value < 4850 || got.Value > 5150 {
		t.Errorf("got %+v", got)
	}
}

func TestHistoryIsZeroFilledAndInLocalTime(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"value":2}`, add, `{"key":"page:1","delta":2,"at":"2027-01-03T15:59:59Z"}`)
	s.expect(`{"value":7}`, add, `{"key":"page:1","delta":5}`)
	s.expect(`{"points":[{"start":"2027-01-03T00:00:00+08:00","value":2},{"start":"2027-01-04T00:00:00+08:00","value":0},`+
		`{"start":"2027-01-05T00:00:00+08:00","value":5}]}`, "GET /v1/history?key=page:1&from=2027-01-03", "")

	hours := s.send(s.request("GET /v1/history?key=page:1&step=hour&from=2027-01-03&to=2027-01-03", "")).body
	if strings.Count(hours, `"value":0`) != 23 || !strings.HasSuffix(hours, `{"start":"2027-01-03T23:00:00+08:00","value":2}]}`) {
		t.Errorf("got %s", hours)
	}
	s.refuse(400, "history = true", "GET /v1/history?key=video:1&from=2027-01-05", "")
}

func TestTopRanksCountersSetsAndFields(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"counts":[]}`, "GET /v1/top?prefix=page:", "")
	s.expect(`{"value":9}`, add, `{"key":"page:old","delta":9,"at":"2027-01-01T00:00:00Z"}`)
	s.expect(`{"value":3}`, add, `{"key":"page:new","delta":3}`)
	s.expect(`{"changed":true,"value":1}`, addMember, `{"key":"page:likes","member":"u1"}`)
	s.expect(`{"value":4}`, add, `{"key":"page:hash","field":"shares","delta":4}`)

	s.expect(`{"counts":[{"key":"page:old","value":9},{"key":"page:new","value":3},{"key":"page:likes","value":1}]}`, "GET /v1/top?prefix=page:", "")
	s.expect(`{"counts":[{"key":"page:new","value":3}]}`, "GET /v1/top?prefix=page:&from=2027-01-04&limit=1", "")
	s.expect(`{"counts":[{"key":"page:hash","value":4}]}`, "GET /v1/top?prefix=page:&field=shares", "")
	s.refuse(400, "top = true", "GET /v1/top?prefix=video:", "")
	s.refuse(413, "at most 10000", "GET /v1/top?prefix=page:&limit=10001", "")
}

func TestMembersAndSketches(t *testing.T) {
	s := start(t, Options{})
	s.expect(`{"changed":true,"value":1}`, addMember, `{"key":"likes:1","member":"u1"}`)
	s.expect(`{"changed":false,"value":1}`, addMember, `{"key":"likes:1","member":"u1"}`)
	s.expect(`{"changed":true,"value":2}`, addMember, `{"key":"likes:1","member":"u2"}`)
	s.expect(`{"changed":true,"value":1}`, addMember, `{"key":"likes:2","member":"u2"}`)
	const page = `{"counts":[{"key":"likes:1","value":2,"has_member":true},{"key":"likes:2","value":1,"has_member":false},{"key":"new","value":0,"has_member":false}]}`
	s.expect(page, "GET /v1/counts?key=likes:1&key=likes:2&key=new&member=u1", "")
	s.expect(page, counts, `{"key":["likes:1","likes:2","new"],"member":"u1"}`)
	s.expect(`{"changed":true,"value":1}`, removeMember, `{"key":"likes:1","member":"u1"}`)
	s.expect(`{"changed":false,"value":1}`, removeMember, `{"key":"likes:1","member":"u1"}`)

	s.expect(`{"changed":true}`, addToSketch, `{"key":"seen","member":"u1"}`)
	s.expect(`{"changed":false}`, addToSketch, `{"key":"seen","member":"u1"}`)
	s.expect(`{"counts":[{"key":"seen","value":1,"estimated":false}]}`, counts, `{"key":"seen"}`)
	s.refuse(409, `"code":"wrong_kind"`, addMember, `{"key":"seen","member":"u1"}`)
	s.refuse(413, "the member is 513 bytes", addMember, `{"key":"likes:1","member":"`+strings.Repeat("m", 513)+`"}`)
}
