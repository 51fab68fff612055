package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon"
)

func ExampleAsBreach() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	check(client.Set(ctx, "stock:7", 2)) // the rule for "stock:" has a minimum of 0
	_, err := client.Add(ctx, "stock:7", -3)
	if breach, ok := reckon.AsBreach(err); ok {
		fmt.Println("only", breach.Value-breach.Bound, "left of", breach.Key)
	}
	// Output: only 2 left of stock:7
}

func ExampleClient_Atomic() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	check(errors.Join(client.Set(ctx, "stock:pen", 10), client.Set(ctx, "stock:ink", 3)))
	order := []reckon.Write{reckon.Add("stock:pen", -1), reckon.Add("stock:ink", -2)}
	fmt.Println(client.Atomic(ctx, order, reckon.ID("order-81")))
	fmt.Println(client.Atomic(ctx, order, reckon.ID("order-82")))
	fmt.Println(client.Get(ctx, "stock:pen"))
	// Output:
	// [{9 true false <nil>} {1 true false <nil>}] <nil>
	// [] "stock:ink" is 1, and -1 would be below its min of 0
	// 9 <nil>
}

func ExampleClient_Hold() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	check(client.Set(ctx, "stock:7", 100))
	onePerBuyer := []reckon.Write{reckon.Add("stock:7", -1), reckon.Add("bought:7:u1", 1, reckon.Max(1))}
	fmt.Println(client.Hold(ctx, "order-81", 15*time.Minute, onePerBuyer...))
	_, _, err := client.Hold(ctx, "order-82", 15*time.Minute, onePerBuyer...)
	fmt.Println(err)
	// Output:
	// held [99 0] <nil>
	// "bought:7:u1" is 0 with 1 more reserved by holds, and 1 would be above its max of 1
}

func ExampleClient_Confirm() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	_, _, err := client.Hold(ctx, "order-81", 15*time.Minute, reckon.Add("seats", 2, reckon.Max(50)))
	check(err)
	fmt.Println(client.Get(ctx, "seats"))
	check(client.Confirm(ctx, "order-81"))
	fmt.Println(client.Get(ctx, "seats"))
	// Output:
	// 0 <nil>
	// 2 <nil>
}

func ExampleClient_Cancel() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	check(client.Set(ctx, "stock:7", 9))
	_, _, err := client.Hold(ctx, "order-81", 15*time.Minute, reckon.Add("stock:7", -1))
	check(err)
	fmt.Println(client.Cancel(ctx, "order-81"))
	fmt.Println(client.Get(ctx, "stock:7"))
	fmt.Println(errors.Is(client.Confirm(ctx, "order-81"), reckon.ErrHoldCancelled))
	// Output:
	// cancelled <nil>
	// 9 <nil>
	// true
}

func ExampleClient_GetHold() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	_, _, err := client.Hold(ctx, "order-81", 15*time.Minute, reckon.Add("seats", 2))
	check(err)
	hold, err := client.GetHold(ctx, "order-81")
	check(err)
	fmt.Println(hold.State, hold.Changes[0].Key, hold.Changes[0].Delta, time.Until(hold.ExpiresAt).Round(time.Minute))
	// Output: held seats 2 15m0s
}

func ExampleClient_OpenHolds() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	for id, ttl := range map[string]time.Duration{"order-81": time.Hour, "order-82": time.Minute} {
		_, _, err := client.Hold(ctx, id, ttl, reckon.Add("seats", 1))
		check(err)
	}
	for hold, err := range client.OpenHolds(ctx) {
		check(err)
		fmt.Println(hold.ID, hold.State)
	}
	// Output:
	// order-82 held
	// order-81 held
}
