package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sessionTimeout = 6 * time.Second // the least that a broker allows by default
	// Members hear of a rebalance only in the reply to a heartbeat.
	heartbeatInterval = 500 * time.Millisecond
	leaveTimeout      = 3 * time.Second
)

// Share joins the topic's consumer group as member, and runs work in a
// goroutine for each partition that it is given. Before a partition goes to
// another member, work's context is cancelled and its return awaited, for up to
// a minute. Work that returns early is not run again until the partition is
// given anew. Share returns nil once ctx has ended and the group is left.
//
// The group only hands out partitions: it fetches nothing and commits no
// offsets. A dead member's partitions move after about seven seconds. One that
// was frozen or cut off for that long cancels its work and joins again; as it
// may overlap with its successor, work needs a fence of its own.
func (l *Log) Share(ctx context.Context, member string, work func(ctx context.Context, partition int)) error {
	open, cancel := l.whileOpen(ctx)
	defer cancel()
	for open.Err() == nil {
		if err := l.belong(open, member, work); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(open)
}

// belong is one membership, which lasts until ctx ends or the session is lost.
func (l *Log) belong(ctx context.Context, member string, work func(context.Context, int)) error {
	working, stopWorking := context.WithCancel(ctx)
	defer stopWorking()
	jobs := &crew{ctx: working, work: work, jobs: map[int32]job{}}
	release := func(_ context.Context, _ *kgo.Client, taken map[string][]int32) { jobs.stop(taken[l.name]) }

	// The client outlives ctx, to heartbeat while the work winds down and then to leave.
	connected, disconnect := context.WithCancel(context.Background())
	defer disconnect()
	client, err := l.newClient(
		kgo.WithContext(connected),
		kgo.ClientID(member),
		kgo.ConsumerGroup(l.name),
		kgo.ConsumeTopics(l.name),
		kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.DisableAutoCommit(),
		// With no offset to start from, the client fetches nothing.
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return nil, nil
		}),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, given map[string][]int32) { jobs.start(given[l.name]) }),
		kgo.OnPartitionsRevoked(release),
		kgo.OnPartitionsLost(release),
	)
	if err != nil {
		return err
	}
	var reporter sync.WaitGroup
	reporter.Go(func() { l.reportErrors(working, client) })

	if l.watchSession(ctx, client, jobs); ctx.Err() == nil {
		l.logger.Warn("lost the Kafka group's session; giving up all partitions and joining again", "member", member)
	}
	stopWorking()
	jobs.stop(jobs.partitions())
	reporter.Wait()

	leaving, cancel := context.WithTimeout(connected, leaveTimeout)
	defer cancel()
	_ = client.LeaveGroupContext(leaving) // failing that, the session runs out
	disconnect()
	client.Close()
	return nil
}

// reportErrors drains the client, whose errors would otherwise queue up for good.
func (l *Log) reportErrors(ctx context.Context, client *kgo.Client) {
	var reported time.Time
	for {
		err := client.PollFetches(ctx).Err()
		if ctx.Err() != nil {
			return
		}
		if err != nil && time.Since(reported) > time.Minute {
			l.logger.Warn("cannot take part in the Kafka group; retrying", "error", err)
			reported = time.Now()
		}
	}
}

// watchSession returns when ctx ends, or when there is work and the coordinator
// has not been known to count this member in for a whole session.
//
// It sends heartbeats of its own, because the client sends none during a
// rebalance, and would wait out a silent coordinator for over a minute.
func (l *Log) watchSession(ctx context.Context, client *kgo.Client, jobs *crew) {
	confirmed := time.Now()
	for await(ctx, time.After(2*heartbeatInterval)) == nil {
		asked, deadline := time.Now(), confirmed.Add(sessionTimeout)
		if len(jobs.partitions()) == 0 || l.isMember(ctx, client, deadline) {
			confirmed = asked
		} else if time.Now().After(deadline) {
			return
		}
	}
}

func (l *Log) isMember(ctx context.Context, client *kgo.Client, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = l.name
	request.MemberID, request.Generation = client.GroupMetadata()
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return false
	}
	err = kerr.ErrorForCode(response.ErrorCode)
	return err == nil || errors.Is(err, kerr.RebalanceInProgress)
}

// Owners returns the member that has each partition. A partition that nobody
// has is left out, as all may be in the middle of a rebalance.
func (l *Log) Owners(ctx context.Context) (map[int]string, error) {
	groups, err := l.admin.DescribeGroups(ctx, l.name)
	group := groups[l.name]
	if err := cmp.Or(err, group.Err); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("describe Kafka group %q: %w", l.name, err)
	}
	owners := map[int]string{}
	for _, member := range group.Members {
		assigned, ok := member.Assigned.AsConsumer()
		if !ok {
			continue
		}
		for _, topic := range assigned.Topics {
			if topic.Topic == l.name {
				for _, partition := range topic.Partitions {
					owners[int(partition)] = member.ClientID
				}
			}
		}
	}
	return owners, nil
}
