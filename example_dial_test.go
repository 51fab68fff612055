package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/reckon/reckon"
)

// serve starts a server on which keys under "plays:" and "video:" are buffered.
func serve() (url string, stop func()) {
	dir, err := os.MkdirTemp("", "reckon")
	check(err)
	s := newServer(dir, "")
	s.Start()
	return s.URL, func() {
		s.stop()
		check(os.RemoveAll(dir))
	}
}

func ExampleDial() {
	url, stop := serve()
	defer stop()
	client, err := reckon.Dial(url, reckon.DialOptions{})
	check(err)
	ctx := context.Background()

	// These are counted in memory, and reach the server as one sum.
	for range 1000 {
		check(client.Tally(ctx, "plays:42", 1))
	}
	fmt.Println(client.Get(ctx, "plays:42"))

	// This is decided at the server. If its reply is lost, the client asks again.
	fmt.Println(client.Add(ctx, "stock:7", 10))
	fmt.Println(client.Close())
	// Output:
	// 1000 <nil>
	// 10 <nil>
	// <nil>
}

func ExampleDialContext() {
	url, stop := serve()
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := reckon.DialContext(ctx, url, reckon.DialOptions{MaxMemory: 16 << 20})
	check(err)
	defer client.Close()
	fmt.Println(client.Get(ctx, "stock:7"))
	// Output: 0 <nil>
}

func ExampleClient_TallyView() {
	url, stop := serve()
	defer stop()
	client, err := reckon.Dial(url, reckon.DialOptions{})
	check(err)
	defer client.Close()
	ctx := context.Background()

	for _, visitor := range []string{"ann", "bob", "ann"} {
		check(client.TallyView(ctx, "video:42", visitor))
	}
	fmt.Println(client.Get(ctx, "video:42"))
	fmt.Println(client.Visitors(ctx, "video:42"))
	// Output:
	// 3 <nil>
	// 2 false <nil>
}

func ExampleMaxAge() {
	url, stop := serve()
	defer stop()
	client, err := reckon.Dial(url, reckon.DialOptions{})
	check(err)
	defer client.Close()
	ctx := context.Background()

	// A list page asks the server about its strong keys at most once a second, and lives through an outage.
	counts, err := client.Counts(ctx, []string{"likes:42", "plays:42"}, reckon.MaxAge(time.Second), reckon.AllowStale())
	check(err)
	fmt.Println(counts[0].Value, counts[1].Value, counts[1].Stale)
	// Output: 0 0 false
}

func ExampleAsUndelivered() {
	url, stop := serve()
	client, err := reckon.Dial(url, reckon.DialOptions{Patience: 100 * time.Millisecond, Logger: quiet})
	check(err)
	stop()

	check(client.Tally(context.Background(), "plays:42", 3))
	err = client.Close()
	fmt.Println(errors.Is(err, reckon.ErrUnavailable))
	if writes, ok := reckon.AsUndelivered(err); ok {
		fmt.Println(writes[0].Key, writes[0].Delta)
	}
	// Output:
	// true
	// plays:42 3
}
