//go:build external

package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/kafka"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

func emptyRedis(t *testing.T, c *harness.Cluster) {
	t.Helper()
	_, err := c.Cache.Do("FLUSHALL")
	must(t, err)
}

func TestAWorkerKilledRightAfterACheckpointGoesOnFromThere(t *testing.T) {
	c, worker := apart(t, 1)
	expect(t, c.Nodes[1], "INCRBY orders:1 3", "3")
	expect(t, c.Nodes[1], "INCRBY orders:1 4", "7")
	awaitStored(t, c, "orders:1", 7)
	worker.Kill()
	expect(t, c.Nodes[1], "INCRBY orders:1 5", "12")
	must(t, worker.Restart())
	awaitStored(t, c, "orders:1", 12)
	expect(t, c.Nodes[1], "GET orders:1", "12")
}

// By the replaying worker's own clock, the key would have expired before the add.
func TestAReplayKeepsTheLogsTime(t *testing.T) {
	c, worker := apart(t, 1)
	worker.Kill()
	node, expiry := c.Nodes[1], time.Now().Add(8*time.Second)
	log := openLog(t, c)
	send(t, log, wire.NewWriterID(), 1,
		op.Op{Code: op.Set, Kind: op.Counter, Key: []byte("orders:1"), Amount: 5, Flags: op.ExpiresAt, Expiry: expiry.UnixMilli()},
		op.Op{Code: op.Expire, Key: []byte("orders:1"), Flags: op.Persist},
		op.Op{Code: op.Add, Kind: op.Counter, Key: []byte("orders:1"), Amount: 1})
	time.Sleep(time.Until(expiry))
	must(t, worker.Restart())
	await(t, node, "GET orders:1", "6")
}

func TestARepeatedBatchCountsOnceAndADamagedOneStallsNothing(t *testing.T) {
	c, worker := apart(t, 1)
	log, writer := openLog(t, c), wire.NewWriterID()
	add := func(amount int64) op.Op {
		return op.Op{Code: op.Add, Kind: op.Counter, Key: []byte("orders:1"), Amount: amount}
	}
	send(t, log, writer, 1, add(1))
	send(t, log, writer, 1, add(1))
	awaitStored(t, c, "orders:1", 1)
	must(t, worker.Restart()) // the mark is stored with the cells
	send(t, log, writer, 1, add(1))
	for partition := range 2 {
		_, err := log.Append(t.Context(), partition, []byte(`{"from": "another program"}`))
		must(t, err)
	}
	send(t, log, writer, 2, add(10))
	awaitStored(t, c, "orders:1", 11)
	eventually(t, func() error {
		if kept := statusOf(t, c.Nodes[1]).SetAside; len(kept) != 2 {
			return fmt.Errorf("set aside: %v, want the two damaged records", kept)
		}
		return nil
	})
}

// This is a failover to a replica that was behind. A worker that went on from
// its memory would never store orders:1 again.
func TestADatabaseThatGoesBackIsCaughtUpFromTheLog(t *testing.T) {
	c, _ := apart(t, 1)
	node := c.Nodes[1]
	expect(t, node, "INCR orders:1", "1")
	awaitStored(t, c, "orders:1", 1)
	execute(t, c, "CREATE TABLE old_heads AS SELECT * FROM reckon_heads", "CREATE TABLE old_cells AS SELECT * FROM reckon_cells")
	expect(t, node, "INCR orders:1", "2")
	awaitStored(t, c, "orders:1", 2)
	execute(t, c, "DELETE FROM reckon_heads", "INSERT INTO reckon_heads SELECT * FROM old_heads",
		"DELETE FROM reckon_cells", "INSERT INTO reckon_cells SELECT * FROM old_cells")

	for i := range 8 { // some of them share its partition
		expectHTTP(t, node, "/v1/add", fmt.Sprintf(`{"key":"orders:other:%d"}`, i), 200, "{")
	}
	awaitStored(t, c, "orders:1", 2)
	emptyRedis(t, c)
	await(t, node, "GET orders:1", "2")
}

func TestAWorkerThatWakesAfterItsRebalanceDoesNoHarm(t *testing.T) {
	c, zombie := apart(t, 1)
	node := c.Nodes[1]
	expect(t, node, "RK.ADD orders:1 1 ID r1", "1")
	freeze(t, zombie)
	must(t, c.AddNodes(1, as("worker")))
	await(t, node, "RK.ADD orders:1 1 ID r2", "2")
	awaitStored(t, c, "orders:1", 2)
	c.Nodes[2].Kill()
	wake(t, zombie)
	await(t, node, "RK.ADD orders:1 1 ID r3", "3")
	awaitStored(t, c, "orders:1", 3)
}

func openLog(t *testing.T, c *harness.Cluster) *kafka.Log {
	log, err := kafka.Open(kafka.Options{Address: c.Kafka})
	must(t, err)
	t.Cleanup(log.Close)
	return log
}

// send logs a batch of ops on one key, as a node would.
func send(t *testing.T, log *kafka.Log, writer wire.WriterID, sequence int64, ops ...op.Op) {
	t.Helper()
	batch := wire.Batch{Writer: writer, Sequence: sequence, Created: time.Now().UnixMilli()}
	for i := range ops {
		batch.Entries = wire.AppendEntry(batch.Entries, &ops[i], false)
	}
	_, err := log.Append(t.Context(), wire.PartitionOf(ops[0].Key, op.Unhurried, 2), batch.Encode())
	must(t, err)
}
