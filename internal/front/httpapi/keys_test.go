package httpapi

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

func TestKeysAreListedByPrefix(t *testing.T) {
	s := start(t, Options{})
	s.node.Do(t.Context(), []op.Op{
		{Code: op.Add, Kind: op.Counter, Key: []byte("a:1")},
		{Code: op.Add, Kind: op.Hash, Key: []byte("a:2")},
		{Code: op.Insert, Kind: op.MemberSet, Key: []byte("a:\xff")},
		{Code: op.Add, Kind: op.Counter, Key: []byte("b")},
	})
	page := s.send(s.request("GET /v1/keys?prefix=a:&limit=2", "")).body
	cursor, ok := strings.CutPrefix(page, `{"keys":[{"key":"a:1","kind":"counter"},{"key":"a:2","kind":"hash"}],"cursor":"`)
	if !ok {
		t.Fatalf("the first page is %s", page)
	}
	s.expect(`{"keys":[{"key":"a:`+"\uFFFD"+`","kind":"set","not_text":true}]}`, "GET /v1/keys?prefix=a:&cursor="+strings.TrimSuffix(cursor, `"}`), "")
	s.expect(`{"keys":[]}`, "GET /v1/keys?prefix=c", "")
	s.refuse(400, "at least 1", "GET /v1/keys?limit=0", "")
	s.refuse(413, "at most 10000", "GET /v1/keys?limit=10001", "")
}

func TestATokenLearnsOnlyItsOwnRulesAndFilesNeedNone(t *testing.T) {
	rules, err := config.Parse("rules", []byte("[[token]]\nname = 'pages'\nsecret = 'a-secret-of-some-length'\naccess = 'read'\nprefixes = ['page:']"))
	check(t, err)
	gate, err := access.NewGate(access.Policy{Config: rules})
	check(t, err)
	s := start(t, Options{Gate: gate})
	got := s.send(s.request("GET /v1/rules", "", "Authorization: Bearer a-secret-of-some-length")).body
	const want = `"rules":[{"prefix":"","class":"strong","top":false,"visitor_days":90},` +
		`{"prefix":"page:","class":"strong","top":true,"history_days":400,"visitor_days":7}]}`
	if !strings.HasPrefix(got, `{"timezone":"Asia/Shanghai","today":"2`) || !strings.HasSuffix(got, want) {
		t.Errorf("the rules are %s", got)
	}
	for _, r := range s.server.fileRoutes() {
		if got := s.send(s.request("GET "+r.path+"?v=2", "", "Sec-Fetch-Site: cross-site")); got.status != 200 {
			t.Errorf("%s gives %d %s", r.path, got.status, got.body)
		}
	}
}
