package contract

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// noonZone names a zone in which it is about noon, so that no day ends while a transcript plays.
func noonZone() string { return fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12) }

// datePattern matches the dates that a transcript cannot spell out, since what is kept depends on today:
//
//	{today}, {today-7}    the day on which the transcript began, and days from it
//	{short}, {long}       a day of 23 or 25 hours whose hourly history may be read; it may be yet to come
//	{pastlong}            a day of 25 hours that is over
//	{today-1@23:59:59}    a time on any of these, in RFC 3339
var datePattern = regexp.MustCompile(`\{(today|short|long|pastlong)([+-]\d+)?(?:@(\d\d):(\d\d):(\d\d))?\}`)

// fillDates spells out the dates in a text, for a transcript that began at a time in its zone.
func fillDates(text string, began time.Time) string {
	return datePattern.ReplaceAllStringFunc(text, func(name string) string {
		match := datePattern.FindStringSubmatch(name)
		number := func(group int) int { n, _ := strconv.Atoi(match[group]); return n }
		day := began
		switch match[1] {
		case "short":
			day = dayLasting(23*time.Hour, began.AddDate(0, 0, -80))
		case "long":
			day = dayLasting(25*time.Hour, began.AddDate(0, 0, -80))
		case "pastlong":
			day = dayLasting(25*time.Hour, began.AddDate(0, 0, -380))
		}
		moment := time.Date(day.Year(), day.Month(), day.Day()+number(2), number(3), number(4), number(5), 0, day.Location())
		if match[3] == "" {
			return moment.Format(time.DateOnly)
		}
		return moment.Format(time.RFC3339)
	})
}

// dayLasting returns the first day of a length from a time on, or the zero time if the next year has none.
func dayLasting(length time.Duration, from time.Time) time.Time {
	for days := range 372 {
		day := time.Date(from.Year(), from.Month(), from.Day()+days, 0, 0, 0, 0, from.Location())
		if day.AddDate(0, 0, 1).Sub(day) == length {
			return day
		}
	}
	return time.Time{}
}
