//go:build external && all

package kafka

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

func TestKillingTheLeaderUnderWritesLosesNoRecord(t *testing.T) {
	brokers := harness.Brokers(t, 3)
	var addresses []string
	for _, b := range brokers {
		addresses = append(addresses, b.Address)
	}
	l := open(t, strings.Join(addresses, ","))
	topic, err := l.Create(deadline(t), 1)
	check(t, err)
	l.Expect(topic.ID)
	if problems, err := l.Durability(deadline(t)); err != nil || len(problems) > 0 {
		t.Errorf("a new topic on three brokers has the problems %q, %v", problems, err)
	}

	// As a node does, the writer repeats each record until it is acknowledged.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var acknowledged, followed, owners atomic.Int64
	ended := make(chan error, 3)
	go func() {
		for ctx.Err() == nil {
			if _, err := l.Append(ctx, 0, strconv.AppendInt(nil, acknowledged.Load()+1, 10)); err == nil {
				acknowledged.Add(1)
			}
		}
	}()
	var early wire.Position
	follow := func(from wire.Position, reached *atomic.Int64) {
		ended <- l.Follow(ctx, 0, from, func(r Record) error {
			n, _ := strconv.ParseInt(string(r.Value), 10, 64)
			if n > reached.Load()+1 {
				return fmt.Errorf("record %d follows %d", n, reached.Load())
			}
			if n == 1 && reached.Load() == 0 {
				early = r.After
			}
			reached.Store(max(n, reached.Load()))
			return nil
		})
	}
	go follow(wire.Position{}, &followed)
	go func() {
		ended <- l.Share(ctx, "member", func(ctx context.Context, _ int) {
			owners.Add(1)
			<-ctx.Done()
			owners.Add(-1)
		})
	}()
	awaitProgress := func(reached *atomic.Int64) {
		t.Helper()
		goal := acknowledged.Load() + 200
		eventually(t, "more records are written and read, and the partition has an owner", func() bool {
			if len(ended) > 0 {
				t.Fatal(<-ended)
			}
			return reached.Load() >= goal && owners.Load() == 1
		})
	}

	for range 2 {
		var leader int32
		eventually(t, "all replicas are in sync", func() bool {
			found, err := l.layout(ctx)
			leader = found.partitions[0].Leader
			return err == nil && len(found.partitions[0].ISR) == len(brokers)
		})
		awaitProgress(&followed)
		brokers[leader-1].Kill()
		awaitProgress(&followed)
		before := acknowledged.Load()
		if ends, err := l.Ends(deadline(t)); err != nil || ends[0] < before {
			t.Fatalf("after %d records the log ends at %v, %v", before, ends, err)
		}
		check(t, brokers[leader-1].Restart())
	}

	// A new worker goes on from a checkpoint of the first leader's epoch.
	var replayed atomic.Int64
	replayed.Store(1)
	go follow(early, &replayed)
	awaitProgress(&replayed)
	t.Logf("%d records were acknowledged", acknowledged.Load())
}
