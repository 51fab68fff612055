// Flash-sale sells a little stock to many buyers, one each, over a network that
// loses requests and replies. Some buyers change their minds, walk away or pay
// too late. At the end it prints the books, and fails unless they balance.
//
//	go run ./examples/flash-sale
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/reckon/reckon/embedded"
)

const (
	openingStock = 100
	buyers       = 300
	// tabs is how many orders each buyer places at once, hoping to get more than one.
	tabs = 2
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "flash-sale")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	client, err := embedded.Open(dir, embedded.Options{Rules: []embedded.Rule{
		{Prefix: "stock:", Min: new(int64(0))},
		{Prefix: "bought:", Max: new(int64(1))},
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	if err := client.Set(ctx, stockKey, openingStock); err != nil {
		return err
	}

	s := &shop{client: client}
	orders, failures := make([]order, buyers*tabs), make([]error, buyers*tabs)
	var shopping sync.WaitGroup
	for i := range orders {
		o := &orders[i]
		o.id, o.buyer = fmt.Sprint("order-", i), i/tabs
		shopping.Go(func() { o.told, failures[i] = s.checkOut(ctx, o.id, o.buyer) })
	}
	shopping.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}

	b, err := s.audit(ctx, orders)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, b.String()); err != nil {
		return err
	}
	return b.check()
}
