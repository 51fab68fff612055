//go:build external

package sql_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/test/harness"
)

// stepDown makes the server read-only. MySQL keeps its connections, and PostgreSQL has to restart.
func (f fixture) stepDown() {
	if f.isPostgres() {
		check(f, f.server.RestartAsStandby())
	} else {
		f.exec("SET GLOBAL read_only = 1")
	}
}

func TestStrongKeysAreNeverServedByAReplica(t *testing.T) {
	eachProduct(t, func(t *testing.T, p *product) {
		f := fixtureOn(t, harness.DatabaseFor(t, p.start))
		name := harness.NewName(t, f.server.Addr)
		ctx, db := f.Context(), f.via(name.Addr).open()
		snapshot := func() error {
			tx, err := db.Snapshot(ctx, sql.Strong)
			if err == nil {
				tx.Rollback()
			}
			return err
		}
		check(t, f.increment(db))
		check(t, snapshot())

		f.stepDown()
		eventually(t, "a snapshot is refused", func() bool {
			err := snapshot()
			if err == nil {
				t.Fatal("a replica gave a snapshot")
			}
			return strings.Contains(err.Error(), "needs the primary")
		})
		if f.increment(db) == nil {
			t.Error("a replica took a write") // as MySQL lets an account with SUPER
		}
		if _, err := f.tryOpen(); err == nil || !strings.Contains(err.Error(), "needs the primary") {
			t.Errorf("a start gave %v", err)
		}

		successor := p.fixture(t)
		successor.exec("CREATE DATABASE " + f.url[strings.LastIndex(f.url, "/")+1:])
		f.via(successor.server.Addr).open()
		name.MoveTo(successor.server.Addr)
		eventually(t, "the new primary is found", func() bool { return f.increment(db) == nil && snapshot() == nil })

		if f.isPostgres() {
			f.with(func(u *url.URL) {
				u.Host, u.RawQuery = u.Host+","+successor.server.Addr, "target_session_attrs=primary"
			}).openAsIs()
		}
	})
}

func TestASmallPacketLimitIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	f := fixtureOn(t, harness.DatabaseFor(t, harness.StartMariaDB, "--max-allowed-packet=4M"))
	if _, err := f.tryOpen(); err == nil || !strings.Contains(err.Error(), "max_allowed_packet is 4194304") {
		t.Errorf("Open gave %v", err)
	}
}

// Behind a pooler they would reach other programs' transactions.
func TestNoSettingIsLeftOnAPostgresSession(t *testing.T) {
	t.Parallel()
	db, _, err := sql.Connect(products[1].fixture(t).url, nil)
	check(t, err)
	defer db.Close()
	var left int
	if err := db.QueryRow("SELECT COUNT(*) FROM pg_settings WHERE source = 'session'").Scan(&left); err != nil || left > 0 {
		t.Errorf("%d settings are left, %v", left, err)
	}
}

func TestACellThatIsWronglyTakenForNewStoresNothing(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		f.store(db, 0, cells("cb", "1"))
		tx := f.lock(db, 0)
		check(f, tx.WriteKnowing(f.Context(), cells("ca", "2", "cb", "2"), func(name []byte) bool { return name[1] == 'b' }))
		if err := tx.Commit(f.Context(), after(tx.Head)); !sql.NotNew(err) {
			f.Errorf("Commit gave %v", err)
		}
		f.wantValue(db, 0, "")
	})
}
