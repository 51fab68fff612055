package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/reckon/reckon/internal/node"
	"github.com/reckon/reckon/internal/op"
)

const demoRules = `
[[rule]]
prefix = "video:"
class = "buffered"
history = true
top = true
public = true

[[rule]]
prefix = "article:"
class = "eventual"
history = true

[[rule]]
prefix = "stock:"
min = 0
`

// The lists are in order of popularity.
var (
	demoVideos = []string{
		"video:42", "video:sourdough", "video:night-train", "video:otters", "video:eclipse", "video:bike-repair",
		"video:tide-pools", "video:origami", "video:glacier", "video:chess-endgames", "video:bonsai", "video:street-food",
	}
	demoArticles = []string{"article:launch", "article:roadmap", "article:postmortem"}
	demoFields   = []string{"views", "shares", "comments"}
	demoStock    = []string{"stock:concert-ticket", "stock:sneakers", "stock:headphones", "stock:poster"}
)

const (
	demoDays       = 14
	demoPeople     = 200_000
	demoTick       = 50 * time.Millisecond
	viewsEachTick  = 40
	ticksEachOrder = 20
	openOrders     = 12
	openingStock   = 500
)

// A simulation is a made-up site with videos, articles and a shop.
type simulation struct {
	node   *node.Node
	dice   *rand.Rand
	ops    []op.Op
	orders int
}

func newSimulation(n *node.Node) *simulation {
	return &simulation{node: n, dice: rand.New(rand.NewPCG(1, 2))}
}

// pick favours the start of a list.
func (s *simulation) pick(names []string) []byte {
	return []byte(names[int(math.Pow(s.dice.Float64(), 2.5)*float64(len(names)))])
}

func (s *simulation) person() []byte {
	return strconv.AppendInt([]byte("user:"), s.dice.Int64N(demoPeople), 10)
}

// send runs the ops that have been gathered, and returns the first refusal.
func (s *simulation) send(ctx context.Context) error {
	ops := s.ops
	s.ops = s.ops[:0]
	s.node.Do(ctx, ops)
	for i := range ops {
		if ops[i].Err != nil {
			return ops[i].Err
		}
	}
	return nil
}

// busyness rises and falls with the hour and the weekday.
func busyness(at time.Time) float64 {
	at = at.UTC()
	return (1 + 0.6*math.Sin(float64(at.Hour()-11)*math.Pi/12)) * (1 + 0.25*math.Cos(float64(at.Weekday())*2*math.Pi/7))
}

// backfill makes up the days before now, an hour at a time, and leaves some orders open.
func (s *simulation) backfill(ctx context.Context, now time.Time) error {
	for at := now.Add(-demoDays * 24 * time.Hour); at.Before(now); at = at.Add(time.Hour) {
		share := func(most float64, rank int) int64 {
			return int64(most * busyness(at) * (0.85 + 0.3*s.dice.Float64()) / float64(rank+1))
		}
		for rank, video := range demoVideos {
			s.ops = append(s.ops, op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(video), Amount: share(900_000, rank), At: at.UnixMilli()})
			for range share(200, rank) {
				s.ops = append(s.ops, op.Op{Code: op.View, Kind: op.Counter, Key: []byte(video), Visitor: s.person(), At: at.UnixMilli()})
			}
		}
		for rank, article := range demoArticles {
			for rarity, field := range demoFields {
				s.ops = append(s.ops, op.Op{Code: op.Add, Kind: op.Hash, Key: []byte(article), Field: []byte(field), Amount: share(4000, rank+rarity*9), At: at.UnixMilli()})
			}
		}
		if err := s.send(ctx); err != nil {
			return err
		}
	}
	for _, item := range demoStock {
		s.ops = append(s.ops, op.Op{Code: op.Set, Kind: op.Counter, Key: []byte(item), Amount: openingStock})
	}
	for range openOrders {
		s.order()
	}
	return s.send(ctx)
}

// run sends traffic until ctx ends. Refusals are part of a site's life, and the dashboard counts them.
func (s *simulation) run(ctx context.Context) {
	ticker := time.NewTicker(demoTick)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		seconds := float64(tick) * demoTick.Seconds()
		for range int(viewsEachTick * (1 + 0.3*math.Sin(seconds/9) + 0.12*math.Sin(seconds/2))) {
			s.visit()
		}
		_ = s.send(ctx)
		s.react()
		if tick%ticksEachOrder == 0 {
			s.settle(s.orders - openOrders)
			s.order()
		}
		_ = s.send(ctx)
	}
}

// visit views a video, and reads the counts that its page lists. Most viewers are not signed in.
func (s *simulation) visit() {
	view := op.Op{Code: op.View, Kind: op.Counter, Key: s.pick(demoVideos)}
	if s.dice.IntN(400) == 0 {
		view.Visitor = s.person()
	}
	s.ops = append(s.ops, view)
	for range 1 + s.dice.IntN(3) {
		s.ops = append(s.ops, op.Op{Code: op.Count, Key: s.pick(demoVideos)})
	}
}

func (s *simulation) react() {
	s.ops = append(s.ops,
		op.Op{Code: op.Add, Kind: op.Hash, Key: s.pick(demoArticles), Field: s.pick(demoFields), Amount: 1},
		op.Op{Code: op.Insert, Kind: op.MemberSet, Key: append([]byte("likes:"), s.pick(demoVideos[:4])...), Field: s.person()},
		op.Op{Code: op.Insert, Kind: op.Sketch, Key: []byte("visitors:site"), Field: s.person()},
	)
}

func orderID(number int) []byte { return fmt.Appendf(nil, "order-%d", 1000+number) }

// order holds one or two items. Now and then, the shop restocks.
func (s *simulation) order() {
	items, first := 1+s.dice.IntN(2), s.dice.IntN(len(demoStock))
	s.ops = append(s.ops, op.Op{Code: op.Hold, ID: orderID(s.orders), Amount: int64(items), Expiry: (2 * time.Minute).Milliseconds()})
	for i := range items {
		item := demoStock[(first+i)%len(demoStock)]
		s.ops = append(s.ops, op.Op{Code: op.Reserve, Kind: op.Counter, Flags: op.Joined, Key: []byte(item), Amount: -1 - s.dice.Int64N(2)})
	}
	if s.orders++; s.orders%100 == 0 {
		for _, item := range demoStock {
			s.ops = append(s.ops, op.Op{Code: op.Add, Kind: op.Counter, Key: []byte(item), Amount: 40})
		}
	}
}

// settle pays for most orders. Some are cancelled, and some left to expire.
func (s *simulation) settle(order int) {
	switch luck := s.dice.IntN(10); {
	case luck < 7:
		s.ops = append(s.ops, op.Op{Code: op.Confirm, ID: orderID(order)})
	case luck < 9:
		s.ops = append(s.ops, op.Op{Code: op.Cancel, ID: orderID(order)})
	}
}
