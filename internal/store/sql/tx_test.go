//go:build external

package sql_test

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/store/sql"
	"github.com/reckon/reckon/test/harness"
)

// prepare leaves only the Commit of the strong space's next change to be done.
func (f fixture) prepare(db *sql.DB, commit uint64, value string) (*sql.Tx, sql.Head) {
	f.Helper()
	tx := f.lock(db, sql.Strong)
	next := after(tx.Head)
	next.Commit = commit
	check(f, tx.Write(f.Context(), cells("ca", value)))
	tx.Record(next.Position.Offset, commit)
	return tx, next
}

func (f fixture) wantSettled(db *sql.DB, head sql.Head, want bool) {
	f.Helper()
	if got, err := db.Settle(f.Context(), head.Position.Offset, head.Commit); err != nil || got != want {
		f.Fatalf("Settle gave %t, %v, want %t", got, err, want)
	}
}

func TestACommitWhoseReplyIsLostIsSettledAsDone(t *testing.T) {
	onEach(t, func(f fixture) {
		proxy := harness.NewProxy(f, f.server.Addr)
		direct, db := f.open(), f.via(proxy.Addr).open()
		check(f, f.increment(db)) // prepares the statements, which takes replies
		tx, next := f.prepare(db, math.MaxUint64-7, "done")
		proxy.DropReplies()
		wait := inBackground(func() error { return tx.Commit(f.Context(), next) })
		eventually(f, "the server commits", func() bool {
			heads, err := direct.Heads(f.Context())
			check(f, err)
			return heads[sql.Strong].Commit == next.Commit
		})
		proxy.Heal()
		if err := wait(); !errors.Is(err, sql.ErrUnknown) || sql.Retryable(err) {
			f.Fatalf("Commit gave %v", err)
		}
		f.wantSettled(db, next, true)
		check(f, f.increment(direct))
		f.wantSettled(db, next, true)
	})
}

func TestACommitThatNeverArrivesIsSettledAsNotDone(t *testing.T) {
	onEach(t, func(f fixture) {
		proxy := harness.NewProxy(f, f.server.Addr)
		db := f.via(proxy.Addr).open()
		tx, next := f.prepare(db, 7, "lost")
		proxy.Cut()
		if err := tx.Commit(f.Context(), next); !errors.Is(err, sql.ErrUnknown) && !sql.Retryable(err) {
			f.Fatalf("Commit gave %v", err)
		}
		proxy.Heal()
		f.wantSettled(db, next, false)
		f.wantValue(db, sql.Strong, "")
		check(f, f.increment(db)) // takes the same sequence
		f.wantSettled(db, next, false)
	})
}

func TestSettleWaitsForACommitInFlight(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		tx, next := f.prepare(db, 7, "late")
		wait := inBackground(func() error {
			time.Sleep(300 * time.Millisecond)
			return tx.Commit(f.Context(), next)
		})
		f.wantSettled(db, next, true)
		check(f, wait())
	})
}

func TestAFailureBeforeTheCommitIsNotUnknown(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		check(f, f.increment(db))
		cancelled, cancel := context.WithCancel(f.Context())
		cancel()
		for cause, commit := range map[string]func(*sql.Tx, sql.Head) error{
			"a cancelled context": func(tx *sql.Tx, next sql.Head) error { return tx.Commit(cancelled, next) },
			"a refused statement": func(tx *sql.Tx, next sql.Head) error {
				tx.Record(1, 7)
				return tx.Commit(f.Context(), next)
			},
		} {
			if err := commit(f.prepare(db, 7, "undone")); err == nil || errors.Is(err, sql.ErrUnknown) || sql.Retryable(err) {
				f.Errorf("after %s, Commit gave %v", cause, err)
			}
			f.wantValue(db, sql.Strong, "1")
		}
	})
}

func TestAFrozenHolderLosesItsLockAndCannotCommit(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		start := time.Now()
		frozen, next := f.prepare(db, 7, "frozen")
		f.store(db, 0, cells("ca", "other spaces are free"))
		// This would fail with the server's 30 seconds of waiting for a lock.
		check(f, f.increment(f.openAsIs()))
		waited := time.Since(start)
		if f.Logf("the lock came free after %s", waited); waited < 4*time.Second {
			f.Errorf("the lock was taken from its holder after only %s", waited)
		}
		if err := frozen.Commit(f.Context(), next); !errors.Is(err, sql.ErrUnknown) && !sql.Retryable(err) {
			f.Errorf("the woken holder's Commit gave %v", err)
		}
		f.wantSettled(db, next, false)
		f.wantValue(db, sql.Strong, "1")
	})
}

func TestAHolderThatFreezesInsideARoundTripLosesItsLock(t *testing.T) {
	large := strings.Repeat("x", 900<<10)
	onEach(t, func(f fixture) {
		ctx, db := f.Context(), f.open()
		// The reply has to be more than the sockets' buffers hold.
		var stored []string
		for i := range 24 {
			stored = append(stored, "v"+strconv.Itoa(i), large)
		}
		f.store(db, 1, cells(stored...))

		frozen := make(chan struct{}, partitions)
		freezeMidway := func() tap {
			var passed atomic.Int64
			return func(size int) {
				if passed.Add(int64(size)) > 200<<10 {
					frozen <- struct{}{}
					<-ctx.Done()
				}
			}
		}
		writer, reader := f.tapped(freezeMidway(), func(int) {}).openAsIs(), f.tapped(func(int) {}, freezeMidway()).openAsIs()
		writing, err := writer.Lock(ctx, 0)
		check(f, err)
		reading, err := reader.Lock(ctx, 1)
		check(f, err)
		check(f, writing.Write(ctx, cells("ca", large)))
		wait := together(2, func(i int) (err error) {
			if i == 0 {
				return writing.Commit(ctx, writing.Head)
			}
			_, err = reading.Read(ctx, cell.Query{Spans: []cell.Span{{From: []byte("v"), To: []byte("w"), Limit: 100}}})
			return err
		})
		f.Cleanup(func() { _ = wait() }) // both end with the test's context
		<-frozen
		<-frozen
		start := time.Now()
		for space := range sql.Space(partitions) {
			f.lock(db, space).Rollback()
			f.Logf("space %d was free after %s", space, time.Since(start))
		}
		f.wantValue(db, 0, "")
	})
}

func TestAWaitForALockEndsWithItsContext(t *testing.T) {
	onEach(t, func(f fixture) {
		db := f.open()
		holder := f.lock(db, sql.Strong)
		ctx, cancel := context.WithTimeout(f.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := db.Lock(ctx, sql.Strong); !errors.Is(err, context.DeadlineExceeded) {
			f.Fatalf("Lock gave %v", err)
		}
		holder.Rollback()
		check(f, f.increment(db))
	})
}

// The mirror's outbox is written under this lock, so no reader of it can pass over a change that commits late.
func TestNoTransactionOvertakesOneThatCommitsLate(t *testing.T) {
	onEach(t, func(f fixture) {
		const writers, each = 4, 25
		db := f.open()
		var nodes []*sql.DB
		for range writers {
			nodes = append(nodes, f.openAsIs())
		}
		late, next := f.prepare(db, 7, "1")
		wait := together(writers, func(i int) (err error) {
			for n := 0; n < each && err == nil; n++ {
				err = f.increment(nodes[i])
			}
			return err
		})
		time.Sleep(200 * time.Millisecond)
		f.wantValue(db, sql.Strong, "")
		check(f, late.Commit(f.Context(), next))
		check(f, wait())
		f.wantValue(db, sql.Strong, strconv.Itoa(1+writers*each))
	})
}

func TestTrimmingDropsOnlyOldCommits(t *testing.T) {
	onEach(t, func(f fixture) {
		ctx, db := f.Context(), f.open()
		tx := f.lock(db, sql.Strong)
		for sequence := range int64(1300) {
			tx.Head.Position.Offset = sequence + 1
			tx.Record(sequence+1, 7)
		}
		check(f, tx.Commit(ctx, tx.Head))
		f.exec("UPDATE reckon_commits SET written_ms = written_ms - 7200000 WHERE sequence <= 1200")
		check(f, db.TrimCommits(ctx, time.Hour))
		if committed, err := db.Settle(ctx, 1201, 7); err != nil || !committed {
			f.Errorf("the oldest commit that is kept was settled as %t, %v", committed, err)
		}
		if committed, err := db.Settle(ctx, 1200, 7); err == nil {
			f.Errorf("a trimmed commit was settled as %t", committed)
		}
	})
}

func TestASmallTransactionTakesThreeRoundTripsAndAReadOne(t *testing.T) {
	onEach(t, func(f fixture) {
		var asked, trips atomic.Int64
		db := f.tapped(func(int) { asked.Store(1) }, func(int) { trips.Add(asked.Swap(0)) }).open()
		// The first runs connect and prepare, and the driver pings after a pause.
		fewest := func(work func()) int64 {
			least := int64(math.MaxInt64)
			for range 5 {
				trips.Store(0)
				work()
				least = min(least, trips.Load())
			}
			return least
		}
		if got := fewest(func() { check(f, f.increment(db)) }); got != 3 {
			f.Errorf("Lock, Read, Write, Record and Commit took %d round trips", got)
		}
		if got := fewest(func() { f.wantValue(db, sql.Strong, "5") }); got != 1 {
			f.Errorf("Read took %d round trips", got)
		}
	})
}
