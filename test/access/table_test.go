package access

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

// Who may make a call, by their tokens' names.
var (
	owners    = []string{"flag", "admin"}
	admins    = []string{"flag", "admin", "my-admin"}
	observers = []string{"flag", "admin", "write", "read"}
	writers   = []string{"flag", "admin", "my-admin", "write", "my-write"}
	readers   = []string{"flag", "admin", "my-admin", "write", "my-write", "read", "my-read"}
	everyone  = append([]string{"", "wrong"}, readers...)
)

// eachCase fills in a call's "$" with the start of a key, within the tokens' prefixes and then outside them.
func eachCase(call string, allowed []string, try func(caller, call string, allowed bool)) {
	for _, caller := range everyone {
		try(caller, strings.ReplaceAll(call, "$", "mine:"), slices.Contains(allowed, caller))
		if strings.Contains(call, "$") {
			try(caller, strings.ReplaceAll(call, "$", "secret:"), slices.Contains(allowed, caller) && slices.Contains(observers, caller))
		}
	}
}

// A route's call is what follows its path, or for a POST its body.
var routes = map[string]struct {
	allowed []string
	call    string
}{
	"POST /v1/add":            {writers, `{"key":"$n"}`},
	"POST /v1/set":            {writers, `{"key":"$n","value":1}`},
	"POST /v1/delete":         {writers, `{"key":"$gone"}`},
	"POST /v1/expire":         {writers, `{"key":"$gone","ttl":"1h"}`},
	"POST /v1/view":           {writers, `{"key":"$n","visitor":"v"}`},
	"POST /v1/members/add":    {writers, `{"key":"$s","member":"m"}`},
	"POST /v1/members/remove": {writers, `{"key":"$s","member":"m"}`},
	"POST /v1/sketches/add":   {writers, `{"key":"$u","member":"m"}`},
	"POST /v1/batch":          {writers, `{"atomic":true,"ops":[{"op":"add","key":"mine:n"},{"op":"add","key":"$n"}]}`},
	"POST /v1/holds":          {writers, `{"id":"$h","ttl":"1h","changes":[{"key":"$held","delta":-1}]}`},
	"POST /v1/holds/confirm":  {writers, `{"id":"none"}`},
	"POST /v1/holds/cancel":   {writers, `{"id":"other"}`},
	"POST /v1/counts":         {readers, `{"key":["mine:n","$n"]}`},
	"GET /v1/counts":          {readers, "?key=mine:n&key=$n"},
	"GET /v1/watch":           {readers, "?key=mine:n&key=$n"},
	"GET /v1/visitors":        {readers, "?key=$n"},
	"GET /v1/history":         {readers, "?key=$n&from=2000-01-01"},
	"GET /v1/top":             {readers, "?prefix=$"},
	"GET /v1/holds":           {readers, ""},
	"GET /v1/keys":            {readers, ""},
	"GET /v1/rules":           {readers, ""},
	"GET /openapi.yaml":       {readers, ""},
	"GET /v1/relay":           {readers, ""},
	"POST /v1/relay/read":     {readers, ""},
	"POST /v1/relay/run":      {readers, ""},
	"POST /v1/relay/send":     {writers, ""},
	"POST /v1/import":         {admins, ""},
	"GET /v1/export":          {admins, ""},
	"GET /v1/export.csv":      {admins, ""},
	"GET /v1/backup":          {owners, ""},
	"GET /v1/status":          {observers, ""},
	"GET /metrics":            {observers, ""},
	"GET /healthz":            {everyone, ""},
	"GET /readyz":             {everyone, ""},
}

// The HTTP front's own tests hold the OpenAPI file to the routes that are served.
func TestEveryRouteWithEveryToken(t *testing.T) {
	s := start(t, rules+tokens)
	doc, err := openapi3.NewLoader().LoadFromData([]byte(s.expect(http.StatusOK, "read", "GET /openapi.yaml", "")))
	check(t, err)
	var served []string
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			served = append(served, method+" "+path)
		}
	}
	expectSameNames(t, served, slices.Collect(maps.Keys(routes)))

	for line, route := range routes {
		eachCase(route.call, route.allowed, func(caller, call string, allowed bool) {
			target, body := line, call
			if strings.HasPrefix(line, http.MethodGet) {
				target, body = line+call, ""
			}
			response := s.open(caller, target, body)
			defer response.Body.Close()
			refusal := http.StatusForbidden
			if !slices.Contains(readers, caller) {
				refusal = http.StatusUnauthorized
			}
			got := response.StatusCode
			if allowed && (got == http.StatusUnauthorized || got == http.StatusForbidden || got >= 500) || !allowed && got != refusal {
				t.Errorf("%q: %s %s got %d; allowed: %t", caller, target, body, got, allowed)
			}
		})
	}
	expectNoWords(t, s.Log()+s.expect(http.StatusOK, "read", "GET /v1/status", "")+s.expect(http.StatusOK, "admin", "GET /v1/relay", ""), "pa55")
}

var commands = []struct {
	allowed []string
	calls   string
}{
	{writers, `INCR $n, DECR $n, INCRBY $n 1, DECRBY $n 1, INCREX $n, GETDEL $n, GETSET $n 1, SET $n 1, SETEX $t 99 1, PSETEX $t 99 1,
		SETNX $n 1, MSET mine:n 1 $n 1, HINCRBY $h f 1, HSET $h f 1, HDEL $h f, SADD $s m, SREM $s m,
		PFADD $u m, PFMERGE $u mine:u, PFMERGE mine:u $u, DEL mine:t $t, UNLINK $t, EXPIRE $t 99, PEXPIRE $t 99, EXPIREAT $t 99,
		PEXPIREAT $t 99, PERSIST $t, RK.ADD $n 1, RK.VIEW $n, RK.SADD $s m, RK.SREM $s m, RK.BATCH KEY mine:n 1 KEY $n 1,
		RK.HOLD $h 1h KEY mine:held -1 KEY $held -1, RK.CONFIRM none, RK.CANCEL other`},
	{readers, `GET $n, MGET mine:n $n, HGET $h f, HMGET $h f, HGETALL $h, HLEN $h, HEXISTS $h f, HSCAN $h 0, SISMEMBER $s m,
		SMISMEMBER $s m, SCARD $s, SMEMBERS $s, SSCAN $s 0, PFCOUNT $u mine:u, PFCOUNT mine:u $u, EXISTS mine:n $n, TYPE $n, TTL $n,
		PTTL $n, EXPIRETIME $n, PEXPIRETIME $n, SCAN 0, RK.VISITORS $n, RK.COUNTS KEY $n, RK.HISTORY $n day 2000-01-01 2000-01-01,
		RK.TOP $, RK.HOLDS, MULTI, DISCARD, MULTI, EXEC, PING, ECHO a, SELECT 0, INFO, CONFIG GET *, CONFIG HELP, CLIENT ID,
		CLIENT GETNAME, CLIENT SETNAME a, CLIENT SETINFO LIB-NAME a, CLIENT INFO, CLIENT LIST, CLIENT HELP, COMMAND INFO get,
		COMMAND COUNT, COMMAND LIST, COMMAND DOCS, COMMAND HELP, HELLO 2`},
	{observers, `DBSIZE`},
	{everyone, `AUTH a b c d, RESET, QUIT`},
}

func TestEveryCommandWithEveryToken(t *testing.T) {
	s := start(t, rules+tokens)
	connections := map[string]connection{"": s.connect(""), "wrong": s.connect("")}
	connections["wrong"].expect("AUTH "+secretOf("wrong"), "WRONGPASS...")
	for _, caller := range readers {
		connections[caller] = s.connect(caller)
	}
	served := commandNames(t, connections["read"].do("COMMAND").Val())

	var tried []string
	for _, group := range commands {
		for command := range strings.SplitSeq(group.calls, ",") {
			words := strings.Fields(strings.ToLower(command))
			if len(words) > 1 && slices.Contains(served, words[0]+"|"+words[1]) {
				words[0] += "|" + words[1]
			}
			tried = append(tried, words[0])
			eachCase(command, group.allowed, func(caller, call string, allowed bool) {
				refusal := "FORBIDDEN"
				if !slices.Contains(readers, caller) {
					refusal = "NOAUTH"
				}
				got := connections[caller].ask(call)
				if strings.Contains(got, refusal) == allowed || strings.Contains(got, "wrong number of arguments") {
					t.Errorf("%q: %s got %.200s; allowed: %t", caller, call, got, allowed)
				}
			})
		}
	}
	expectSameNames(t, served, tried)
}

// commandNames reads COMMAND's reply. A command with subcommands stands for those.
func commandNames(t *testing.T, reply any) (names []string) {
	descriptions, _ := reply.([]any)
	for _, item := range descriptions {
		description, _ := item.([]any)
		if len(description) != 10 {
			t.Fatalf("COMMAND gave %v", item)
		}
		if subcommands := commandNames(t, description[9]); subcommands != nil {
			names = append(names, subcommands...)
		} else {
			names = append(names, fmt.Sprint(description[0]))
		}
	}
	return names
}

func expectSameNames(t *testing.T, served, tried []string) {
	t.Helper()
	for _, name := range served {
		if !slices.Contains(tried, name) {
			t.Errorf("%s is served, but the table does not say who may call it", name)
		}
	}
	for _, name := range tried {
		if !slices.Contains(served, name) {
			t.Errorf("%s is in the table, but is not served", name)
		}
	}
}

func TestAuthTakesTheTokensNameOrNone(t *testing.T) {
	c := start(t, tokens).connect("")
	c.expect("AUTH write "+secretOf("read"), "WRONGPASS...")
	c.expect("GET a", "NOAUTH...")
	c.expect("AUTH write "+secretOf("write"), "OK")
	c.expect("INCR a", "1")
	c.expect("AUTH default "+secretOf("read"), "OK")
	c.expect("INCR a", `FORBIDDEN this needs write access, and the token "read" has read access`)
	expectWords(t, c.ask("CLIENT INFO"), "user=read ")
	c.expect("HELLO 2 AUTH admin "+secretOf("admin"), "[server...")
	c.expect("INCR a", "2")
}

func TestPublicKeysAreReadFromAnyPageAndNothingElseIs(t *testing.T) {
	s := start(t, rules+tokens)
	s.connect("write").expect("SADD open:likes ann", "1")
	const page = "Origin: https://page.example"
	shownToPages := func(status int, caller, line, body string) bool {
		response := s.open(caller, line, body, page)
		defer response.Body.Close()
		if response.StatusCode != status {
			t.Errorf("%s got %d, want %d", line, response.StatusCode, status)
		}
		return response.Header.Get("Access-Control-Allow-Origin") == "*"
	}
	expectWords(t, s.expect(http.StatusOK, "", "GET /v1/counts?key=open:likes", ""), `"value":1`)
	for _, path := range []string{"/v1/counts?key=open:likes", "/v1/watch?key=open:likes", "/widget.js"} {
		if !shownToPages(http.StatusOK, "", "GET "+path, "") {
			t.Errorf("a page cannot read %s", path)
		}
	}
	// A page gains nothing by a token.
	for _, query := range []string{"key=open:likes&member=ann", "key=open:likes&key=mine:n", "key=open:secret:n"} {
		shownToPages(http.StatusUnauthorized, "admin", "GET /v1/counts?"+query, "")
	}
	for line := range routes {
		if line != "GET /v1/counts" && line != "GET /v1/watch" && shownToPages(http.StatusForbidden, "admin", line, "") {
			t.Errorf("%s is shown to pages", line)
		}
	}
	s.expect(http.StatusUnauthorized, "", "POST /v1/add", `{"key":"open:n"}`)
	s.connect("").expect("GET open:n", "NOAUTH...")
}
