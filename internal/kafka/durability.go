package kafka

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
)

// leastMessageBytes is the largest record, with room for its framing.
const leastMessageBytes = MaxRecordBytes + 4<<10

// safeSettings are what Create sets and Durability asks for, whatever the number of brokers.
var safeSettings = []struct{ name, value, otherwise string }{
	{"unclean.leader.election.enable", "false", "a replica that lacks acknowledged writes can become the leader"},
	{"retention.ms", "-1", "records can age out before they are applied"},
	{"retention.bytes", "-1", "records can be pushed out before they are applied"},
	{"cleanup.policy", "delete", "compaction can remove records before they are applied"},
	{"message.timestamp.type", "LogAppendTime", "time comes from each node's clock instead of the log's"},
}

// Durability lists the ways in which the topic's setup could lose an
// acknowledged record, each as a sentence that says what to set.
func (l *Log) Durability(ctx context.Context) (problems []string, err error) {
	topic, err := l.layout(ctx)
	if err != nil {
		return nil, err
	}
	described, err := l.admin.DescribeTopicConfigs(ctx, l.name)
	resource, missing := described.On(l.name, nil)
	if err := cmp.Or(err, missing, resource.Err); err != nil {
		return nil, fmt.Errorf("read the settings of Kafka topic %q: %w", l.name, err)
	}
	settings := map[string]string{}
	for _, config := range resource.Configs {
		settings[config.Key] = config.MaybeValue()
	}
	replicas := math.MaxInt
	for _, partition := range topic.partitions {
		replicas = min(replicas, len(partition.Replicas))
	}
	return weaknesses(l.name, replicas, settings), nil
}

func weaknesses(topic string, replicas int, settings map[string]string) (problems []string) {
	report := func(format string, args ...any) {
		problems = append(problems, fmt.Sprintf("Kafka topic %q ", topic)+fmt.Sprintf(format, args...))
	}
	if replicas < wantedReplicas {
		report("has a replication factor of %d, so losing a broker loses or stops writes: run %d brokers and raise it to %[2]d",
			replicas, wantedReplicas)
	}
	if replicas == 1 && settings["flush.messages"] != "1" {
		report("has a single replica that is not fsynced, so a power cut loses acknowledged writes: add replicas or set flush.messages=1")
	}
	if inSync, _ := strconv.Atoi(settings["min.insync.replicas"]); replicas > 1 && inSync < wantedInSync {
		report("has min.insync.replicas=%d, so a write can be acknowledged by one broker alone: set min.insync.replicas=%d",
			inSync, wantedInSync)
	}
	if limit, err := strconv.Atoi(settings["max.message.bytes"]); err == nil && limit < leastMessageBytes {
		report("has max.message.bytes=%d, so a large batch is never taken, nor any behind it: set max.message.bytes=%d", limit, maxMessageBytes)
	}
	for _, s := range safeSettings {
		if value := settings[s.name]; value != s.value {
			report("has %s=%s, so %s: set %[1]s=%[4]s", s.name, value, s.otherwise, s.value)
		}
	}
	return problems
}
