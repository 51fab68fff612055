package access

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/test/harness"
)

func TestOpenConnectionsLoseAWithdrawnToken(t *testing.T) {
	s := start(t, rules+token("kept", "write", false)+token("gone", "write", false)+token("cut", "write", false))
	kept, gone, cut := s.connect("kept"), s.connect("gone"), s.connect("cut")
	gone.expect("MULTI", "OK")
	gone.expect("INCR secret:n", "QUEUED")
	var streams []io.Reader
	for _, caller := range []string{"gone", "cut", ""} {
		stream := s.open(caller, "GET /v1/watch?key=open:n", "")
		defer stream.Body.Close()
		if streams = append(streams, stream.Body); stream.StatusCode != http.StatusOK {
			t.Fatalf("%q cannot watch: %s", caller, stream.Status)
		}
	}

	private := strings.Replace(rules, "public = true", "", 1)
	expectWords(t, s.reload(private+token("kept", "write", false)+token("cut", "write", true)+token("new", "read", false)), "reloaded tokens=3")

	gone.expect("EXEC", "EXECABORT Transaction discarded because of: NOAUTH...")
	gone.expect("GET mine:n", "NOAUTH...")
	gone.expect("AUTH "+secretOf("new"), "OK")
	cut.expect("INCR secret:n", "FORBIDDEN...")
	cut.expect("INCR mine:n", "1")
	kept.expect("INCR secret:n", "1")
	for _, stream := range streams {
		if _, err := io.ReadAll(stream); err != nil {
			t.Errorf("a stream ended with %v", err)
		}
	}
	for caller, status := range map[string]int{"": http.StatusUnauthorized, "gone": http.StatusUnauthorized, "flag": http.StatusOK} {
		s.expect(status, caller, "GET /v1/counts?key=open:n", "")
	}
}

func TestABadFileOrAnUnsafeChangeLeavesAllAsItWas(t *testing.T) {
	s := start(t, rules+token("old", "write", false))
	next := token("new", "write", false)
	for config, why := range map[string]string{
		rules + next + "colour = 1":                                     "unknown setting",
		rules + strings.Replace(next, `"pa55-new"`, "pa55-new", 1):      "not valid TOML",
		rules + strings.Replace(next, "pa55-new", "${UNSET_SECRET}", 1): "UNSET_SECRET",
		rules + strings.Replace(next, "pa55-new", "pa55-flag", 1):       "the same secret",
		rules + "class = 'buffered'" + next:                             "class has changed",
		rules + "top = true" + next:                                     "top has changed",
		rules + "max_keys = 5" + next:                                   "max_keys",
		"timezone = 'Asia/Shanghai'" + rules + next:                     "timezone has changed, which needs a restart",
	} {
		expectWords(t, s.reload(config), "the old settings stay in force", why)
		s.expect(http.StatusUnauthorized, "new", "GET /metrics", "")
		expectWords(t, s.expect(http.StatusOK, "old", "GET /metrics", ""), "\nreckon_reload_refused 1")
	}
	s.reload(rules + next)
	expectWords(t, s.expect(http.StatusOK, "new", "GET /metrics", ""), "\nreckon_reload_refused 0")
	expectNoWords(t, s.Log(), "pa55")
}

func TestAReloadCanCloseAServerButNeverOpenIt(t *testing.T) {
	t.Parallel()
	s := &site{Server: harness.Reckon(t, harness.Options{Config: rules}), t: t}
	c := s.connect("")
	c.expect("INCR n", "1")
	s.reload(rules + tokens)
	c.expect("INCR n", "NOAUTH...")
	expectWords(t, s.reload(rules), "no token would be left")
	s.expect(http.StatusUnauthorized, "", "GET /v1/counts?key=n", "")
}

func TestBoundsCapsAndWindowsChangeWithoutARestart(t *testing.T) {
	const views = "[[rule]]\nprefix = 'views:'\nclass = 'buffered'\n"
	s := start(t, views+"max_keys = 1")
	c := s.connect("flag")
	relay, err := reckon.Dial(s.URL(), reckon.DialOptions{Token: secretOf("flag")})
	check(t, err)
	c.expect("DECR stock:1", "-1")
	c.expect("INCR views:1", "1")
	c.expect("INCR views:2", "TOO_MANY_KEYS...")

	expectWords(t, s.reload(views+"max_keys = 3\nrepeat_window = '1h'\n[[rule]]\nprefix = 'stock:'\nmin = 0\npublic = true"), "reloaded tokens=0")
	c.expect("DECR stock:2", "OUT_OF_BOUNDS...")
	c.expect("RK.VIEW views:2 VISITOR ann", "1")
	c.expect("RK.VIEW views:2 VISITOR ann", "1")
	s.expect(http.StatusOK, "", "GET /v1/counts?key=stock:1", "")
	_, err = relay.Add(t.Context(), "views:3", 1)
	check(t, err)
	check(t, relay.Close())
	c.expect("GET views:3", "1")
	c.expect("INCR views:4", "TOO_MANY_KEYS...")
}
