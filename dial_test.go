package reckon_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/access"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/front/httpapi"
	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/standalone"
	"github.com/reckon/reckon/test/harness"
)

const serverRules = `
timezone = "Asia/Shanghai"
[[rule]]
prefix = "video:"
class = "buffered"
history = true
top = true
[[rule]]
prefix = "plays:"
class = "buffered"
[[rule]]
prefix = "orders:"
class = "eventual"
[[rule]]
prefix = "stock:"
min = 0
`

var quiet = slog.New(slog.DiscardHandler)

// A server is a node behind a real HTTP front, at an address that outlasts it.
type server struct {
	*httptest.Server
	dir, token string
	node       *node.Node
	front      atomic.Pointer[httpapi.Server]
	runs       atomic.Int64
}

func newServer(dir, token string) *server {
	s := &server{dir: dir, token: token}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/relay/run" {
			s.runs.Add(1)
		}
		s.front.Load().ServeHTTP(w, r)
	}))
	s.Config.ErrorLog = slog.NewLogLogger(quiet.Handler(), slog.LevelError)
	s.restart(serverRules)
	return s
}

func (s *server) restart(rulesText string) {
	if s.node != nil {
		check(s.node.Close())
	}
	rules, err := config.Parse("rules", []byte(rulesText))
	check(err)
	s.node, err = standalone.Open(standalone.Options{Dir: s.dir, Config: rules, Logger: quiet})
	check(err)
	gate, err := access.NewGate(access.Policy{Admin: s.token})
	check(err)
	s.front.Store(httpapi.NewServer(s.node, httpapi.Options{Gate: gate}))
}

func (s *server) stop() {
	s.Close()
	check(s.node.Close())
}

// local reads and writes at the server itself.
func (s *server) local() *reckon.Client { return reckon.NewClient(s.node, s.node.Config().Calendar) }

func startServer(t *testing.T) *server {
	t.Parallel()
	s := newServer(t.TempDir(), "")
	s.Start()
	t.Cleanup(s.stop)
	return s
}

func (s *server) proxy(t *testing.T) (proxy *harness.Proxy, url string) {
	proxy = harness.NewProxy(t, s.Listener.Addr().String())
	return proxy, "http://" + proxy.Addr
}

func dial(t *testing.T, url string, options reckon.DialOptions) *reckon.Client {
	t.Helper()
	options.Logger = quiet
	client, err := reckon.Dial(url, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() }) // a test that cares has called it
	return client
}

func wantValue(t *testing.T, c *reckon.Client, key string, want int64) {
	t.Helper()
	if got, err := c.Get(t.Context(), key); got != want || err != nil {
		t.Fatalf("%s is %d, %v; want %d", key, got, err, want)
	}
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestTheRootPackageLinksNoDriver(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(deps), "internal/remote") {
		t.Fatalf("go list: %v\n%s", err, deps)
	}
	if found := regexp.MustCompile(`(?m)^.*(pebble|franz-go|kafka|redis|mysql|pgx|database/sql|amqp).*$`).FindAll(deps, -1); found != nil {
		t.Errorf("the root package links %s", found)
	}
}

func TestDialAnswersAsTheServerItselfWould(t *testing.T) {
	s := startServer(t)
	twin := newServer(t.TempDir(), "")
	defer twin.stop()
	ctx := t.Context()
	script := func(c *reckon.Client) (log []string) {
		note := func(results ...any) { log = append(log, fmt.Sprintf("%v", results)) }
		for _, prefix := range []string{"video:", "orders:", "stock:"} {
			note(c.Add(ctx, prefix+"1", 5))
			note(c.Add(ctx, prefix+"1", 5, reckon.ID("a")))
			note(c.Add(ctx, prefix+"1", 5, reckon.ID("a")))
			note(c.Add(ctx, prefix+"1", 6, reckon.ID("a")))
			note(c.Add(ctx, prefix+"1", -11))
			note(c.Add(ctx, prefix+"1", 1, reckon.Field("f")))
			note(c.View(ctx, prefix+"2", "ann"))
			note(c.TallyView(ctx, prefix+"2", "bob"))
			note(c.Visitors(ctx, prefix+"2"))
			note(c.History(ctx, prefix+"2", reckon.ByDay, c.Today().AddDays(-1), c.Today()))
			for i := range 40 {
				note(c.Add(ctx, prefix+"hash", 1, reckon.Field(fmt.Sprint("field", i))))
			}
			note(c.AddMember(ctx, prefix+"set", "ann"))
			note(c.Set(ctx, prefix+"3", 7, reckon.TTL(time.Hour)))
			note(c.Persist(ctx, prefix+"3"))
			note(c.Counts(ctx, []string{prefix + "1", prefix + "hash", prefix + "set", "other"}, reckon.Member("ann")))
			note(c.Top(ctx, prefix, 3))
			note(c.Batch(ctx, reckon.Delete(prefix+"3"), reckon.Add(prefix+"3", 1), reckon.Add("other", 1)))
			note(c.Atomic(ctx, []reckon.Write{reckon.Add("other", 1), reckon.Add(prefix+"3", -2)}))
		}
		note(c.Cancel(ctx, "early"))
		note(c.GetHold(ctx, "early"))
		note(c.Confirm(ctx, "early"))
		return log
	}
	got, want := script(dial(t, s.URL, reckon.DialOptions{})), script(twin.local())
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("call %d gave %s; want %s", i, got[i], want[i])
		}
	}
}

func TestWritesCountOnceAcrossLostRepliesRestartsAndFailover(t *testing.T) {
	s := startServer(t)
	first, firstURL := s.proxy(t)
	second, secondURL := s.proxy(t)
	c := dial(t, firstURL+", "+secondURL, reckon.DialOptions{Patience: time.Minute})

	var tallied, added atomic.Int64
	var tickets sync.Map
	var writers sync.WaitGroup
	var stop atomic.Bool
	for range 20 {
		writers.Go(func() {
			for ; !stop.Load(); time.Sleep(time.Millisecond) {
				ticket, err := c.Add(t.Context(), "stock:1", 1)
				if _, taken := tickets.LoadOrStore(ticket, true); err != nil || taken {
					t.Errorf("an add gave %d, %v", ticket, err)
					return
				}
				if added.Add(1); errors.Join(c.Tally(t.Context(), "plays:1", 1), c.TallyView(t.Context(), "video:1", "ann")) == nil {
					tallied.Add(1)
				}
			}
		})
	}
	progress := func() {
		from := added.Load()
		waitFor(t, "more adds are answered", func() bool { return added.Load() > from+100 || t.Failed() })
	}
	for round := range 3 {
		for _, proxy := range []*harness.Proxy{first, second} {
			progress()
			proxy.DropReplies()
			time.Sleep(150 * time.Millisecond)
			if proxy.Cut(); round == 1 {
				s.restart(serverRules)
			}
			progress()
			proxy.Heal()
		}
	}
	stop.Store(true)
	writers.Wait()
	wantValue(t, c, "plays:1", tallied.Load())
	if err := c.Close(); err != nil || tallied.Load() != added.Load() {
		t.Fatalf("%d of %d tallies were taken, and Close gave %v", tallied.Load(), added.Load(), err)
	}
	for _, key := range []string{"stock:1", "plays:1", "video:1"} {
		wantValue(t, s.local(), key, added.Load())
	}
}

func TestConcurrentCallsShareRoundTripsAndLeaveNoIDs(t *testing.T) {
	s := startServer(t)
	proxy, url := s.proxy(t)
	c := dial(t, url, reckon.DialOptions{})
	proxy.Delay(20 * time.Millisecond)
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			for range 20 {
				if _, err := c.Add(t.Context(), "stock:1", 1); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	wantValue(t, c, "stock:1", 4000)
	if runs, cells := s.runs.Load(), s.node.Status().CellsInMemory; runs > 2000 || cells > 1000 {
		t.Errorf("4000 adds took %d round trips, and left %d cells", runs, cells)
	}
}

func TestAnOutageIsReportedAndCloseSaysWhatWasNotDelivered(t *testing.T) {
	s := startServer(t)
	proxy, url := s.proxy(t)
	c, ctx := dial(t, url, reckon.DialOptions{Patience: 200 * time.Millisecond}), t.Context()
	if _, err := c.Add(ctx, "plays:1", 5); errors.Join(err, c.Flush(ctx)) != nil {
		t.Fatal(err)
	}

	proxy.DropReplies()
	brief, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for value := int64(0); value == 0 && ctx.Err() == nil; time.Sleep(time.Millisecond) {
			value, _ = s.local().Get(ctx, "stock:1")
		}
	}()
	if _, err := c.Add(brief, "stock:1", 1); !errors.Is(err, context.Canceled) || !reckon.OutcomeUnknown(err) {
		t.Errorf("an add whose reply was lost gave %v", err)
	}
	proxy.Cut()
	waitFor(t, "an add is known not to have been applied", func() bool {
		_, err := c.Add(ctx, "stock:1", 1)
		return errors.Is(err, reckon.ErrUnavailable) && !reckon.OutcomeUnknown(err)
	})
	waitFor(t, "a read fails", func() bool {
		_, err := c.Get(ctx, "plays:1")
		return errors.Is(err, reckon.ErrUnavailable)
	})
	if err := errors.Join(c.Tally(ctx, "plays:1", 2), c.Tally(ctx, "plays:1", 3)); err != nil {
		t.Fatal(err)
	}
	if counts, err := c.Counts(ctx, []string{"plays:1"}, reckon.AllowStale()); err != nil || counts[0].Value != 10 || !counts[0].Stale {
		t.Errorf("a stale read gave %+v, %v", counts, err)
	}

	err := c.Close()
	lost, _ := reckon.AsUndelivered(err)
	sum := reckon.Undelivered{Key: "plays:1"}
	for _, write := range lost {
		sum.Key, sum.Delta = write.Key, sum.Delta+write.Delta
	}
	if !errors.Is(err, reckon.ErrUnavailable) || !reflect.DeepEqual(sum, reckon.Undelivered{Key: "plays:1", Delta: 5}) {
		t.Errorf("Close gave %v, with %+v", err, lost)
	}
	if err := c.Tally(ctx, "plays:1", 1); !errors.Is(err, reckon.ErrUnavailable) {
		t.Errorf("a tally after Close gave %v", err)
	}
}

func TestAClientFollowsChangedRules(t *testing.T) {
	s := startServer(t)
	c, ctx := dial(t, s.URL, reckon.DialOptions{}), t.Context()
	if _, err := c.Add(ctx, "plays:1", -1, reckon.Min(-5)); !errors.Is(err, reckon.ErrNeedsStrong) {
		t.Fatal(err)
	}
	for range 3 {
		check(c.Tally(ctx, "plays:1", 1))
	}
	s.restart(strings.Replace(serverRules, "plays:", "clicks:", 1))
	check(c.Tally(ctx, "video:1", 1))
	check(c.Flush(ctx))
	if value, err := c.Add(ctx, "plays:1", -1, reckon.Min(-5)); value != 2 || err != nil {
		t.Fatalf("a bounded add gave %d, %v", value, err)
	}
	check(c.Tally(ctx, "plays:1", 1))
	wantValue(t, s.local(), "plays:1", 3)
}

func TestDatesFollowAChangedTimeZone(t *testing.T) {
	s := startServer(t)
	c, evening := dial(t, s.URL, reckon.DialOptions{}), time.Date(2027, 1, 1, 20, 0, 0, 0, time.UTC)
	before := c.DateOf(evening)
	s.restart(strings.Replace(serverRules, "Asia/Shanghai", "UTC", 1))
	defer s.stop()
	wantValue(t, c, "stock:1", 0)
	if after := c.DateOf(evening); before.String() != "2027-01-02" || after.String() != "2027-01-01" {
		t.Errorf("the date was %v, and is %v", before, after)
	}
}

func TestAnEmptiedServerIsAnErrorNotAZero(t *testing.T) {
	s := startServer(t)
	c, ctx := dial(t, s.URL, reckon.DialOptions{}), t.Context()
	s.dir = t.TempDir()
	s.restart(serverRules)
	defer s.stop()
	for _, key := range []string{"stock:1", "plays:1"} {
		if _, err := c.Add(ctx, key, 1); !errors.Is(err, reckon.ErrUnavailable) || !strings.Contains(err.Error(), "emptied") {
			t.Errorf("an add to %s gave %v", key, err)
		}
		wantValue(t, s.local(), key, 0)
	}
}

func TestDialTakesATokenAndTLSAndKeepsSecretsOutOfErrors(t *testing.T) {
	s := newServer(t.TempDir(), "sesame")
	s.StartTLS()
	defer s.stop()
	trust := &tls.Config{RootCAs: s.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	wantValue(t, dial(t, s.URL, reckon.DialOptions{Token: "sesame", TLS: trust}), "stock:1", 0)

	for _, c := range []struct {
		url     string
		options reckon.DialOptions
		want    string
	}{
		{s.URL, reckon.DialOptions{Token: "secret", TLS: trust}, "the token is wrong"},
		{s.URL, reckon.DialOptions{Token: "secret"}, "certificate"},
		{s.URL, reckon.DialOptions{Token: "secret\n"}, "control character"},
		{s.URL, reckon.DialOptions{MaxMemory: 1}, "MaxMemory"},
		{strings.Replace(s.URL, "//", "//me:secret@", 1), reckon.DialOptions{}, "password"},
		{s.Listener.Addr().String(), reckon.DialOptions{}, "must be like"},
	} {
		if _, err := reckon.Dial(c.url, c.options); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v; want %q", err, c.want)
		}
	}
}
