package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	api "github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/load"
	"github.com/reckon/reckon/test/harness"
)

const clusterConfig = "[[rule]]\nprefix = \"video:\"\nclass = \"buffered\"\n"

// A testbed is a cluster of two nodes, and a client of each.
type testbed struct {
	*lab
	*harness.Cluster
	clients [2]*goredis.Client
}

// onCluster measures with a new cluster.
func onCluster(d database, measure func(*testbed) (comparison, error)) measurement {
	return func(l *lab) (c comparison, err error) {
		l.discardAll()
		dir, err := os.MkdirTemp(l.scratch, "cluster")
		if err != nil {
			return c, err
		}
		defer os.RemoveAll(dir)
		site, err := l.site(d)
		if err != nil {
			return c, err
		}
		b := &testbed{lab: l}
		if b.Cluster, err = site.StartCluster(dir); err != nil {
			return c, err
		}
		defer b.Kill()
		if err := b.AddNodes(2, harness.Options{Config: clusterConfig, Flags: []string{"--partitions", "4", "--max-memory", "4GiB"}}); err != nil {
			return c, err
		}
		for i, node := range b.Nodes {
			b.clients[i] = goredis.NewClient(&goredis.Options{Addr: node.RESP, MaxRetries: -1, PoolSize: 64, ReadTimeout: time.Minute})
			defer b.clients[i].Close()
		}
		return measure(b)
	}
}

// awaitValue waits until the second node shows a count.
func (b *testbed) awaitValue(key string, want int64) error {
	for started := time.Now(); ; {
		got, err := b.clients[1].Get(b.ctx, key).Int64()
		if got == want && (err == nil || errors.Is(err, goredis.Nil)) {
			return nil
		}
		if time.Since(started) > 10*time.Minute || b.sleep(5*time.Millisecond) != nil {
			return errors.Join(fmt.Errorf("%s is %d, and should be %d", key, got, want), err)
		}
	}
}

func videoKey(n int) string { return "video:" + strconv.Itoa(n) }

func clusterAdds() []line {
	goal := atLeast(2).and("over 1M/s", func(ours, _ sample) bool { return ours.value > 1e6 })
	return []line{{"cluster: buffered adds through cluster.Open, 100,000 active keys", goal, onCluster(postgres, (*testbed).raceAdds)}}
}

// raceAdds counts the time until the other node shows the last add, so a growing lag lowers the rate.
func (b *testbed) raceAdds() (c comparison, err error) {
	keys := make([]string, min(100_000, b.keys))
	for i := range keys {
		keys[i] = videoKey(i)
	}
	counts, err := b.join(b.Cluster)
	if err != nil {
		return c, err
	}
	defer counts.Close()
	var rounds int64
	var worstLag time.Duration
	ours := func() (sample, error) {
		return inProcessRate(func() (ops int64, err error) {
			for deadline := time.Now().Add(3 * b.runLength); time.Now().Before(deadline); rounds++ {
				for i := range keys {
					// A stride spreads neighbours in memory apart in time.
					if err := counts.Tally(b.ctx, keys[i*7919%len(keys)], 1); err != nil {
						return 0, err
					}
				}
				ops += int64(len(keys))
			}
			ended := time.Now()
			for _, key := range keys[:16] { // some of each partition
				if err := b.awaitValue(key, rounds); err != nil {
					return 0, err
				}
			}
			worstLag = max(worstLag, time.Since(ended))
			return ops, nil
		})
	}
	theirs := func() (sample, error) {
		return b.rate(b.Cache.PID(), load.Options{
			Addr: b.Cache.Addr, Work: load.Commands{"INCRBY {key} 1"}, Connections: 50, Pipeline: 64,
			KeyPattern: "peer:{n}", Keys: len(keys), Draw: load.Uniform, Duration: b.runLength,
		})
	}
	c, err = compare(opsPerSecond, b.runs, []contender{{name: "reckon", run: ours}, {name: "Redis", run: theirs}})
	c.remarks = append(c.remarks, "timed until another node shows the totals, at most "+formatDuration(worstLag)+" after the last add; CPU is the application's")
	return c, err
}

func clusterDecrements() []line {
	const work = "cluster: strong decrements with ids through cluster.Open, one key, 500 in flight, "
	return []line{
		{work + "MariaDB", atLeast(10), onCluster(mariaDB, (*testbed).raceDecrements)},
		{work + "PostgreSQL", atLeast(10), onCluster(postgres, (*testbed).raceDecrements)},
	}
}

const openingStock = 1_000_000_000

func (b *testbed) raceDecrements() (c comparison, err error) {
	if err := b.clients[0].Set(b.ctx, "stock:0", openingStock, 0).Err(); err != nil {
		return c, err
	}
	counts, err := b.join(b.Cluster)
	if err != nil {
		return c, err
	}
	defer counts.Close()
	var orders atomic.Int64
	ours := func() (sample, error) {
		s, err := inProcessRate(func() (int64, error) {
			return repeat(500, b.runLength, func() error {
				_, err := counts.Add(b.ctx, "stock:0", -1, api.Min(0), api.ID("order-"+strconv.FormatInt(orders.Add(1), 10)))
				return err
			})
		})
		if err == nil {
			err = b.awaitValue("stock:0", openingStock-orders.Load())
		}
		return s, err
	}
	contenders := []contender{{name: "reckon", run: ours}}
	// More connections only queue on the row's lock.
	for _, connections := range []int{4, 32} {
		contenders = append(contenders, contender{
			name: fmt.Sprintf("UPDATE on %d connections", connections), run: func() (sample, error) { return b.updateRate(connections) },
		})
	}
	return compare(opsPerSecond, b.runs, contenders)
}

func (b *testbed) updateRate(connections int) (s sample, err error) {
	db, err := harness.OpenSQL(b.SQL)
	if err != nil {
		return s, err
	}
	defer db.Close()
	db.SetMaxIdleConns(connections)
	for _, statement := range []string{
		"DROP TABLE IF EXISTS stock", "CREATE TABLE stock (id INT PRIMARY KEY, n BIGINT)", fmt.Sprintf("INSERT INTO stock VALUES (1, %d)", openingStock),
	} {
		if _, err := db.ExecContext(b.ctx, statement); err != nil {
			return s, err
		}
	}
	return inProcessRate(func() (int64, error) {
		sold, err := repeat(connections, b.runLength/2, func() error {
			_, err := db.ExecContext(b.ctx, "UPDATE stock SET n = n - 1 WHERE id = 1 AND n > 0")
			return err
		})
		var left int64
		if err = errors.Join(err, db.QueryRowContext(b.ctx, "SELECT n FROM stock").Scan(&left)); err == nil && left+sold != openingStock {
			err = fmt.Errorf("%d are left after %d were sold", left, sold)
		}
		return sold, err
	})
}

func clusterRecovery() []line {
	emptyRedis := func(b *testbed) (mend func() error, err error) {
		_, err = b.Cache.Do("FLUSHALL")
		return func() error { return nil }, err
	}
	killWorker := func(b *testbed) (mend func() error, err error) {
		b.Nodes[2].Kill()
		return b.Nodes[2].Restart, nil
	}
	const work = "cluster: a write is seen on the other node again, after "
	return []line{
		{work + "Redis is emptied", within(2, "s"), recoveryFrom(emptyRedis)},
		{work + "a worker is killed", within(15, "s"), recoveryFrom(killWorker)},
	}
}

func recoveryFrom(fault func(*testbed) (mend func() error, err error)) measurement {
	return onCluster(postgres, func(b *testbed) (comparison, error) {
		if err := b.AddNodes(1, harness.Options{Flags: []string{"--role", "worker"}}); err != nil {
			return comparison{}, err
		}
		var rounds int64
		return compare(seconds, b.runs, []contender{{name: "reckon", run: func() (sample, error) {
			rounds += 2
			// The pause lets the third process take its share of the partitions.
			if err := errors.Join(b.sleep(3*time.Second), b.countEverywhere(rounds-1)); err != nil {
				return sample{}, err
			}
			started := time.Now()
			mend, err := fault(b)
			if err = errors.Join(err, b.countEverywhere(rounds)); err != nil {
				return sample{}, err
			}
			return sample{value: time.Since(started).Seconds()}, mend()
		}}})
	})
}

// countEverywhere adds 1 to keys of every partition at one node, and waits until the other shows their totals.
func (b *testbed) countEverywhere(total int64) error {
	const keys = 32
	for n := range keys {
		if err := b.clients[0].Incr(b.ctx, videoKey(n)).Err(); err != nil {
			return err
		}
	}
	for n := range keys {
		if err := b.awaitValue(videoKey(n), total); err != nil {
			return err
		}
	}
	return nil
}
