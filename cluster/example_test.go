package cluster_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reckon/reckon/cluster"
)

func ExampleOpen() {
	ctx := context.Background()
	counts, err := cluster.Open(ctx, cluster.Options{
		Kafka: "localhost:9092",
		Redis: "redis://localhost:6379",
		SQL:   "postgres://reckon@localhost:5432/reckon",
	})
	if err != nil {
		log.Fatal(err)
	}
	defer counts.Close()
	fmt.Println(counts.Add(ctx, "video:42", 1))
}
