package access

import (
	"net/http"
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

func TestAnEdgeHasTokensAndPublicKeysOfItsOwn(t *testing.T) {
	centre := start(t, rules+tokens)
	const own = "[[rule]]\nprefix = 'mine2:'\npublic = true\n"
	flags := []string{"--upstream", centre.URL(), "--upstream-token", secretOf("my-write")}
	edge := &site{Server: harness.Reckon(t, harness.Options{Config: own + token("local", "write", false), Flags: flags}), t: t}

	edge.expect(http.StatusOK, "local", "POST /v1/add", `{"key":"mine2:1"}`)
	edge.expect(http.StatusForbidden, "local", "POST /v1/add", `{"key":"secret:views:1"}`)
	edge.expect(http.StatusUnauthorized, "my-write", "POST /v1/add", `{"key":"mine2:1"}`)
	expectWords(t, edge.expect(http.StatusOK, "", "GET /v1/counts?key=mine2:1", ""), `"value":1`)

	expectWords(t, edge.reload(own+"top = true\n"+token("local", "write", false)), "not reloaded", "the centre's")
	expectWords(t, edge.reload(token("local", "read", false)), "reloaded tokens=1")
	edge.expect(http.StatusUnauthorized, "", "GET /v1/counts?key=mine2:1", "")
}
