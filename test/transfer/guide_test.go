//go:build external

package transfer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/test/harness"
)

const articles, readers = 20, 40

// A blog counts as the guide's example does, and knows the truth.
type blog struct {
	cache *server
	db    *sql.DB
	// refilling keeps two writers from refilling one key, a race that is the old design's own.
	refilling sync.Mutex
	views     [articles]atomic.Int64
	all       atomic.Int64
}

func viewKey(id int) string { return fmt.Sprint("article:view:", id) }

func (b *blog) viewTheOldWay(ctx context.Context, id int, visitor string) error {
	b.refilling.Lock()
	defer b.refilling.Unlock()
	if b.cache.Exists(ctx, viewKey(id)).Val() == 0 {
		var stored int64
		if err := b.db.QueryRowContext(ctx, "SELECT view_count FROM articles WHERE id = ?", id).Scan(&stored); err != nil {
			return err
		}
		b.cache.HSet(ctx, viewKey(id), "count", stored)
		b.cache.Do(ctx, "EXPIRE", viewKey(id), 3600)
	}
	total, err := b.cache.HIncrBy(ctx, viewKey(id), "count", 1).Result()
	if err = errors.Join(err, b.cache.PFAdd(ctx, fmt.Sprint("article:unique:", id), visitor).Err()); err != nil || total%10 != 0 {
		return err
	}
	return b.cache.LPush(ctx, "sync_view_count", fmt.Sprint(id, " ", total)).Err()
}

func (b *blog) syncTheOldWay(ctx context.Context) error {
	message, err := b.cache.RPop(ctx, "sync_view_count").Result()
	if id, total, _ := strings.Cut(message, " "); err == nil {
		_, err = b.db.ExecContext(ctx, "UPDATE articles SET view_count = ? WHERE id = ?", total, id)
	}
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return err
}

// blocks returns the guide's code in one language, with the test's addresses.
func blocks(t *testing.T, language string, addresses *strings.Replacer) (found []string) {
	guide, err := os.ReadFile("../../docs/moving.md")
	check(t, err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(guide, -1) {
		found = append(found, addresses.Replace(string(block[1])))
	}
	return found
}

func TestTheGuideEndsOnExactTotals(t *testing.T) {
	ctx, peer := t.Context(), harness.Redis(t)
	url, db := newDatabase(t, harness.StartMariaDB, "CREATE TABLE articles (id BIGINT PRIMARY KEY, view_count BIGINT NOT NULL)",
		fmt.Sprintf("INSERT INTO articles SELECT seq, 1000 * seq FROM seq_0_to_%d", articles-1))
	addresses := strings.NewReplacer("redis://cache:6379", peer.URL(),
		"mysql://app:$DB_PASSWORD@db:3306/blog", url, "mysql://app:${DB_PASSWORD}@db:3306/blog", url)
	configs, scripts := blocks(t, "toml", addresses), blocks(t, "sh", addresses)
	b, s := &blog{cache: connect(t, peer.Addr), db: db}, startReckon(t, configs[0])
	shell := func(script string) string {
		t.Helper()
		cmd := exec.CommandContext(ctx, "sh", "-ec", script)
		cmd.Dir = filepath.Dir(s.node.Data)
		cmd.Env = []string{"RECKON_SERVER=" + s.node.URL(), "PATH=" + filepath.Dir(harness.Binary(t))}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}

	var moved [3]atomic.Bool
	var oldViews sync.RWMutex
	seen := connect(t, harness.Redis(t).Addr) // sketches of all visitors, whichever way they came
	startWriters := func() *traffic {
		writers := newTraffic(t)
		for i := range moved {
			writers.repeat(func() error {
				id, visitor := rand.IntN(articles-5), fmt.Sprint("u", rand.IntN(readers)) // five are only in MySQL
				defer b.all.Add(1)
				b.views[id].Add(1)
				seen.PFAdd(ctx, viewKey(id), visitor)
				oldViews.RLock()
				defer oldViews.RUnlock()
				if moved[i].Load() {
					return s.Do(ctx, "RK.VIEW", viewKey(id), "FIELD", "count", "VISITOR", visitor).Err()
				}
				return b.viewTheOldWay(ctx, id, visitor)
			})
		}
		return writers
	}
	writers, consumer := startWriters(), newTraffic(t)
	consumer.repeat(func() error { return b.syncTheOldWay(ctx) })

	awaitMore(t, &b.all, 500)
	shell(scripts[0])
	for i := range moved {
		oldViews.Lock()
		moved[i].Store(true)
		oldViews.Unlock()
		awaitMore(t, &b.all, 300)
	}
	eventually(t, "the list to empty", func() bool { return b.cache.ask("LLEN", "sync_view_count") == "0" })
	consumer.stop()
	shell(scripts[0])

	writers.stop() // for the restart, which changes the ports
	s.node.Options.Config = configs[0] + configs[1] + `every = "100ms"`
	check(t, s.node.Terminate())
	check(t, s.node.Restart())
	s = attach(t, s.node)
	writers = startWriters()
	awaitMore(t, &b.all, 300)
	writers.stop()

	expectExact := func() {
		t.Helper()
		for id := range articles {
			want := int64(1000*id) + b.views[id].Load()
			s.expect("HGET "+viewKey(id)+" count", want)
			s.expect("TTL "+viewKey(id), -1)
			s.expect("RK.VISITORS "+viewKey(id)+" FIELD count", seen.ask("PFCOUNT", viewKey(id)))
			eventually(t, fmt.Sprint("row ", id, " to be ", want), func() bool {
				var stored int64
				check(t, db.QueryRowContext(ctx, "SELECT view_count FROM articles WHERE id = ?", id).Scan(&stored))
				return stored == want
			})
		}
	}
	expectExact()

	_, err := db.ExecContext(ctx, "INSERT INTO articles VALUES (99, 5000)")
	check(t, err)
	if out := shell(scripts[1]); !strings.Contains(out, "1 changed") || !strings.Contains(out, "has written") {
		t.Errorf("only the new row is to be imported:\n%s", out)
	}
	s.expect("HGET article:view:99 count", 5000)
	expectExact()

	b.cache.must("SADD article:likes:1 u1 u2")
	shell(scripts[2])
	s.expect("SCARD article:likes:1", 2)
}
