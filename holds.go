package reckon

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// HoldState is where a hold stands. It is [Held] until it becomes one of the others, for good.
type HoldState string

// The states of a hold.
const (
	Held      HoldState = "held"
	Confirmed HoldState = "confirmed"
	Cancelled HoldState = "cancelled"
	Expired   HoldState = "expired"
)

// Hold reserves changes to strong keys for ttl, all of them or none. Each is an
// [Add], which here takes [Field], [Min] and [Max]. A decrement shows at once;
// an increment shows at [Client.Confirm], but counts against a maximum at once.
//
// It returns the hold's state, and what each counter showed when the hold was
// made. A repeat with the same id changes nothing and gets the present state,
// which may no longer be [Held].
func (c *Client) Hold(ctx context.Context, id string, ttl time.Duration, changes ...Write) (state HoldState, values []int64, err error) {
	ops, err := unitOf(op.Op{Code: op.Hold, ID: []byte(id), Expiry: ttl.Milliseconds()}, changes)
	if err != nil {
		return "", nil, err
	}
	for i := range changes {
		o := &ops[1+i]
		if o.Code != op.Add || len(o.ID) > 0 || o.At != 0 {
			return "", nil, fmt.Errorf("write %d: %w", i, op.Errorf(op.Invalid, "a hold takes only Add, without ID or At"))
		}
		o.Code = op.Reserve
	}
	if c.backend.Do(ctx, ops); ops[0].Err != nil {
		return "", nil, asError(ops[0].Err)
	}
	return HoldState(ops[0].State.String()), convert(ops[1:], func(o op.Op) int64 { return o.Value }), nil
}

// Confirm makes a hold final, and is safe to repeat. If it comes too late, the
// error is [ErrHoldExpired] or [ErrHoldCancelled].
func (c *Client) Confirm(ctx context.Context, id string) error {
	return asError(c.do(ctx, request{op.Op{Code: op.Confirm, ID: []byte(id)}}).Err)
}

// Cancel undoes a hold, even one that has yet to arrive, and is safe to repeat.
// It returns [Cancelled], or [Expired] if that came first. If it comes too
// late, the error is [ErrHoldConfirmed].
func (c *Client) Cancel(ctx context.Context, id string) (HoldState, error) {
	result := c.do(ctx, request{op.Op{Code: op.Cancel, ID: []byte(id)}})
	return HoldState(result.State.String()), asError(result.Err)
}

// A Hold is the record of a hold. One that was cancelled before it arrived has
// no expiry and no changes.
type Hold struct {
	ID        string
	State     HoldState
	ExpiresAt time.Time
	Changes   []Change
}

// A Change is what a hold does to one counter or, if IsField, one field.
type Change struct {
	Key, Field string
	IsField    bool
	Delta      int64
}

// GetHold returns a hold that is open or has ended in the last 30 days, or else [ErrUnknownHold].
func (c *Client) GetHold(ctx context.Context, id string) (Hold, error) {
	listing, err := c.list(ctx, request{op.Op{Code: op.GetHold, ID: []byte(id)}})
	if err != nil {
		return Hold{}, err
	}
	return holdOf(listing.Holds[0]), nil
}

// holdsPerPage bounds how long a listing keeps other calls waiting.
const holdsPerPage = 256

// OpenHolds yields the open holds, the soonest to expire first, and ends after
// any error. It reads a page at a time, so the loop may confirm or cancel them:
// each hold that stays open throughout comes exactly once.
func (c *Client) OpenHolds(ctx context.Context) iter.Seq2[Hold, error] {
	return func(yield func(Hold, error) bool) {
		for from := []byte{}; from != nil; {
			page, err := c.list(ctx, request{op.Op{Code: op.OpenHolds, Amount: holdsPerPage, Field: from}})
			if err != nil {
				yield(Hold{}, err)
				return
			}
			for _, record := range page.Holds {
				if !yield(holdOf(record), nil) {
					return
				}
			}
			from = page.Next
		}
	}
}

func holdOf(record op.HoldRecord) Hold {
	changes := convert(record.Changes, func(c op.Change) Change {
		return Change{Key: string(c.Key), Field: string(c.Field), IsField: c.Kind == op.Hash, Delta: c.Delta}
	})
	return Hold{ID: string(record.ID), State: HoldState(record.State.String()), ExpiresAt: record.ExpiresAt, Changes: changes}
}
