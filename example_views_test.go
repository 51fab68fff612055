package reckon_test

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon"
)

func ExampleClient_DateOf() {
	client, stop := open() // in Asia/Shanghai
	defer stop()

	midnight := time.Date(2027, time.January, 31, 16, 0, 0, 0, time.UTC)
	fmt.Println(client.DateOf(midnight.Add(-time.Second)), client.DateOf(midnight), client.DateOf(midnight).AddDays(-7))
	// Output: 2027-01-31 2027-02-01 2027-01-25
}

func ExampleClient_View() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	// The rule for "page:" has a repeat window of 30 minutes.
	fmt.Println(client.View(ctx, "page:1", "u1"))
	fmt.Println(client.View(ctx, "page:1", "u1"))
	fmt.Println(client.View(ctx, "page:1", "u2"))
	// Output:
	// 1 true <nil>
	// 1 false <nil>
	// 2 true <nil>
}

func ExampleClient_Visitors() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	now := time.Now()
	yesterday := reckon.At(now.Add(-24 * time.Hour))
	_, err := client.Batch(ctx,
		reckon.View("page:1", "u1", yesterday), reckon.View("page:1", "u2", yesterday),
		reckon.View("page:1", "u2"), reckon.View("page:1", "u3"),
	)
	check(err)
	today := client.DateOf(now)
	fmt.Println(client.Visitors(ctx, "page:1", reckon.From(today)))
	fmt.Println(client.Visitors(ctx, "page:1", reckon.From(today.AddDays(-6))))
	// Output:
	// 2 false <nil>
	// 3 false <nil>
}

func ExampleClient_History() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	now := time.Now()
	_, err := client.Batch(ctx, reckon.Add("page:1", 5, reckon.At(now.Add(-48*time.Hour))), reckon.Add("page:1", 2, reckon.At(now)))
	check(err)
	today := client.DateOf(now)
	points, err := client.History(ctx, "page:1", reckon.ByDay, today.AddDays(-2), today)
	check(err)
	for _, point := range points {
		fmt.Println(point.Start.Format("15:04 -07:00"), point.Value)
	}
	// Output:
	// 00:00 +08:00 5
	// 00:00 +08:00 0
	// 00:00 +08:00 2
}

func ExampleClient_Top() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	lastMonth := reckon.At(time.Now().AddDate(0, -1, 0))
	_, err := client.Batch(ctx, reckon.Add("page:old", 900, lastMonth), reckon.Add("page:a", 20), reckon.Add("page:b", 30))
	check(err)
	ever, err := client.Top(ctx, "page:", 1)
	check(err)
	thisWeek, err := client.Top(ctx, "page:", 10, reckon.From(client.Today().AddDays(-6)))
	check(err)
	fmt.Println("ever:", ever[0].Key)
	for _, count := range thisWeek {
		fmt.Println(count.Key, count.Value)
	}
	// Output:
	// ever: page:old
	// page:b 30
	// page:a 20
}

func ExampleClient_AddMember() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	fmt.Println(client.AddMember(ctx, "likes:9", "u1"))
	fmt.Println(client.AddMember(ctx, "likes:9", "u1"))
	// Output:
	// 1 true <nil>
	// 1 false <nil>
}

func ExampleClient_RemoveMember() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	_, err := client.Batch(ctx, reckon.AddMember("likes:9", "u1"), reckon.AddMember("likes:9", "u2"))
	check(err)
	fmt.Println(client.RemoveMember(ctx, "likes:9", "u1"))
	fmt.Println(client.RemoveMember(ctx, "likes:9", "u1"))
	// Output:
	// 1 true <nil>
	// 1 false <nil>
}

func ExampleMember() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	_, err := client.Batch(ctx, reckon.AddMember("likes:8", "u1"), reckon.AddMember("likes:8", "u2"), reckon.AddMember("likes:9", "u2"))
	check(err)
	counts, err := client.Counts(ctx, []string{"likes:8", "likes:9"}, reckon.Member("u1"))
	check(err)
	for _, count := range counts {
		fmt.Println(count.Key, count.Value, count.HasMember)
	}
	// Output:
	// likes:8 2 true
	// likes:9 1 false
}

func ExampleClient_AddToSketch() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	fmt.Println(client.AddToSketch(ctx, "searches", "red shoes"))
	fmt.Println(client.AddToSketch(ctx, "searches", "red shoes"))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleClient_CountSketches() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	_, err := client.Batch(ctx, reckon.AddToSketch("web", "u1"), reckon.AddToSketch("app", "u1"), reckon.AddToSketch("app", "u2"))
	check(err)
	fmt.Println(client.CountSketches(ctx, "web", "app"))
	// Output: 2 false <nil>
}

func ExampleClient_MergeSketches() {
	client, stop := open()
	defer stop()
	ctx := context.Background()

	_, err := client.Batch(ctx, reckon.AddToSketch("web", "u1"), reckon.AddToSketch("app", "u2"))
	check(err)
	check(client.MergeSketches(ctx, "all", "web", "app"))
	fmt.Println(client.CountSketches(ctx, "all"))
	// Output: 2 false <nil>
}
