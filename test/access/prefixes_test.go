package access

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/test/harness"
)

// isolation has what must hold for a token with prefixes, on any kind of server. Each needs an empty one.
var isolation = map[string]func(*testing.T, *site){
	"listings":  listingsShowOnlyOwnKeys,
	"units":     aUnitWithAnotherKeyIsRefusedWhole,
	"ids":       idsOfOthersAreOutOfReach,
	"holds":     openHoldsArePagedApart,
	"transfers": transfersKeepToOwnKeys,
	"relays":    relaysKeepToOwnKeys,
}

func TestATokenKeepsToItsPrefixes(t *testing.T) {
	for name, test := range isolation {
		t.Run(name, func(t *testing.T) { test(t, start(t, rules+tokens)) })
	}
}

type page struct {
	Keys   []struct{ Key string }
	Holds  []struct{ ID string }
	Cursor string
}

// pages follows a list to its end, and returns the keys or ids in it.
func (s *site) pages(caller, line string) (names []string) {
	for cursor := ""; ; {
		var p page
		check(s.t, json.Unmarshal([]byte(s.expect(http.StatusOK, caller, line+cursor, "")), &p, json.MatchCaseInsensitiveNames(true)))
		for _, k := range p.Keys {
			names = append(names, k.Key)
		}
		for _, h := range p.Holds {
			names = append(names, h.ID)
		}
		if p.Cursor == "" {
			return names
		}
		position, err := base64.RawURLEncoding.DecodeString(p.Cursor)
		check(s.t, err)
		expectNoWords(s.t, string(position), "secret")
		cursor = "&cursor=" + p.Cursor
	}
}

func expectList(t *testing.T, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got %q, want %s", got, want)
	}
}

func listingsShowOnlyOwnKeys(t *testing.T, s *site) {
	all, mine := s.connect("admin"), s.connect("my-read")
	all.expect("CLIENT SETNAME secret", "OK")
	all.expect("MSET a:secret 1 mine3:secret 1 mine:1 1 mine:2 2 secret:1 9", "OK")
	all.expect("RK.ADD mine2:1 1 ID stored", "1")

	for options, want := range map[string]string{"": "mine2:1 mine:1 mine:2", "MATCH mi*2*": "mine2:1 mine:2", "MATCH mine:2*": "mine:2", "MATCH secret*": ""} {
		var keys []string
		for cursor := "0"; ; {
			words := strings.Fields(strings.NewReplacer("[", " ", "]", " ").Replace(mine.ask("SCAN " + cursor + " COUNT 1 " + options)))
			if cursor, keys = words[0], append(keys, words[1:]...); cursor == "0" || len(keys) > 9 {
				break
			}
		}
		expectList(t, keys, want)
	}
	expectList(t, s.pages("my-read", "GET /v1/keys?limit=1"), "mine2:1 mine:1 mine:2")
	for from, want := range map[string]string{"a": "mine2:1", "mine3": "mine:1", "n": `"keys":[]`} {
		got := s.expect(http.StatusOK, "my-read", "GET /v1/keys?cursor="+base64.RawURLEncoding.EncodeToString([]byte(from)), "")
		expectWords(t, got, want)
		expectNoWords(t, got, "secret")
	}

	mine.expect("RK.TOP mine:", "[[mine:2 2] [mine:1 1]]")
	mine.expect("RK.TOP mine", "FORBIDDEN...")
	expectWords(t, mine.ask("INFO everything"), "redis_version")
	expectNoWords(t, mine.ask("INFO everything"), "keys", "_ops", "used_memory")
	expectWords(t, all.ask("CLIENT LIST"), "user=my-read")
	expectNoWords(t, mine.ask("CLIENT LIST")+s.expect(http.StatusOK, "my-read", "GET /v1/rules", ""), "secret", "open:")
}

func aUnitWithAnotherKeyIsRefusedWhole(t *testing.T, s *site) {
	all, mine := s.connect("admin"), s.connect("my-write")
	all.expect("PFADD secret:u a b", "1")
	mine.expect("MSET mine:n 1 secret:n 1", `FORBIDDEN "secret:n" is outside the prefixes of the token "my-write"`)
	mine.expect("PFMERGE mine:u secret:u", "FORBIDDEN...")
	mine.expect("MULTI", "OK")
	mine.expect("INCR mine:n", "QUEUED")
	mine.expect("GET secret:n", "QUEUED")
	mine.expect("EXEC", "EXECABORT...")
	all.expect("EXISTS mine:n mine:u secret:n", "0")

	got := s.expect(http.StatusOK, "my-write", "POST /v1/batch", `{"ops":[{"op":"add","key":"mine:n"},{"op":"add","key":"secret:n"},{"op":"add","key":"mine:n"}]}`)
	expectWords(t, got, `[{"value":1},{"title":"Forbidden"`, `},{"value":2}]`)
}

func idsOfOthersAreOutOfReach(_ *testing.T, s *site) {
	all, mine, colleague := s.connect("admin"), s.connect("my-write"), s.connect("my-admin")
	all.expect("RK.HOLD theirs 1h KEY secret:n -1", "held")
	all.expect("RK.HOLD mixed 1h KEY mine:n -1 KEY secret:n -1", "held")
	all.expect("RK.CANCEL ended", "cancelled")
	for _, id := range []string{"theirs", "mixed", "ended"} {
		for _, command := range []string{"RK.CONFIRM ", "RK.HOLDS ID "} {
			mine.expect(command+id, strings.ReplaceAll(mine.ask(command+"unused"), "unused", id))
		}
	}
	mine.expect("RK.CANCEL mixed", "cancelled")
	mine.expect("RK.CANCEL later", "cancelled")
	mine.expect("RK.HOLD later 1h KEY mine:n -1", "CANCELLED...")
	all.expect("RK.HOLD later 1h KEY secret:n -1", "held")

	mine.expect("RK.HOLD theirs 1h KEY mine:n -10", "held")
	mine.expect("RK.HOLD theirs 1h KEY mine:n -10", "held")
	mine.expect("RK.HOLDS ID theirs", "[id theirs state held...")
	all.expect("MGET mine:n secret:n", "[-11 -3]")
	mine.expect("RK.CANCEL theirs", "cancelled")
	all.expect("MGET mine:n secret:n", "[-1 -3]")
	all.expect("RK.CONFIRM theirs", "confirmed")

	// A hold on its own keys is a token's to end, whoever made it.
	all.expect("RK.HOLD shared 1h KEY mine:n -1", "held")
	mine.expect("RK.CONFIRM shared", "confirmed")
	mine.expect("RK.HOLD order 1h KEY mine:n -1", "held")
	colleague.expect("RK.CONFIRM @my-write/order", "confirmed")
	all.expect("RK.HOLDS ID @my-write/order", "[id @my-write/order state confirmed...")

	all.expect("RK.BATCH ID batch KEY secret:b 5", "[5]")
	mine.expect("RK.BATCH ID batch KEY mine:b 1", "[1]")
	mine.expect("RK.BATCH ID batch KEY mine:b 1", "[1]")
	mine.expect("RK.BATCH ID "+strings.Repeat("i", 119)+" KEY mine:b 1", `TOO_LARGE the id is 119 bytes long, and the limit with the token "my-write" is 118`)
}

func openHoldsArePagedApart(t *testing.T, s *site) {
	// More of another's than are read at a time lie between the token's own.
	hold := func(id, ttl, key string) string {
		return fmt.Sprintf(`{"op":"hold","id":%q,"ttl":%q,"changes":[{"key":%q,"delta":-1}]}`, id, ttl, key)
	}
	others := []string{hold("shared", "4h", "mine:n"), hold("secret-last", "9h", "secret:n")}
	for i := range 1100 {
		others = append(others, hold(fmt.Sprint("secret-", i), "2h", "secret:n"))
	}
	s.expect(http.StatusOK, "admin", "POST /v1/batch", `{"ops":[`+strings.Join(others, ",")+`]}`)
	s.expect(http.StatusOK, "my-write", "POST /v1/batch", `{"ops":[`+hold("a", "1h", "mine:n")+","+hold("b", "3h", "mine:n")+`]}`)

	expectList(t, s.pages("my-write", "GET /v1/holds?limit=1"), "a b shared")
	expectList(t, s.pages("my-read", "GET /v1/holds?limit=2"), "@my-write/a @my-write/b shared")
	s.expect(http.StatusBadRequest, "my-read", "GET /v1/holds?limit=0", "")
}

func transfersKeepToOwnKeys(t *testing.T, s *site) {
	all, mine := s.connect("admin"), s.connect("my-admin")
	all.expect("RK.ADD secret:n 5 ID secret-id", "5")
	all.expect("RK.BATCH ID secret-batch KEY secret:n 1", "[6]")
	all.expect("RK.HOLD secret-hold 1h KEY mine:n -1 KEY secret:n -1", "held")
	mine.expect("RK.ADD mine2:n 5 ID my-id", "5")
	mine.expect("RK.HOLD my-hold 1h KEY mine:stock -1", "held")

	own := s.expect(http.StatusOK, "my-admin", "GET /v1/export", "")
	expectWords(t, own, "mine:n", "mine2:n", "my-id", "my-hold")
	expectNoWords(t, own+s.expect(http.StatusOK, "my-admin", "GET /v1/export.csv", ""), "secret")

	target := &site{Server: harness.Reckon(t, harness.Options{Config: rules + tokens}), t: t}
	whole := writeFile(t, "all.jsonl", s.expect(http.StatusOK, "admin", "GET /v1/export", ""))
	expectWords(t, target.run(3, "my-admin", "import", whole), `"secret:n" is outside`, `"secret-hold" is not`, `"secret-batch" is not`)
	target.run(0, "my-admin", "import", writeFile(t, "own.jsonl", own))
	imported := target.expect(http.StatusOK, "admin", "GET /v1/export", "")
	expectWords(t, imported, "mine2:n", "my-hold")
	expectNoWords(t, imported, "secret")
}

func relaysKeepToOwnKeys(t *testing.T, s *site) {
	for _, caller := range []string{"my-write", "my-read"} {
		expectNoWords(t, s.expect(http.StatusOK, caller, "GET /v1/relay", ""), "secret", "open:")
	}
	for _, caller := range []string{"my-write", "my-read", "read"} {
		client, err := reckon.Dial(s.URL(), reckon.DialOptions{Token: secretOf(caller)})
		check(t, err)
		expect := func(allowed bool, err error) {
			t.Helper()
			if allowed && err != nil || !allowed && !errors.Is(err, reckon.ErrForbidden) {
				t.Errorf("%s got %v; allowed: %t", caller, err, allowed)
			}
		}
		// A write that would be refused must not be acknowledged, nor hold up the others.
		expect(false, client.Tally(t.Context(), "secret:views:1", 1))
		expect(caller == "my-write", client.Tally(t.Context(), "mine2:1", 1))
		_, err = client.Add(t.Context(), "mine2:2", 1)
		expect(caller == "my-write", err)
		_, err = client.Get(t.Context(), "secret:views:1")
		expect(caller == "read", err)
		_, err = client.Get(t.Context(), "mine2:1")
		expect(true, err)
		check(t, client.Close())
	}
	s.connect("admin").expect("RK.ADD mine2:1 1 ID decided", "2")
	s.connect("admin").expect("EXISTS secret:views:1", "0")
}
