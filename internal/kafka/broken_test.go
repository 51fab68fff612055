//go:build external

package kafka

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reckon/reckon/internal/wire"
)

func TestOffsetsThatJumpAreAGap(t *testing.T) {
	ctx, l := deadline(t), newLog(t, 1)
	// A transaction's marker takes an offset and is no record.
	stranger, err := l.newClient(kgo.TransactionalID(l.name), kgo.DefaultProduceTopic(l.name))
	check(t, err)
	defer stranger.Close()
	check(t, stranger.BeginTransaction())
	check(t, stranger.ProduceSync(ctx, kgo.StringRecord("a")).FirstErr())
	check(t, stranger.EndTransaction(ctx, kgo.TryCommit))

	wantBroken(t, errOf(read(t, l, wire.Position{}, 2)), "jump from 1 to 2")
	fill(t, l, "b")
	records, err := read(t, l, wire.Position{}, 2)
	wantBroken(t, err, "jump from 1 to 2")
	if len(records) != 1 {
		t.Errorf("got %d records, want the one before the gap", len(records))
	}
}

func TestRecreatedTopic(t *testing.T) {
	ctx, l := deadline(t), newLog(t, 1)
	fill(t, l, "old")
	idle := open(t, plainAddress(l.name)) // has not connected when the topic changes
	idle.Expect(*l.expected.Load())
	expecting, unexpecting := startTail(t, l), startTail(t, open(t, plainAddress(l.name)))
	expecting.want(t, "old")
	unexpecting.want(t, "old")

	other := open(t, plainAddress(l.name))
	check(t, errOf(other.admin.DeleteTopic(ctx, l.name)))
	eventually(t, "the topic is gone", func() bool {
		_, exists, err := other.Describe(ctx)
		return !exists && err == nil
	})
	topic, err := other.Create(ctx, 1)
	check(t, err)
	fill(t, other, "new", "newer")

	wantBroken(t, <-expecting.ended, l.name)
	wantBroken(t, <-unexpecting.ended, l.name)
	for _, l := range []*Log{l, idle} {
		_, _, described := l.Describe(ctx)
		for _, err := range []error{
			errOf(l.Append(ctx, 0, []byte("stray"))), errOf(l.Append(ctx, 0, []byte("stray"))),
			described, errOf(l.Create(ctx, 1)), errOf(l.Ends(ctx)), errOf(l.Durability(ctx)),
			errOf(read(t, l, wire.Position{}, 1)), l.Trim(ctx, 0, 2, time.Now().Add(time.Hour)),
		} {
			wantBroken(t, err, "recreated")
		}
	}
	if ends, err := other.Ends(ctx); !slices.Equal(ends, []int64{2}) {
		t.Errorf("the new topic was written to: ends %v, %v", ends, err)
	}
	check(t, errOf(read(t, other, wire.Position{}, 2)))

	l.Expect(topic.ID)
	fill(t, l, "welcome")
}

func TestDeletedTopicIsNotMadeAgain(t *testing.T) {
	ctx, l := deadline(t), newLog(t, 1)
	fill(t, l, "a")
	f := startTail(t, l)
	f.want(t, "a")
	check(t, errOf(l.admin.DeleteTopic(ctx, l.name)))
	wantBroken(t, <-f.ended, "deleted")
	wantBroken(t, errOf(l.Append(ctx, 0, nil)), "deleted")
	wantBroken(t, errOf(l.Create(ctx, 1)), "deleted")
}

// One crash serves all the cases, because a broker is slow to start.
func TestBrokerCrash(t *testing.T) {
	ctx := deadline(t)
	whole, short, regrown := newLog(t, 1), newLog(t, 1), newLog(t, 1)
	segment := func(l *Log) string {
		return filepath.Join(broker.DataDir, l.name+"-0", "00000000000000000000.log")
	}
	for _, l := range []*Log{whole, short, regrown} {
		fill(t, l, "synced")
	}
	synced, err := os.Stat(segment(short))
	check(t, err)
	for _, l := range []*Log{whole, short, regrown} {
		fill(t, l, "unsynced")
	}
	wholeTail, shortTail, regrownTail := startTail(t, whole), startTail(t, short), startTail(t, regrown)
	wholeTail.want(t, "synced")
	old := wholeTail.want(t, "unsynced").After
	shortTail.want(t, "synced")
	shortTail.want(t, "unsynced")
	kept := regrownTail.want(t, "synced").After // and it blocks on the next, which it has fetched

	broker.Kill()
	check(t, os.Truncate(segment(short), synced.Size())) // as a power cut would
	check(t, os.Truncate(segment(regrown), synced.Size()))
	appended := make(chan struct{})
	go func() {
		defer close(appended)
		for errOf(whole.Append(ctx, 0, []byte("during"))) != nil && pause(ctx) == nil {
			t.Log("sending again")
		}
	}()
	check(t, broker.Restart())
	<-appended

	after := wholeTail.want(t, "during").After
	if after.Epoch <= old.Epoch {
		t.Fatalf("the restart took the epoch from %d to %d", old.Epoch, after.Epoch)
	}
	check(t, errOf(read(t, whole, old, 1)))
	wantBroken(t, errOf(read(t, whole, wire.Position{Offset: 1, Epoch: after.Epoch}, 1)), "record 0 is not of epoch")
	wantBroken(t, errOf(read(t, whole, wire.Position{Offset: 1, Epoch: 1000}, 1)), "record 0 is not of epoch")
	wantBroken(t, errOf(read(t, whole, wire.Position{Offset: 100, Epoch: after.Epoch}, 1)), "truncated")

	wantBroken(t, <-shortTail.ended, "truncated: it had reached offset 2, but ends at 1")

	fill(t, regrown, "b", "c", "d")
	lost := regrownTail.want(t, "unsynced").After
	wantBroken(t, <-regrownTail.ended, "truncated and written again")
	wantBroken(t, errOf(read(t, regrown, lost, 1)), "truncated and written again")
	check(t, errOf(read(t, regrown, kept, 3)))
}
