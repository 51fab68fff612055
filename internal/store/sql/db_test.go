//go:build external

package sql_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

func TestManyNodesMigrateAtOnce(t *testing.T) {
	onEach(t, func(f fixture) {
		check(f, together(8, func(int) error {
			db, err := f.tryOpen()
			if err == nil {
				_, err = db.Heads(f.Context())
			}
			return err
		})())
		var runs int
		if err := f.plain().QueryRow("SELECT COUNT(*) FROM reckon_schema WHERE version_id = 1").Scan(&runs); err != nil || runs != 1 {
			f.Errorf("the first migration ran %d times, %v", runs, err)
		}
	})
}

// MySQL commits each CREATE by itself, so a node can die between any two steps.
func TestAMigrationThatWasCutShortIsFinished(t *testing.T) {
	onEach(t, func(f fixture) {
		f.open()
		for _, unrecorded := range []string{"version_id > 0", "TRUE"} {
			f.exec("DROP VIEW reckon_counters", "DELETE FROM reckon_schema WHERE "+unrecorded,
				"DROP TABLE reckon_nodes"+f.pick("", ", reckon_instance, reckon_heads, reckon_cells, reckon_commits"))
			check(f, f.open().Announce(f.Context(), sql.Node{ID: "a"}))
		}
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	onEach(t, func(f fixture) {
		f.open()
		f.exec("INSERT INTO reckon_schema (version_id, is_applied) VALUES (99, TRUE)")
		if _, err := f.tryOpen(); err == nil || !strings.Contains(err.Error(), "version 99") || !strings.Contains(err.Error(), "newer reckon") {
			f.Errorf("Open gave %v", err)
		}
	})
}

func TestTheInstanceAndItsHeads(t *testing.T) {
	onEach(t, func(f fixture) {
		ctx, db := f.Context(), f.openAsIs()
		if _, exists, err := db.Instance(ctx); exists || err != nil {
			f.Fatalf("an empty database has an instance: %t, %v", exists, err)
		}
		if _, _, err := db.Read(ctx, 0, names("ca")); err == nil {
			f.Fatal("a space without a head was read as empty")
		}
		for version, changing := range []bool{true, false} {
			want := sql.Instance{ID: "id", Partitions: 3, Topic: wire.TopicID{0xff, 1}, Rules: []byte("\x00'?"), RulesVersion: int64(version + 1), Changing: changing}
			check(f, db.SetInstance(ctx, want))
			if got, exists, err := db.Instance(ctx); !exists || err != nil || !reflect.DeepEqual(got, want) {
				f.Fatalf("got %+v, %t, %v, want %+v", got, exists, err, want)
			}
			check(f, f.increment(db))
		}
		heads, err := db.Heads(ctx)
		check(f, err)
		strong := heads[sql.Strong]
		if len(heads) != 4 || heads[2] != (sql.Head{Rules: 2}) || strong.Position.Offset != 2 || strong.Rules != 2 {
			f.Errorf("the heads are %+v", heads)
		}
		if now := time.UnixMilli(f.lock(db, 0).Now); now.Before(strong.WrittenAt) || time.Since(strong.WrittenAt).Abs() > patience || time.Since(now).Abs() > patience {
			f.Errorf("written at %s, and now it is %s", strong.WrittenAt, now)
		}
	})
}

func TestNodesAreListedWhileTheyAnnounceThemselves(t *testing.T) {
	onEach(t, func(f fixture) {
		ctx, db := f.Context(), f.open()
		want := []sql.Node{{ID: "A", Description: "wörker's", Rules: 1}, {ID: "a", Rules: 2}}
		for _, node := range append([]sql.Node{{ID: "a"}, {ID: "left"}, {ID: "silent"}}, want...) {
			check(f, db.Announce(ctx, node))
		}
		check(f, db.Leave(ctx, "left"))
		f.exec("UPDATE reckon_nodes SET seen_ms = seen_ms - 7200000 WHERE id = 'silent'")
		if got, err := db.Nodes(ctx, time.Hour); err != nil || !slices.Equal(got, want) {
			f.Errorf("got %v, %v, want %v", got, err, want)
		}
	})
}

func TestExclusivelyAdmitsOneAtATime(t *testing.T) {
	onEach(t, func(f fixture) {
		nodes := []*sql.DB{f.open(), f.openAsIs()}
		var inside atomic.Int32
		check(f, together(6, func(i int) error {
			db := nodes[i%len(nodes)]
			return db.Exclusively(f.Context(), func(ctx context.Context) error {
				defer inside.Add(-1)
				if inside.Add(1) > 1 {
					return errors.New("two hold the lock")
				}
				time.Sleep(30 * time.Millisecond)
				_, _, err := db.Instance(ctx)
				return err
			})
		})())
	})
}

func TestExclusivelyCancelsWorkThatHasLostItsLock(t *testing.T) {
	onEach(t, func(f fixture) {
		proxy := harness.NewProxy(f, f.server.Addr)
		err := f.via(proxy.Addr).open().Exclusively(f.Context(), func(ctx context.Context) error {
			proxy.Cut()
			<-ctx.Done()
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "lost the database's lock") {
			f.Errorf("Exclusively gave %v", err)
		}
		check(f, f.openAsIs().Exclusively(f.Context(), func(context.Context) error { return nil }))
	})
}

func TestCommitsSurviveAKillAndUnsafeSettingsAreNamed(t *testing.T) {
	eachProduct(t, func(t *testing.T, p *product) {
		f := fixtureOn(t, harness.DatabaseFor(t, p.start))
		ctx, db := f.Context(), f.open()
		if problems, err := db.Durability(ctx); err != nil || len(problems) > 0 {
			t.Errorf("a safe server has the problems %q, %v", problems, err)
		}
		check(t, f.increment(db))
		unfinished, _ := f.prepare(db, 7, "unfinished")
		_, err := unfinished.Read(ctx, names("ca"))
		check(t, err)

		f.server.Flags = strings.Fields(f.pick(
			"--innodb_flush_log_at_trx_commit=2 --innodb_doublewrite=OFF --sync_binlog=0 --log-bin=log --server-id=1",
			"--fsync=off --full_page_writes=off --synchronous_commit=off"))
		check(t, f.server.Restart())
		unfinished.Rollback()
		var problems []string
		eventually(t, "the dead connections are gone", func() bool {
			problems, err = db.Durability(ctx)
			return !sql.Retryable(err)
		})
		if err != nil || len(problems) != 3 {
			t.Fatalf("an unsafe server has the problems %q, %v", problems, err)
		}
		f.wantValue(db, sql.Strong, "1")
		for i, problem := range problems {
			if name, _, _ := strings.Cut(f.server.Flags[i][2:], "="); !strings.Contains(problem, "set "+name+" = ") {
				t.Errorf("%q does not say how to set %s", problem, name)
			}
		}
	})
}

func TestAnOrdinaryAccountWithAnAwkwardPassword(t *testing.T) {
	onEach(t, func(f fixture) {
		const password = `hunter2 @:/?#%&=+"é(),`
		user, database := "u"+strings.ToLower(rand.Text()[:10]), f.url[strings.LastIndex(f.url, "/")+1:]
		f.exec(fmt.Sprintf(f.pick("CREATE USER %s IDENTIFIED BY '%s'", "CREATE USER %s PASSWORD '%s'"), user, password),
			fmt.Sprintf(f.pick("GRANT ALL ON %s.* TO %s", "ALTER DATABASE %s OWNER TO %s"), database, user))
		account := f.with(func(u *url.URL) { u.User = url.UserPassword(user, password) })
		db := account.open()
		check(f, f.increment(db))
		_, err := db.Durability(f.Context())
		check(f, err)

		cut := harness.NewProxy(f, f.server.Addr)
		cut.Cut()
		for cause, bad := range map[string]fixture{
			user:      f.with(func(u *url.URL) { u.User = url.UserPassword(user, "hunter2") }),
			"missing": account.with(func(u *url.URL) { u.Path = "/missing" }),
			cut.Addr:  account.via(cut.Addr),
		} {
			if _, err := bad.tryOpen(); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
				f.Errorf("want an error that names %s and no password, got %v", cause, err)
			}
		}
	})
}

func TestTLSSettings(t *testing.T) {
	onEach(t, func(f fixture) {
		ca := url.QueryEscape(f.server.CAFile)
		under := func(settings string) fixture { return f.with(func(u *url.URL) { u.RawQuery = settings }) }
		for _, settings := range []string{
			f.pick("tls=false", "sslmode=disable"),
			f.pick("tls=skip-verify", "sslmode=require"),
			f.pick("ca=", "sslmode=verify-full&sslrootcert=") + ca,
		} {
			if _, err := under(settings).tryOpen(); err != nil {
				f.Errorf("with %s: %v", settings, err)
			}
		}
		if _, err := under(f.pick("tls=true", "sslmode=verify-full")).tryOpen(); err == nil || !strings.Contains(err.Error(), "certificate") {
			f.Errorf("an unknown certificate gave %v", err)
		}
	})
}
