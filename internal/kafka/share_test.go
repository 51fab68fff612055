//go:build external

package kafka

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reckon/reckon/test/harness"
)

// A roster records whose work is running.
type roster struct {
	mu       sync.Mutex
	running  map[string]map[int]bool
	starts   int
	overlaps int
}

// join runs a member until leave is called or the test ends.
func (r *roster) join(t *testing.T, l *Log, member string) (leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[member] = map[int]bool{}
	ctx, cancel := context.WithCancel(t.Context())
	var sharing sync.WaitGroup
	sharing.Go(func() {
		err := l.Share(ctx, member, func(ctx context.Context, partition int) {
			r.set(member, partition, true)
			<-ctx.Done()
			time.Sleep(2 * heartbeatInterval) // long enough for a successor that was not made to wait
			r.set(member, partition, false)
		})
		if err != nil {
			t.Error(err)
		}
	})
	leave = func() { cancel(); sharing.Wait() }
	t.Cleanup(leave)
	return leave
}

func (r *roster) set(member string, partition int, running bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !running {
		delete(r.running[member], partition)
		return
	}
	r.starts++
	for _, partitions := range r.running {
		if partitions[partition] {
			r.overlaps++
		}
	}
	r.running[member][partition] = true
}

// await waits until the members run so many partitions each, and Owners agrees.
func (r *roster) await(t *testing.T, l *Log, a, b int) {
	t.Helper()
	eventually(t, "the partitions are shared out", func() bool {
		owners, err := l.Owners(t.Context())
		check(t, err)
		r.mu.Lock()
		defer r.mu.Unlock()
		working := map[int]string{}
		for member, partitions := range r.running {
			for partition := range partitions {
				working[partition] = member
			}
		}
		return len(r.running["a"]) == a && len(r.running["b"]) == b && maps.Equal(owners, working)
	})
}

// A fetchCounter counts requests for records and for where they start.
type fetchCounter struct{ atomic.Int32 }

func (c *fetchCounter) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, _ kgo.BrokerE2E) {
	if k := kmsg.Key(key); k == kmsg.Fetch || k == kmsg.ListOffsets {
		c.Add(1)
	}
}

func TestMembersShareAndLeave(t *testing.T) {
	l, r := newLog(t, 4), &roster{running: map[string]map[int]bool{}}
	fill(t, l, "unread")
	var fetches fetchCounter
	l.connection = append(l.connection, kgo.WithHooks(&fetches))

	r.await(t, l, 0, 0)
	leaveA := r.join(t, l, "a")
	r.await(t, l, 4, 0)
	leaveB := r.join(t, l, "b")
	r.await(t, l, 2, 2)
	leaveA()
	r.await(t, l, 0, 4)
	leaveB()

	if owners, err := l.Owners(deadline(t)); len(owners) != 0 || err != nil {
		t.Errorf("after all have left: owners %v, %v", owners, err)
	}
	if r.starts != 8 || r.overlaps != 0 {
		t.Errorf("work started %d times, %d of them too early; want 8 and 0", r.starts, r.overlaps)
	}
	if committed, err := l.admin.FetchOffsets(deadline(t), l.name); len(committed) != 0 || err != nil || fetches.Load() != 0 {
		t.Errorf("the group fetched %d times and committed %v, %v", fetches.Load(), committed, err)
	}
}

func TestMemberThatIsCutOffStopsAndJoinsAgain(t *testing.T) {
	near, r := newLog(t, 4), &roster{running: map[string]map[int]bool{}}
	far := open(t, secureAddress(near.name, "plain", harness.KafkaPassword))
	r.join(t, near, "a")
	r.join(t, far, "b")
	r.await(t, far, 2, 2)

	mend, began := link.cut(t), time.Now()
	r.await(t, far, 0, 4)
	t.Logf("the partitions moved after %s", time.Since(began))
	mend()
	r.await(t, far, 2, 2)
}
