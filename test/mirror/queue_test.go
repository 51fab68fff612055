//go:build external

package mirror

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

const expected = "SELECT COUNT(*) FROM reckon_mirror_messages"

func (s *site) useQueue(url string) { s.config = s.mirror(fmt.Sprintf("queue = %q", url)) }

// carries shows that totals wait in a queue for a consumer, and then reach their rows.
func (s *site) carries(url string) {
	s.articles(2)
	s.useQueue(url)
	s.start()
	s.do("MSET a:1 10 a:2 9 a:\xff 1")
	s.awaitQuery(expected, "[1-9]")
	s.expect(s.query(allViews), "0 0")
	s.consumer()
	s.consumer()
	s.awaitViews("10 9")
	s.do("DECR a:1")
	s.awaitViews("9 9")
	s.awaitQuery("SELECT HEX(id) FROM reckon_mirror_problems", "FF")
}

func TestARedisListCarriesTotals(t *testing.T) {
	onOneDatabase(t).carries(harness.Redis(t).URL() + "?list=totals")
}

func TestRabbitMQCarriesTotals(t *testing.T) {
	onOneDatabase(t).carries(harness.RabbitMQ(t).URL() + "?queue=totals")
}

func TestKafkaCarriesTotals(t *testing.T) {
	onOneDatabase(t).carries("kafka://" + harness.Kafka(t, harness.KafkaOptions{}).Address + "/totals")
}

func TestLateRepeatedAndForeignMessagesAreHarmless(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *site) {
		list := harness.Redis(t)
		length := func() string {
			n, err := list.Do("LLEN", "totals")
			check(t, err)
			return fmt.Sprint(n)
		}
		s.articles(1)
		s.useQueue(list.URL() + "?list=totals")
		s.start()
		s.awaitQuery("SELECT COUNT(*) FROM reckon_mirrors WHERE synced_at > 0", "1")
		for i, total := range []int{5, 7, 5} {
			s.do(fmt.Sprint("SET a:1 ", total))
			s.await(fmt.Sprint(i+1), length)
		}
		check(t, s.server.Terminate())
		reply, err := list.Do("RPOP", "totals", 3)
		check(t, err)
		sent := reply.([]any)
		s.await(`\{"format":1,"mirror":"views","version":\d+,"lineage":\[\[\d+,\d+\]\],"totals":\[\{"id":"1","value":7\}\]\}`,
			func() string { return sent[1].(string) })

		_, err = list.Do("LPUSH", "totals", sent[0], `{"article_id":1,"count":2}`, sent[2], sent[1])
		check(t, err)
		s.consumer()
		s.await("0", length)
		s.expect(s.query(allViews), "5")
		s.expect(s.query(expected), "0")
	})
}

func TestAMessageStaysInItsQueueUntilTheCommit(t *testing.T) {
	s, list := onOneDatabase(t), harness.Redis(t)
	s.articles(1)
	s.useQueue(list.URL() + "?list=totals")
	s.start()
	consumer := s.consumer()
	s.sql("RENAME TABLE articles TO away")
	s.do("SET a:1 5")
	s.await(".*cannot write the table.*", consumer.Log)
	consumer.Kill()
	check(t, s.server.Terminate()) // so that nothing is sent again
	s.sql("RENAME TABLE away TO articles")
	s.consumer()
	s.awaitViews("5")
}

func TestALostQueueIsMadeGood(t *testing.T) {
	s, list := onOneDatabase(t), harness.Redis(t)
	s.articles(1)
	s.useQueue(list.URL() + "?list=totals")
	s.start()
	s.do("SET a:1 5")
	s.await("1", func() string {
		n, _ := list.Do("LLEN", "totals")
		return fmt.Sprint(n)
	})
	check(t, list.Revive(nil))
	s.consumer()
	s.awaitViews("5")
	s.awaitQuery(expected, "0")
}

func TestChangesWaitInReckonWhileTheQueueIsFull(t *testing.T) {
	s, list := onOneDatabase(t), harness.Redis(t)
	s.articles(2)
	s.useQueue(list.URL() + "?list=totals")
	s.start()
	s.do("SET a:2 1")
	s.awaitQuery(expected, "1")
	s.sql("INSERT INTO reckon_mirror_messages SELECT mirror, seq, sent_at - 120000, ids FROM reckon_mirror_messages, seq_1_to_255")
	s.awaitStatus(`256 messages queued.*is reckon sync running\?`)
	s.do("MSET a:1 5 a:2 6")
	s.awaitQuery("SELECT synced_at < UNIX_TIMESTAMP() * 1000 - 1000 FROM reckon_mirrors", "1")
	s.expect(s.query(expected), "256")
	s.consumer()
	s.awaitViews("5 6")
	s.awaitQuery(expected, "0")
}
