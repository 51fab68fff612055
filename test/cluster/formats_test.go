//go:build external

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/format"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/test/harness"
)

// newer seals as the next version would.
var newer = format.Format{Version: 2}

func partitionOf(key string) int { return wire.PartitionOf([]byte(key), op.Unhurried, 2) }

func awaitHalt(t *testing.T, worker *harness.Server, key, why string) {
	t.Helper()
	eventually(t, func() error {
		if status := statusOf(t, worker); len(status.Partitions) == 0 || !strings.Contains(status.Partitions[partitionOf(key)].Problem, why) {
			return fmt.Errorf("the partitions are %+v, want one halted with %q", status.Partitions, why)
		}
		return nil
	})
}

func TestANewerBatchHaltsItsPartition(t *testing.T) {
	c, worker := apart(t, 1)
	expect(t, c.Nodes[1], "INCRBY orders:1 3", "3")
	awaitStored(t, c, "orders:1", 3)
	log := openLog(t, c)
	_, err := log.Append(t.Context(), partitionOf("orders:1"), newer.Sealed(nil, []byte("anything")))
	must(t, err)
	send(t, log, wire.NewWriterID(), 1, op.Op{Code: op.Add, Kind: op.Counter, Key: []byte("orders:1"), Amount: 4})
	awaitHalt(t, worker, "orders:1", "the batch has format version 2, and this reckon reads version 1: use a newer reckon")
	awaitStored(t, c, "orders:1", 3)
	if aside := statusOf(t, worker).SetAside; len(aside) > 0 {
		t.Errorf("set aside: %v", aside)
	}
}

func TestAnUnreadableCellInRedisIsPassedOver(t *testing.T) {
	c, worker := apart(t, 1)
	keys := map[string][]byte{"orders:damaged": {1, 198, 1}, "orders:empty": {}, "orders:newer": newer.Sealed([]byte("Korders:newer"), []byte{1, 198, 1})}
	for key := range keys {
		send(t, openLog(t, c), wire.NewWriterID(), 1, op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(key), Amount: 3})
		awaitStored(t, c, key, 3)
	}
	id := statusOf(t, worker).ID
	for key, value := range keys {
		_, err := c.Cache.Do("HSET", fmt.Sprintf("reckon:{%s:%d}:live", id, partitionOf(key)), "K"+key, value)
		must(t, err)
		eventually(t, func() error {
			got, err := ask(c.Nodes[1], "GET "+key)
			if err == nil && got != "3" {
				t.Fatalf("%s is %s", key, got)
			}
			return err
		})
	}
}

func TestADamagedRowIsAnErrorThatNamesIt(t *testing.T) {
	c, worker := apart(t, 1)
	node := c.Nodes[1]
	for _, key := range []string{"stock:1", "orders:1"} {
		expect(t, node, "INCRBY "+key+" 3", "3")
		awaitStored(t, c, key, 3)
	}
	worker.Kill()
	execute(t, c, "UPDATE reckon_cells SET value = CONCAT(x'0108', SUBSTRING(value, 3)) WHERE number = 3")
	emptyRedis(t, c)
	must(t, worker.Restart())
	awaitHalt(t, worker, "orders:1", "the cell is damaged")
	must(t, node.Restart())
	for _, command := range []string{"GET stock:1", "INCR stock:1", "GET orders:1"} {
		_, err := ask(node, command)
		mustSay(t, err, "restore its row")
	}
}
