package access

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

// The server does not count on a relay to keep to the rules that it has learned.
func TestARelaysOwnCallsAreCheckedKeyByKey(t *testing.T) {
	s := start(t, rules+tokens)
	var greeting wire.Greeting
	check(t, json.Unmarshal([]byte(s.expect(http.StatusOK, "my-write", "GET /v1/relay", "")), &greeting))
	head := func() []byte {
		return wire.Head{Instance: greeting.Instance, RulesVersion: greeting.RulesVersion}.Append(nil)
	}

	for key, status := range map[string]int{"mine2:1": http.StatusOK, "secret:views:1": http.StatusForbidden} {
		add := &op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: 1}
		read := wire.Read{Now: time.Now().UnixMilli(), Probes: wire.AppendProbe(nil, add, wire.BatchID{}, false)}
		s.expect(status, "my-write", "POST "+wire.ReadPath, string(read.Append(head())), "Content-Type: "+wire.CallType)
		batch := wire.Batch{Writer: wire.WriterID{1}, Sequence: 1, Created: read.Now, Entries: wire.AppendOp(nil, add)}
		s.expect(status, "my-write", "POST "+wire.SendPath, string(append(head(), batch.Encode()...)), "Content-Type: "+wire.CallType)
	}
	s.connect("admin").expect("MGET mine2:1 secret:views:1", "[1 <nil>]")
}

// edge starts one that calls the site with a token.
func (s *site) edge(caller, config string, flags ...string) *site {
	flags = append(flags, "--upstream", s.URL(), "--upstream-token", secretOf(caller))
	return &site{Server: harness.Reckon(s.t, harness.Options{Config: config, Flags: flags}), t: s.t}
}

func TestAnEdgeHasTokensAndPublicKeysOfItsOwn(t *testing.T) {
	centre := start(t, rules+tokens)
	const own = "[[rule]]\nprefix = 'mine2:'\npublic = true\n"
	edge := centre.edge("my-write", own+token("local", "write", false))

	edge.expect(http.StatusOK, "local", "POST /v1/add", `{"key":"mine2:1"}`)
	edge.expect(http.StatusForbidden, "local", "POST /v1/add", `{"key":"secret:views:1"}`)
	edge.expect(http.StatusUnauthorized, "my-write", "POST /v1/add", `{"key":"mine2:1"}`)
	expectWords(t, edge.expect(http.StatusOK, "", "GET /v1/counts?key=mine2:1", ""), `"value":1`)

	expectWords(t, edge.reload(own+"top = true\n"+token("local", "write", false)), "not reloaded", "the centre's")
	expectWords(t, edge.reload(token("local", "read", false)), "reloaded tokens=1")
	edge.expect(http.StatusUnauthorized, "", "GET /v1/counts?key=mine2:1", "")
}

// Holds that are made together expire together, so only their ids put them in order.
func TestHoldsArePagedThroughAnEdgeWithPrefixesOnBothSides(t *testing.T) {
	centre := start(t, rules+tokens)
	// One name sorts before that of the centre's token, and one after.
	edge := centre.edge("my-write", token("a", "write", true)+token("z", "write", true))
	for _, caller := range []string{"a", "z"} {
		var ops, want, got []string
		for i := range 5 {
			want = append(want, fmt.Sprint(caller, i))
			ops = append(ops, fmt.Sprintf(`{"op":"hold","id":%q,"ttl":"1h","changes":[{"key":"mine:1","delta":1}]}`, want[i]))
		}
		edge.expect(http.StatusOK, caller, "POST /v1/batch", `{"ops":[`+strings.Join(ops, ",")+`]}`)
		for query, pages := "", 0; pages < 20; pages++ {
			page := edge.expect(http.StatusOK, caller, "GET /v1/holds?limit=2"+query, "")
			got = append(got, matches(`"id":"(`+caller+`\d)"`, page)...)
			cursor := matches(`"cursor":"(.*?)"`, page)
			if cursor == nil {
				break
			}
			query = "&cursor=" + cursor[0]
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q listed %v, want %v", caller, got, want)
		}
	}
}

func TestACentreListsItsEdges(t *testing.T) {
	centre := start(t, rules+tokens)
	centre.edge("my-write", "", "--edge-name", "frankfurt")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if strings.Contains(centre.expect(http.StatusOK, "read", "GET /v1/status", ""), `"edges"`) {
			break
		}
	}
	expectWords(t, centre.run(0, "read", "status"), "frankfurt (token my-write): heard", "0 writes unsent")
	expectWords(t, run(t, 2, "serve", "--upstream", centre.URL(), "--edge-name", "a\tb"), "--edge-name", "control characters")
}
