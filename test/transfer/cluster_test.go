//go:build all

package transfer

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestCluster(t *testing.T) {
	site := harness.SiteFor(t, harness.KafkaOptions{}, harness.StartMariaDB)
	newCluster := func(t *testing.T) *server {
		return attach(t, site.Cluster(t, 1, harness.Options{Config: rules}).Nodes[0])
	}

	t.Run("from one node and back", func(t *testing.T) {
		first, cluster, last := startReckon(t, rules), newCluster(t), startReckon(t, rules)
		first.work()
		// These make batches that a record of the log could not hold.
		for i := range 100 {
			members := make([]any, 2000)
			for j := range members {
				members[j] = i + j
			}
			check(t, first.PFAdd(t.Context(), fmt.Sprint("page:dense", i), members...).Err())
		}
		first.moveTo(cluster)
		cluster.moveTo(last)
		cluster.expectWorkGoesOn()
		last.expectWorkGoesOn()

		cluster.must("INCRBY page:live 7")
		for _, step := range [][2]int{{1000, 1007}, {1000, 1007}, {1010, 1017}, {5, 1017}} {
			cluster.run(0, fmt.Sprint("key,value\npage:live,", step[0]), "import", "-")
			cluster.expect("GET page:live", step[1])
		}
	})

	t.Run("backup, and a new cluster from it", func(t *testing.T) {
		old := newCluster(t)
		old.work()
		_, facts := old.export()
		restored := old.backUpUnderTraffic()
		restored.expectFacts(facts)
		restored.expect("DBSIZE", old.ask("DBSIZE"))
		fresh := newCluster(t)
		restored.moveTo(fresh)
		fresh.expectWorkGoesOn()
		restored.expectWorkGoesOn()
	})
}

func TestImportFromMySQL(t *testing.T) { testImportFromSQL(t, harness.StartMySQL) }

func TestImportFromRedisCluster(t *testing.T) {
	set, s := harness.RedisCluster(t), startReckon(t, "")
	for i := range 30 {
		for _, node := range set.Nodes {
			_, _ = node.Do("SET", fmt.Sprint("k", i), i) // only the one with its slot takes it
		}
	}
	s.says(0, "read 30 rows", "import", set.URL())
	s.expect("DBSIZE", 30)
}
