package config

import (
	"fmt"
	"time"
	_ "time/tzdata" // a container often has no zone files
)

// A Date is a day of the calendar, counted from 1 on 0001-01-01. The zero Date is no date.
type Date int32

// unixDate is 1970-01-01.
const unixDate = 719_163

const secondsPerDay = int64(Day / time.Second)

// ParseDate reads a date such as "2027-01-31".
func ParseDate(text string) (Date, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil || t.Year() < 1 {
		return 0, fmt.Errorf("%q is not a date such as \"2027-01-31\"", text)
	}
	return DateOf(t), nil
}

// DateOf returns the date that a time has in its own location.
func DateOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay + unixDate)
}

func (d Date) utc() time.Time { return time.Unix((int64(d)-unixDate)*secondsPerDay, 0).UTC() }

func (d Date) String() string { return d.utc().Format(time.DateOnly) }

// A Calendar says where days and hours begin.
type Calendar struct{ zone *time.Location }

// Zone returns the calendar's time zone.
func (c Calendar) Zone() *time.Location { return c.zone }

// Start returns the first moment of a date. That is not midnight where the clocks skip it.
func (c Calendar) Start(d Date) time.Time {
	year, month, day := d.utc().Date()
	if midnight := time.Date(year, month, day, 0, 0, 0, 0, c.zone); DateOf(midnight) == d && DateOf(midnight.Add(-1)) < d {
		return midnight
	}
	// No zone is a day from UTC, so this is on an earlier date.
	hour := c.Hour(d.utc().Add(-Day))
	for hour.Date < d {
		hour = c.Hour(hour.End)
	}
	return hour.Start
}

// An Hour is the time from one full hour on the local clock, or from a change
// of the clock, to the next. So a day has 23 or 25 when the clocks change.
type Hour struct {
	Start, End time.Time
	Date       Date
}

// Hour returns the hour that holds a time.
func (c Calendar) Hour(t time.Time) Hour {
	t = t.In(c.zone)
	_, minute, second := t.Clock()
	start := t.Add(-time.Duration(minute*60+second)*time.Second - time.Duration(t.Nanosecond()))
	hour := Hour{Start: start, End: start.Add(time.Hour), Date: DateOf(t)}
	changed, changes := t.ZoneBounds()
	if changed.After(hour.Start) && movesClock(changed) {
		hour.Start = changed
	}
	if changes.After(t) && changes.Before(hour.End) && movesClock(changes) {
		hour.End = changes
	}
	return hour
}

// movesClock reports whether a zone's bound is a real change. In years that a
// zone gives by rule, ZoneBounds also reports one near each new year in UTC.
func movesClock(bound time.Time) bool {
	_, before := bound.Add(-1).Zone()
	_, after := bound.Zone()
	return before != after
}
