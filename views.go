package reckon

import (
	"context"
	"time"

	"github.com/reckon/reckon/internal/op"
)

// View adds 1 to a counter and notes the visitor, unless that is empty. It
// returns the counter's value, and whether the view counted: one within the
// rule's repeat window does not. It takes [ID], [Field] and [At].
//
// Away from the counts, a view of a buffered key does not wait to learn whether
// it is a repeat: it is reported as counted, and the value leaves it out.
func (c *Client) View(ctx context.Context, key, visitor string, options ...Option) (value int64, counted bool, err error) {
	result := c.write(ctx, View(key, visitor, options...))
	return result.Value, result.Changed, result.Err
}

// TallyView is View for a caller that needs no answer. On a buffered key it
// never waits for a server, and works in an outage. It takes [Field] and [At].
func (c *Client) TallyView(ctx context.Context, key, visitor string, options ...Option) error {
	o := op.Op{Code: op.View, Kind: op.Counter, Flags: op.Blind | op.Lenient, Key: []byte(key), Visitor: []byte(visitor)}
	return asError(c.do(ctx, newRequest("TallyView", o, options, optionField, optionAt)).Err)
}

// View is [Client.View] for a batch.
func View(key, visitor string, options ...Option) Write {
	o := op.Op{Code: op.View, Kind: op.Counter, Key: []byte(key), Visitor: []byte(visitor)}
	return Write{newRequest("View", o, options, optionID, optionField, optionAt)}
}

// Visitors returns the number of distinct visitors of all time or, with [From]
// and [To], of those days together, and whether that is a sketch's estimate. It takes [Field] too.
func (c *Client) Visitors(ctx context.Context, key string, options ...Option) (visitors int64, estimated bool, err error) {
	o := op.Op{Code: op.Visitors, Kind: op.Counter, Key: []byte(key)}
	result := c.do(ctx, newRequest("Visitors", o, options, optionField, optionFrom, optionTo))
	return result.Value, result.Estimated, asError(result.Err)
}

// A Step is the length of the points of a history.
type Step int

const (
	// ByDay gives a point for each date.
	ByDay Step = op.StepDay
	// ByHour gives a point for each hour: 23 or 25 on a day when the clocks change.
	ByHour Step = op.StepHour
)

// A Point is what was added in one hour or day.
type Point struct {
	// Start is in the configured time zone.
	Start time.Time
	Value int64
}

// History returns what was added to a counter or a set in each step from one
// date to another, both included, with zeros where nothing was. The key's rule
// must keep history. It takes [Field].
func (c *Client) History(ctx context.Context, key string, step Step, from, to Date, options ...Option) ([]Point, error) {
	r := newRequest("History", op.Op{Code: op.History, Key: []byte(key), Amount: int64(step)}, options, optionField)
	r.From, r.To = r.date(optionFrom, from), r.date(optionTo, to)
	if step != ByDay && step != ByHour {
		r.refuse("the step is %d, and must be ByDay or ByHour", step)
	}
	listing, err := c.list(ctx, r)
	return convert(listing.Points, func(p op.Point) Point { return Point(p) }), err
}

// Top returns the limit largest counters and sets under a prefix whose rule
// keeps a top list, the largest first. With [From] and [To] it ranks what was
// added on those days, and with [Field] that field of each key.
func (c *Client) Top(ctx context.Context, prefix string, limit int, options ...Option) ([]Count, error) {
	o := op.Op{Code: op.Top, Key: []byte(prefix), Amount: int64(limit)}
	listing, err := c.list(ctx, newRequest("Top", o, options, optionField, optionFrom, optionTo))
	return convert(listing.Entries, func(e op.Entry) Count { return Count{Key: string(e.Name), Value: e.Value} }), err
}
