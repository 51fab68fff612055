//go:build external

package kafka

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

func TestNodesCreateOneTopicAtOnce(t *testing.T) {
	ctx, name := deadline(t), newName()
	l := open(t, plainAddress(name))
	if _, exists, err := l.Describe(ctx); exists || err != nil {
		t.Fatalf("before Create: exists %t, %v", exists, err)
	}
	var nodes sync.WaitGroup
	created := make([]Topic, 4)
	for i := range created {
		node := open(t, plainAddress(name))
		nodes.Go(func() {
			var err error
			if created[i], err = node.Create(ctx, 3); err == nil {
				_, err = node.Append(ctx, 2, []byte("usable"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()

	topic, exists, err := l.Describe(ctx)
	if err != nil || !exists || topic.Name != name || topic.Partitions != 3 || topic.ID == (wire.TopicID{}) {
		t.Fatalf("got %v, %t, %v", topic, exists, err)
	}
	again, err := l.Create(ctx, 7)
	check(t, err)
	if all := slices.Compact(append(created, again, topic)); len(all) != 1 {
		t.Errorf("got different topics: %v", all)
	}
	if ends, err := l.Ends(ctx); !slices.Equal(ends, []int64{0, 0, 4}) {
		t.Errorf("got ends %v, %v", ends, err)
	}
}

func TestRecordsComeBackInOrder(t *testing.T) {
	ctx, l := deadline(t), newLog(t, 2)
	largest := make([]byte, MaxRecordBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(largest)
	values := [][]byte{[]byte("a"), largest, {}, largest, bytes.Repeat([]byte("z"), 5000)}
	began := time.Now().UnixMilli()
	for i, value := range values {
		if offset, err := l.Append(ctx, 0, value); offset != int64(i) || err != nil {
			t.Fatalf("append %d: offset %d, %v", i, offset, err)
		}
	}
	var from wire.Position
	for skipped := range values {
		records, err := read(t, l, from, len(values)-skipped)
		check(t, err)
		for i, r := range records {
			if !bytes.Equal(r.Value, values[skipped+i]) || r.After.Offset != int64(skipped+i+1) || r.Time < began || r.Time > time.Now().UnixMilli() {
				t.Fatalf("record %d: %d bytes, time %d, then %v", skipped+i, len(r.Value), r.Time, r.After)
			}
		}
		from = records[0].After
	}
}

func TestBadArguments(t *testing.T) {
	ctx, l := deadline(t), newLog(t, 1)
	absent := open(t, plainAddress(newName()))
	for i, c := range []struct {
		err  error
		says string
	}{
		{errOf(l.Append(ctx, 0, make([]byte, MaxRecordBytes+1))), "over the log's limit"},
		{errOf(l.Append(ctx, 1, nil)), "does not exist"},
		{errOf(l.Create(ctx, 0)), "cannot have 0 partitions"},
		{l.Follow(ctx, 1, wire.Position{}, nil), "does not exist"},
		{l.Follow(ctx, 0, wire.Position{Offset: -1}, nil), "from offset -1"},
		{l.Trim(ctx, -1, 5, time.Now()), "does not exist"},
		{errOf(absent.Append(ctx, 0, nil)), "does not exist"},
	} {
		if c.err == nil || errors.Is(c.err, ErrBroken) || !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("case %d: got %v, want %q", i, c.err, c.says)
		}
	}
}

func TestRetriesDoNotPileUpInAnOutage(t *testing.T) {
	l := newLog(t, 1)
	fill(t, l, "before")
	mend := link.cut(t)
	for range 50 {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		_, err := l.Append(ctx, 0, []byte("again"))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the deadline", err)
		}
	}
	if n := l.client.BufferedProduceRecords(); n != 1 {
		t.Errorf("the client holds %d records, want 1", n)
	}
	mend()
	fill(t, l, "again")
}

func TestCloseEndsFollowAndShare(t *testing.T) {
	l := newLog(t, 1)
	fill(t, l, "a")
	f := startTail(t, l)
	f.want(t, "a")
	err := l.Share(deadline(t), "m", func(context.Context, int) { l.Close() })
	for _, err := range []error{err, <-f.ended, errOf(l.Append(deadline(t), 0, nil))} {
		if !errors.Is(err, kgo.ErrClientClosed) {
			t.Errorf("got %v, want that the client is closed", err)
		}
	}
}

func TestTrim(t *testing.T) {
	ctx, l := deadline(t), newLog(t, 1)
	fill(t, l, "0", "1")
	second := time.Now().UnixMilli()
	eventually(t, "the clock moves", func() bool { return time.Now().UnixMilli() > second })
	fill(t, l, "2", "3", "4")
	records, err := read(t, l, wire.Position{}, 5)
	check(t, err)

	future := time.Now().Add(time.Hour)
	for _, c := range []struct {
		before    int64
		olderThan time.Time
		start     int64
	}{
		{0, future, 0},
		{1, future, 0},
		{5, time.Time{}, 0},
		{5, time.UnixMilli(records[2].Time), 2},
		{4, future, 3},
		{2, future, 3},
		{5, future, 4},
	} {
		check(t, l.Trim(ctx, 0, c.before, c.olderThan))
		starts, err := l.admin.ListStartOffsets(ctx, l.name)
		if start, err := l.offsetIn(starts, err, 0); start != c.start || err != nil {
			t.Fatalf("after %+v the log starts at %d, %v", c, start, err)
		}
	}
	check(t, errOf(read(t, l, records[3].After, 1)))
	wantBroken(t, errOf(read(t, l, records[2].After, 1)), "gap: offset 3 is wanted, but it starts at 4")
	wantBroken(t, errOf(read(t, l, wire.Position{}, 1)), "gap")
}

func TestDurability(t *testing.T) {
	ctx := deadline(t)
	problems, err := newLog(t, 1).Durability(ctx)
	check(t, err)
	wantProblems(t, problems, "raise it to 3", "set flush.messages=1")

	l := open(t, plainAddress(newName()))
	check(t, errOf(l.admin.CreateTopic(ctx, 1, 1, map[string]*string{
		"flush.messages": new("1"), "unclean.leader.election.enable": new("true"),
		"retention.bytes": new("1000000"), "cleanup.policy": new("compact,delete"),
	}, l.name)))
	check(t, errOf(l.Create(ctx, 1)))
	problems, err = l.Durability(ctx)
	check(t, err)
	wantProblems(t, problems, "raise it to 3", "set unclean.leader.election.enable=false", "set retention.ms=-1",
		"set retention.bytes=-1", "set cleanup.policy=delete", "set message.timestamp.type=LogAppendTime")
}

func TestTLSWithSASL(t *testing.T) {
	ctx, name := deadline(t), newLog(t, 1).name
	for i, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		l := open(t, secureAddress(name, mechanism, strings.ReplaceAll(harness.KafkaPassword, "-", "%2D")))
		fill(t, l, mechanism)
		check(t, errOf(read(t, l, wire.Position{}, i+1)))

		_, _, err := open(t, secureAddress(name, mechanism, "hunter2")).Describe(ctx)
		if !errors.Is(err, kerr.SaslAuthenticationFailed) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s with a wrong password: %v", mechanism, err)
		}
	}
	untrusting, _, _ := strings.Cut(secureAddress(name, "plain", harness.KafkaPassword), "&ca=")
	_, _, err := open(t, untrusting).Describe(ctx)
	if err == nil || !strings.Contains(err.Error(), "certificate") || strings.Contains(err.Error(), harness.KafkaPassword) {
		t.Errorf("without the authority: %v", err)
	}
}
