package embedded_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/reckon/reckon/embedded"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "reckon")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	client, err := embedded.Open(dir, embedded.Options{Rules: []embedded.Rule{
		{Prefix: "video:", Class: embedded.Buffered},
		{Prefix: "stock:", Min: new(int64(0))},
	}})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	ctx := context.Background()
	fmt.Println(client.Add(ctx, "video:42", 1))
	fmt.Println(client.Add(ctx, "stock:7", -1))
	// Output:
	// 1 <nil>
	// 0 "stock:7" is 0, and -1 would be below its min of 0
}
