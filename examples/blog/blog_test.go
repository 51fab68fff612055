//go:build external

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func TestCountsReachTheTableThroughTheList(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	url, err := harness.DatabaseFor(t, harness.StartMariaDB).NewDatabase()
	check(err)
	db, err := harness.OpenSQL(url)
	check(err)
	defer db.Close()
	schema, err := os.ReadFile("schema.sql")
	check(err)
	for statement := range strings.SplitSeq(strings.TrimRight(string(schema), ";\n"), ";") {
		_, err := db.Exec(statement)
		check(err)
	}

	config, err := os.ReadFile("reckon.toml")
	check(err)
	env := []string{"BLOG_SQL=" + url, "BLOG_REDIS=" + harness.Redis(t).URL()}
	server := harness.Reckon(t, harness.Options{Config: string(config), Env: env})
	sync, err := harness.Command("sync", "--config", "reckon.toml")
	check(err)
	sync.Env = append(sync.Env, env...)
	consumer, err := harness.StartProcess(sync)
	check(err)
	defer consumer.Kill()

	site := newBlog(db, server.RESP)
	call := func(request string) string {
		method, path, _ := strings.Cut(request, " ")
		reply := httptest.NewRecorder()
		if site.ServeHTTP(reply, httptest.NewRequest(method, path, nil)); reply.Code != http.StatusOK {
			t.Fatalf("%s: %d %s", request, reply.Code, reply.Body)
		}
		return strings.TrimSpace(reply.Body.String())
	}
	for _, request := range []string{
		"GET /articles/2?user=ann", "GET /articles/2?user=ann", "GET /articles/1?user=bo",
		"PUT /articles/2/like?user=ann", "PUT /articles/2/like?user=ann", "PUT /articles/2/like?user=bo", "DELETE /articles/2/like?user=bo",
	} {
		call(request)
	}
	const second = `{"id":2,"title":"Counting likes","views":3,"readers":2,"likes":1}`
	if got := call("GET /articles/2?user=bo"); got != second {
		t.Errorf("the article is %s, want %s", got, second)
	}
	const want = `[` + second + `,{"id":1,"title":"Counting views","views":1,"readers":1,"likes":0},` +
		`{"id":3,"title":"Counting stock","views":0,"readers":0,"likes":0}]`
	for deadline := time.Now().Add(time.Minute); call("GET /popular") != want; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the list is %s, want %s; the consumer's log:\n%s", call("GET /popular"), want, consumer.Log())
		}
	}
}
