package config_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/config"
)

func calendarOf(t *testing.T, zone string) config.Calendar {
	t.Helper()
	return parse(t, fmt.Sprintf("timezone = %q", zone)).Calendar
}

func date(t *testing.T, text string) config.Date {
	t.Helper()
	d, err := config.ParseDate(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestDates(t *testing.T) {
	for _, text := range []string{"0001-01-01", "1969-12-31", "1970-01-01", "2028-02-29", "9999-12-31"} {
		if d := date(t, text); d < 1 || d.String() != text {
			t.Errorf("%s gives %d, which is %s", text, d, d)
		}
	}
	if days := date(t, "2028-03-01") - date(t, "2027-03-01"); days != 366 {
		t.Errorf("a leap year has %d days", days)
	}
	for _, text := range []string{"", "0000-12-31", "2027-02-29", "2027-1-5", "05/01/2027", "2027-01-05T00:00:00Z"} {
		if d, err := config.ParseDate(text); err == nil {
			t.Errorf("%q gives %s", text, d)
		}
	}
}

func TestDaysBeginInTheConfiguredZone(t *testing.T) {
	shanghai, midnight := calendarOf(t, "Asia/Shanghai"), time.Date(2027, 1, 4, 16, 0, 0, 0, time.UTC)
	if before, after := shanghai.Hour(midnight.Add(-1)).Date, shanghai.Hour(midnight).Date; before != date(t, "2027-01-04") || after != before+1 {
		t.Errorf("midnight is between %s and %s", before, after)
	}
	if zone := config.Default().Calendar.Zone(); zone != time.UTC {
		t.Errorf("the default zone is %s", zone)
	}
}

func TestDaysWithAClockChange(t *testing.T) {
	for _, c := range []struct {
		zone, date, start string
		hours             int
		length            time.Duration
	}{
		{"Asia/Kathmandu", "2024-06-01", "00:00+05:45", 24, 24 * time.Hour},
		{"America/New_York", "2024-03-10", "00:00-05:00", 23, 23 * time.Hour},
		{"America/New_York", "2024-11-03", "00:00-04:00", 25, 25 * time.Hour},
		{"America/Havana", "2024-03-10", "01:00-04:00", 23, 23 * time.Hour},   // midnight is skipped
		{"America/Havana", "2024-11-03", "00:00-04:00", 25, 25 * time.Hour},   // midnight comes twice
		{"America/Santiago", "2024-04-06", "00:00-03:00", 25, 25 * time.Hour}, // the last hour comes twice
		{"Australia/Lord_Howe", "2024-10-06", "00:00+10:30", 24, 23*time.Hour + 30*time.Minute},
		{"Australia/Lord_Howe", "2024-04-07", "00:00+11:00", 25, 24*time.Hour + 30*time.Minute},
		{"Australia/Adelaide", "2040-12-31", "00:00+10:30", 24, 24 * time.Hour},
		{"Australia/Adelaide", "2041-01-01", "00:00+10:30", 24, 24 * time.Hour},
		{"Pacific/Apia", "2011-12-30", "00:00+14:00", 0, 0}, // the whole day is skipped
	} {
		calendar, day := calendarOf(t, c.zone), date(t, c.date)
		start, hours := calendar.Start(day), 0
		for hour := calendar.Hour(start); hour.Date == day; hour = calendar.Hour(hour.End) {
			hours++
		}
		if length := calendar.Start(day + 1).Sub(start); start.Format("15:04Z07:00") != c.start || hours != c.hours || length != c.length {
			t.Errorf("%s in %s starts at %s, has %d hours and lasts %s", c.date, c.zone, start, hours, length)
		}
	}
}

func TestHoursCoverTimeWithoutGapOrOverlap(t *testing.T) {
	for _, zone := range []string{"UTC", "Europe/London", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Pacific/Chatham", "Africa/Cairo"} {
		calendar := calendarOf(t, zone)
		// Zone files list changes up to 2037 at most, and give a rule for later ones.
		for _, year := range []int{2027, 2040} {
			end := time.Date(year+1, 1, 3, 0, 0, 0, 0, time.UTC)
			for hour := calendar.Hour(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)); hour.End.Before(end); {
				next := calendar.Hour(hour.End)
				switch {
				case !next.Start.Equal(hour.End) || !next.End.After(next.Start) || !calendar.Hour(next.End.Add(-1)).Start.Equal(next.Start):
					t.Fatalf("in %s, %v is followed by %v", zone, hour, next)
				case next.Date != hour.Date && (next.Date != hour.Date+1 || !calendar.Start(next.Date).Equal(next.Start)):
					t.Fatalf("in %s, %s starts at %s, but its first hour is %v", zone, next.Date, calendar.Start(next.Date), next)
				}
				hour = next
			}
		}
	}
}
