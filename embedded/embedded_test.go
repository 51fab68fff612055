package embedded_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/embedded"
)

func open(t *testing.T, dir string, rules ...embedded.Rule) *reckon.Client {
	t.Helper()
	client, err := embedded.Open(dir, embedded.Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := client.Close(); err != nil {
			t.Error(err)
		}
	})
	return client
}

func TestBadOptionsAreRefusedBeforeAnythingIsMade(t *testing.T) {
	rules := func(rules ...embedded.Rule) embedded.Options { return embedded.Options{Rules: rules} }
	for names, options := range map[string]embedded.Options{
		"ConfigFile":    {ConfigFile: "reckon.toml", Rules: []embedded.Rule{{Prefix: "a"}}},
		"missing.toml":  {ConfigFile: "missing.toml"},
		"64 MiB":        {MaxMemory: 1 << 20},
		"quick":         rules(embedded.Rule{Prefix: "a", Class: "quick"}),
		"strong":        rules(embedded.Rule{Prefix: "a", Class: embedded.Buffered, Min: new(int64(0))}),
		"min":           rules(embedded.Rule{Prefix: "a", Min: new(int64(2)), Max: new(int64(1))}),
		"max_keys":      rules(embedded.Rule{Prefix: "a", MaxKeys: -1}),
		"keep_visitors": rules(embedded.Rule{Prefix: "a", KeepVisitors: 7}),
		"keep_history":  rules(embedded.Rule{Prefix: "a", KeepHistory: -embedded.Day}),
		"repeat_window": rules(embedded.Rule{Prefix: "a", RepeatWindow: 30}),
		"Mars":          {TimeZone: "Mars"},
		"twice:":        rules(embedded.Rule{Prefix: "twice:"}, embedded.Rule{Prefix: "twice:"}),
	} {
		dir := filepath.Join(t.TempDir(), "data")
		client, err := embedded.Open(dir, options)
		if err == nil {
			t.Errorf("%s: it opened, and closed with %v", names, client.Close())
		} else if !strings.Contains(err.Error(), names) {
			t.Errorf("the error does not name %q: %v", names, err)
		}
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: the directory was made", names)
		}
	}
}

func TestEmptyDirectoryNameIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if client, err := embedded.Open("", embedded.Options{}); err == nil {
		t.Errorf("it opened, and closed with %v", client.Close())
	}
}

func TestRulesApply(t *testing.T) {
	client := open(t, t.TempDir(),
		embedded.Rule{Prefix: "seat:", Min: new(int64(0)), Max: new(int64(1)), MaxKeys: 1},
		embedded.Rule{Prefix: "seat:log:", Class: embedded.Eventual},
	)
	results, err := client.Batch(t.Context(),
		reckon.Add("seat:1", -1), reckon.Add("seat:1", 2), reckon.Add("seat:1", 1), reckon.Add("seat:2", 1),
		reckon.Add("seat:log:1", 9), reckon.Add("seat:log:1", 1, reckon.Min(0)),
	)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []error{reckon.ErrOutOfBounds, reckon.ErrOutOfBounds, nil, reckon.ErrTooManyKeys, nil, reckon.ErrNeedsStrong} {
		if !errors.Is(results[i].Err, want) {
			t.Errorf("write %d gave %v, want %v", i, results[i].Err, want)
		}
	}
}

func TestDurationsApply(t *testing.T) {
	rule := embedded.Rule{Prefix: "page:", History: true, KeepVisitors: 2 * embedded.Day, KeepHistory: 5 * embedded.Day, RepeatWindow: time.Minute}
	client, ctx, now := open(t, t.TempDir(), rule), t.Context(), time.Now()
	for _, view := range []struct {
		after   time.Duration
		counted bool
	}{{0, true}, {time.Minute - time.Second, false}, {time.Minute, true}} {
		if _, counted, err := client.View(ctx, "page:1", "u1", reckon.At(now.Add(view.after))); counted != view.counted || err != nil {
			t.Errorf("a view after %v gave %t, %v", view.after, counted, err)
		}
	}
	from := client.Today().AddDays(-3)
	if _, _, err := client.Visitors(ctx, "page:1", reckon.From(from)); !errors.Is(err, reckon.ErrNotKept) {
		t.Errorf("visitors of 3 days ago gave %v, want ErrNotKept", err)
	}
	if _, err := client.History(ctx, "page:1", reckon.ByDay, from, from); err != nil {
		t.Errorf("history of 3 days ago gave %v", err)
	}
	if _, err := client.History(ctx, "page:1", reckon.ByDay, from.AddDays(-3), from); !errors.Is(err, reckon.ErrNotKept) {
		t.Errorf("history of 6 days ago gave %v, want ErrNotKept", err)
	}
}

func TestDirectoryOpensOnceAtATime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "made", "on", "demand")
	first := open(t, dir)
	if _, err := embedded.Open(dir, embedded.Options{}); err == nil || !strings.Contains(err.Error(), "another reckon") {
		t.Fatalf("a second Open gave %v", err)
	}
	if err := errors.Join(first.Set(t.Context(), "a", 7), first.Close()); err != nil {
		t.Fatal(err)
	}
	if got, err := open(t, dir).Get(t.Context(), "a"); got != 7 || err != nil {
		t.Errorf("got %d, %v; want 7", got, err)
	}
}

func TestCloseKeepsExactlyWhatWasAcknowledged(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	keys := []string{"video:1", "video:1", "video:2", "orders"}
	acknowledged := map[string]*atomic.Int64{"video:1": {}, "video:2": {}, "orders": {}}
	for range 5 {
		client := open(t, dir, embedded.Rule{Prefix: "video:", Class: embedded.Buffered})
		for key, want := range acknowledged {
			if got, err := client.Get(ctx, key); got != want.Load() || err != nil {
				t.Fatalf("%s is %d, %v; %d were acknowledged", key, got, err, want.Load())
			}
		}
		var started, stopped sync.WaitGroup
		for _, key := range keys {
			started.Add(1)
			stopped.Go(func() {
				counter, start := client.Counter(key), sync.OnceFunc(started.Done)
				defer start()
				for ; counter.Tally(ctx, 1) == nil; start() {
					acknowledged[key].Add(1)
				}
			})
		}
		started.Wait()
		if err := client.Close(); err != nil {
			t.Error(err)
		}
		stopped.Wait()
	}
}
