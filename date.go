package reckon

import (
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// A Date is a day in the configured time zone. It is not a time.Time, whose
// day depends on the location that it happens to carry. Get one from
// [Client.Today], [Client.DateOf] or [ParseDate]; every call refuses the zero Date.
type Date struct{ day config.Date }

// ParseDate reads a date such as "2027-01-31".
func ParseDate(text string) (Date, error) {
	day, err := config.ParseDate(text)
	if err != nil {
		return Date{}, op.Errorf(op.Invalid, "%v", err)
	}
	return Date{day}, nil
}

// Today returns the present date in the configured time zone.
func (c *Client) Today() Date { return c.DateOf(time.Now()) }

// DateOf returns the date on which an event at t is counted, whatever t's location.
func (c *Client) DateOf(t time.Time) Date { return Date{config.DateOf(t.In(c.calendar().Zone()))} }

// AddDays returns the date n days later, or with a negative n earlier. The zero Date stays zero.
func (d Date) AddDays(n int) Date {
	if d.day == 0 {
		return d
	}
	return Date{d.day + config.Date(n)}
}

// String returns the date as [ParseDate] reads it.
func (d Date) String() string { return d.day.String() }
