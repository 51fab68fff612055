package harness

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
)

// Brokers starts one Kafka cluster, for the length of the test. Each of its
// brokers is a controller too, and has its index plus 1 as its id.
func Brokers(tb testing.TB, count int) []*Broker {
	tb.Helper()
	// Each needs the controllers' addresses before any starts.
	addresses, err := distinctAddrs(2*count, "")
	if err != nil {
		tb.Fatal(err)
	}
	plain, controllers, voters := addresses[:count], addresses[count:], make([]string, count)
	for i, address := range controllers {
		voters[i] = fmt.Sprintf("%d@%s", i+1, address)
	}
	brokers, failures := make([]*Broker, count), make([]error, count)
	var starting sync.WaitGroup
	for i := range count {
		dir := tb.TempDir()
		starting.Go(func() {
			brokers[i], failures[i] = StartKafka(dir, KafkaOptions{Properties: []string{
				fmt.Sprint("node.id=", i+1),
				"controller.quorum.voters=" + strings.Join(voters, ","),
				"listeners=PLAINTEXT://" + plain[i] + ",CONTROLLER://" + controllers[i],
				"advertised.listeners=PLAINTEXT://" + plain[i],
				fmt.Sprint("offsets.topic.replication.factor=", count),
			}})
			if b := brokers[i]; b != nil {
				b.Address = plain[i]
				tb.Cleanup(func() { b.Kill() }) // not b.Kill, which would bind the process before any Restart
			}
		})
	}
	if starting.Wait(); errors.Join(failures...) != nil {
		tb.Fatal(errors.Join(failures...))
	}
	return brokers
}
