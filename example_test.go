package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/embedded"
)

// open starts a node in a directory that stop removes.
func open() (client *reckon.Client, stop func()) {
	dir, err := os.MkdirTemp("", "reckon")
	check(err)
	client, err = embedded.Open(dir, embedded.Options{TimeZone: "Asia/Shanghai", Rules: []embedded.Rule{
		{Prefix: "video:", Class: embedded.Buffered},
		{Prefix: "page:", RepeatWindow: 30 * time.Minute, History: true, Top: true},
		{Prefix: "stock:", Min: new(int64(0))},
	}})
	check(err)
	return client, func() { check(errors.Join(client.Close(), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Add() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	fmt.Println(client.Add(ctx, "stock:7", 2))
	fmt.Println(client.Add(ctx, "stock:7", -1, reckon.Min(0)))
	_, err := client.Add(ctx, "stock:7", -5, reckon.Min(0))
	fmt.Println(errors.Is(err, reckon.ErrOutOfBounds), err)
	// Output:
	// 2 <nil>
	// 1 <nil>
	// true "stock:7" is 1, and -4 would be below its min of 0
}

func ExampleID() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	fmt.Println(client.Add(ctx, "orders", 5, reckon.ID("order-81")))
	fmt.Println(client.Add(ctx, "orders", 5, reckon.ID("order-81")))
	_, err := client.Add(ctx, "orders", 6, reckon.ID("order-81"))
	fmt.Println(errors.Is(err, reckon.ErrIDReused))
	// Output:
	// 5 <nil>
	// 5 <nil>
	// true
}

func ExampleClient_Counter() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	views := client.Counter("video:42")
	for range 1000 {
		check(views.Tally(ctx, 1))
	}
	fmt.Println(views.Get(ctx))
	// Output: 1000 <nil>
}

func ExampleClient_Counts() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	check(client.Set(ctx, "video:1", 7))
	check(client.Set(ctx, "article:9", 3, reckon.Field("likes")))
	counts, err := client.Counts(ctx, []string{"video:1", "video:2", "article:9"})
	check(err)
	for _, count := range counts {
		fmt.Println(count.Key, count.Value, count.Fields)
	}
	// Output:
	// video:1 7 map[]
	// video:2 0 map[]
	// article:9 1 map[likes:3]
}

func ExampleClient_Batch() {
	client, stop := open()
	defer stop()

	results, err := client.Batch(context.Background(),
		reckon.Add("logins:u1", 1),
		reckon.Expire("logins:u1", time.Hour),
		reckon.Add("stock:7", -1, reckon.Min(0)),
	)
	check(err)
	fmt.Println(results[0].Value, results[1].Changed, errors.Is(results[2].Err, reckon.ErrOutOfBounds))
	// Output: 1 true true
}
