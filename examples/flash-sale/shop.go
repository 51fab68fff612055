package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon"
)

const (
	stockKey = "stock:phone"
	soldKey  = "sold:phone"
	// timeToPay would be some minutes in a real shop, and saleLength some hours.
	timeToPay  = 300 * time.Millisecond
	saleLength = 3 * timeToPay
)

func boughtKey(buyer int) string { return fmt.Sprint("bought:phone:", buyer) }

// An outcome is what a buyer is told about an order.
type outcome string

const (
	paid        outcome = "paid"
	cancelled   outcome = "cancelled"
	abandoned   outcome = "abandoned"
	tooLate     outcome = "too late"
	onePerBuyer outcome = "one per buyer"
	soldOut     outcome = "sold out"
)

type order struct {
	id    string
	buyer int
	told  outcome
}

type shop struct {
	client  *reckon.Client
	retries atomic.Int64
}

// checkOut takes one order from the cart to its end.
func (s *shop) checkOut(ctx context.Context, id string, buyer int) (outcome, error) {
	time.Sleep(rand.N(saleLength))

	// The phone leaves the stock now. The other two changes show only once it
	// is paid for, but a second order already counts against the buyer's maximum.
	var state reckon.HoldState
	err := s.send(func() (err error) {
		state, _, err = s.client.Hold(ctx, id, timeToPay,
			reckon.Add(boughtKey(buyer), 1), reckon.Add(stockKey, -1), reckon.Add(soldKey, 1))
		return err
	})
	switch breach, refused := reckon.AsBreach(err); {
	case refused && breach.Key == stockKey:
		return soldOut, nil
	case refused:
		return onePerBuyer, nil
	case err != nil:
		return "", err
	case state == reckon.Expired: // the reply was lost, and the retry was slow
		return tooLate, nil
	}

	switch rand.N(10) {
	case 0:
		return abandoned, nil // the hold expires by itself
	case 1:
		return cancelled, s.send(func() error {
			_, err := s.client.Cancel(ctx, id)
			return err
		})
	case 2:
		time.Sleep(timeToPay) // the bank is slow
	}
	err = s.send(func() error { return s.client.Confirm(ctx, id) })
	if errors.Is(err, reckon.ErrHoldExpired) {
		return tooLate, nil // the phone may be someone else's by now: refund
	}
	return paid, err
}

// send makes a call over a bad network, again and again until a reply comes.
// The caller cannot tell a lost request from a lost reply, and does not have
// to: every step of a hold is safe to repeat.
func (s *shop) send(call func() error) error {
	const timeout = 10 * time.Millisecond
	for {
		if requestArrives := rand.N(10) > 0; requestArrives {
			err := call()
			if replyArrives := rand.N(10) > 0; replyArrives {
				return err
			}
		}
		time.Sleep(timeout)
		s.retries.Add(1)
	}
}
