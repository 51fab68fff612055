package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// books sets what reckon holds beside what the buyers were told.
type books struct {
	available, held, sold int64
	told                  map[outcome]int64
	retries               int64
	// wronged counts the buyers who do not own just what they were told they had paid for.
	wronged int64
}

func (s *shop) audit(ctx context.Context, orders []order) (books, error) {
	b := books{told: map[outcome]int64{}, retries: s.retries.Load()}
	time.Sleep(timeToPay) // for the last abandoned carts to come back
	for _, err := range s.client.OpenHolds(ctx) {
		if err != nil {
			return b, err
		}
		b.held++
	}

	keys := []string{stockKey, soldKey}
	for buyer := range buyers {
		keys = append(keys, boughtKey(buyer))
	}
	counts, err := s.client.Counts(ctx, keys)
	if err != nil {
		return b, err
	}
	b.available, b.sold = counts[0].Value, counts[1].Value

	paidFor := make([]int64, buyers)
	for _, o := range orders {
		if b.told[o.told]++; o.told == paid {
			paidFor[o.buyer]++
		}
	}
	for buyer, owned := range counts[2:] {
		if owned.Value != paidFor[buyer] || owned.Value > 1 {
			b.wronged++
		}
	}
	return b, nil
}

func (b books) check() error {
	if b.available < 0 || b.available+b.held+b.sold != openingStock || b.sold != b.told[paid] || b.wronged > 0 {
		return errors.New("the books do not balance")
	}
	return nil
}

func (b books) String() string {
	var text strings.Builder
	row := func(name string, n int64) { fmt.Fprintf(&text, "%-18s %4d\n", name, n) }
	row("orders", buyers*tabs)
	for _, o := range []outcome{paid, cancelled, abandoned, tooLate, onePerBuyer, soldOut} {
		row("  "+string(o), b.told[o])
	}
	row("opening stock", openingStock)
	row("  available", b.available)
	row("  held", b.held)
	row("  sold", b.sold)
	row("calls retried", b.retries)
	row("buyers wronged", b.wronged)
	return text.String()
}
