//go:build external && all

package mirror

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reckon/reckon/test/harness"
)

// manyRows takes several messages, so that a sync lasts long enough to be cut.
const manyRows = 20_000

// addToAll adds its id to each key, so that no two rows are alike.
func (s *site) addToAll(rows int) {
	writes := make([]string, rows)
	for i := range writes {
		writes[i] = fmt.Sprintf("INCRBY a:%d %[1]d", i+1)
	}
	s.do(writes...)
}

// survives calls each kill when a sync has written some rows and not others, and then wants every row right.
func (s *site) survives(kills ...func()) {
	round := 0
	right := func() string {
		return s.query(fmt.Sprintf("SELECT COUNT(*) FROM articles WHERE views = %d * id", round))
	}
	for _, kill := range kills {
		for cut := false; !cut; {
			if round++; round > 10*len(kills) {
				s.t.Fatal("the syncs keep ending before they can be cut")
			}
			s.addToAll(manyRows)
			s.await(`[1-9]\d*`, right)
			cut = right() != fmt.Sprint(manyRows)
		}
		kill()
		s.await(fmt.Sprint(manyRows), right)
	}
	s.awaitProblems("")
	s.awaitQuery(expected, "0")
}

func TestEveryRowEndsRightAfterKills(t *testing.T) {
	for _, p := range products {
		t.Run(p.name, func(t *testing.T) {
			database := harness.DatabaseFor(t, p.start)
			s := newSite(t, database)
			s.articles(manyRows)
			s.start()
			s.survives(s.restart, func() { check(t, database.Restart()) })
		})
	}
}

func TestEveryRowEndsRightAfterKillsOnTheWayThroughAQueue(t *testing.T) {
	for name, start := range map[string]func(*testing.T) (url string, restart func() error){
		"Redis": func(t *testing.T) (string, func() error) {
			list := harness.Redis(t)
			return list.URL(), func() error { return list.Revive(nil) }
		},
		"RabbitMQ": func(t *testing.T) (string, func() error) {
			broker := harness.RabbitMQ(t)
			return broker.URL(), broker.Restart
		},
		"Kafka": func(t *testing.T) (string, func() error) {
			broker := harness.Kafka(t, harness.KafkaOptions{})
			return "kafka://" + broker.Address + "/totals", broker.Restart
		},
	} {
		t.Run(name, func(t *testing.T) {
			url, restartQueue := start(t)
			database := harness.DatabaseFor(t, harness.StartMariaDB)
			s := newSite(t, database)
			s.articles(manyRows)
			s.useQueue(url)
			s.start()
			consumer := s.consumer()
			s.survives(
				s.restart,
				func() { consumer.Kill(); consumer = s.consumer() },
				func() { check(t, restartQueue()) },
				func() { check(t, database.Restart()) },
			)
		})
	}
}

func TestADeletedTopicIsMadeGood(t *testing.T) {
	s, broker := onOneDatabase(t), harness.Kafka(t, harness.KafkaOptions{})
	s.articles(1)
	s.useQueue("kafka://" + broker.Address + "/totals")
	s.start()
	consumer := s.consumer()
	s.do("SET a:1 5")
	s.awaitViews("5")
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Address))
	check(t, err)
	defer client.Close()
	deleteTopic := func() {
		_, err = kadm.NewClient(client).DeleteTopic(t.Context(), "totals")
		check(t, err)
	}
	deleteTopic()
	s.do("SET a:1 6")
	s.awaitViews("6")

	check(t, consumer.Terminate())
	s.do("SET a:1 7")
	s.awaitStatus("messages queued")
	deleteTopic()
	s.consumer()
	s.awaitViews("7")
}

func TestTheNodesOfAClusterShareAMirror(t *testing.T) {
	const rows = 3000
	servers := harness.SiteFor(t, harness.KafkaOptions{}, harness.StartPostgres)
	s := newSite(t, servers.Database)
	s.articles(rows)
	// The keys are of every class, and so in every space.
	s.config += "[[rule]]\nprefix = 'a:1'\nclass = 'buffered'\n[[rule]]\nprefix = 'a:2'\nclass = 'eventual'\n"
	awaitRound := func(round int) {
		s.awaitQuery(fmt.Sprintf("SELECT COUNT(*) FROM articles WHERE views = %d * id", round), fmt.Sprint(rows))
	}

	s.start()
	s.addToAll(rows)
	awaitRound(1)
	export := s.file("export.jsonl", "")
	s.run("export", "--output", export)
	check(t, s.server.Terminate())

	cluster := servers.Cluster(t, 2, harness.Options{Config: s.config})
	s.server = cluster.Nodes[0]
	s.run("import", export)
	for _, s.server = range cluster.Nodes {
		s.addToAll(rows)
	}
	awaitRound(3)
	s.awaitProblems("")

	// Once the outboxes are empty, no node deals another version.
	s.await("true", func() string {
		const version = "SELECT version FROM reckon_mirrors"
		before := s.query(version)
		time.Sleep(time.Second)
		return fmt.Sprint(s.query(version) == before)
	})
	if walks := strings.Count(cluster.Nodes[0].Log()+cluster.Nodes[1].Log(), "comparing all"); walks != 1 {
		t.Errorf("all the keys were compared %d times, want once", walks)
	}

	cluster.Nodes[0].Kill()
	s.awaitStatus("mirror +views: synced")
	s.await("true", func() string { // the other node takes over the partitions
		_, err := s.try("get", "a:1", "a:10", "a:11", "a:12", "a:13", "a:14")
		_, deleteErr := s.try("delete", "a:10")
		return fmt.Sprint(err == nil && deleteErr == nil)
	})
	s.do("DECR a:3")
	s.awaitQuery("SELECT views FROM articles WHERE id IN (3, 10) ORDER BY id", "8 0")
}
