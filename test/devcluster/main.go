// Command devcluster runs a throwaway cluster on loopback, as the tests do:
// Kafka, Redis, a database and two nodes. "make cluster" installs those and runs it.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/reckon/reckon/test/harness"
)

//go:embed reckon.toml
var config string

func main() {
	database := flag.String("database", "postgres", "postgres, mariadb or mysql")
	flag.Parse()
	if err := run(*database); err != nil {
		fmt.Fprintln(os.Stderr, "devcluster:", err)
		os.Exit(1)
	}
}

func run(database string) error {
	if harness.Databases[database] == nil {
		return fmt.Errorf("the database is %q, but must be postgres, mariadb or mysql", database)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "reckon-cluster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Printf("Starting Kafka, Redis, %s and two nodes…\n", database)
	site, err := harness.StartSite(dir, harness.KafkaOptions{}, harness.Databases[database])
	if err != nil {
		return err
	}
	defer site.Kill()
	cluster, err := site.StartCluster(dir)
	if err != nil {
		return err
	}
	defer cluster.Kill()
	if err := cluster.AddNodes(2, harness.Options{Config: config, Flags: []string{"--partitions", "4"}}); err != nil {
		return err
	}

	fmt.Printf("\n%s\nkafka   %s\nredis   %s\nsql     %s\n", config, cluster.Kafka, cluster.Redis, cluster.SQL)
	for i, node := range cluster.Nodes {
		fmt.Printf("node %d  redis://%s  %s\n", i+1, node.RESP, node.URL())
	}
	fmt.Printf(`
Try:
  go run ./cmd/reckon add video:42 --server %s
  go run ./cmd/reckon get video:42 --server %s
  go run ./cmd/reckon status --server %[1]s

Ctrl-C stops them all and deletes their data.
`, cluster.Nodes[0].URL(), cluster.Nodes[1].URL())
	<-ctx.Done()
	return nil
}
