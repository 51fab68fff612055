package count

import (
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

// allTime stands where a date would, for what is not of one day.
const allTime config.Date = 0

func oldestKept(today config.Date, days int) config.Date { return today - config.Date(days) }

func minuteOf(t time.Time) uint32 { return uint32(max(t.Unix()/60, 0)) }

// An hour is a config.Hour in the units that ops use.
type hour struct {
	start, end int64
	date       config.Date
}

// hourOf asks the calendar only about once an hour, since nearly all times are now.
func (s *Step) hourOf(at int64) hour {
	if s.hour.start <= at && at < s.hour.end {
		return s.hour
	}
	found := s.config.Calendar.Hour(time.UnixMilli(at))
	h := hour{found.Start.UnixMilli(), found.End.UnixMilli(), found.Date}
	if at == s.now {
		s.hour = h
	}
	return h
}

func (s *Step) today() config.Date { return s.hourOf(s.now).date }

// dates returns the days that a read asks for, unless they reach back past the last keptDays.
func (s *Step) dates(o *op.Op, what string, keptDays int) (from, to config.Date, err *op.Error) {
	today := s.today()
	if oldest := oldestKept(today, keptDays); o.From < oldest {
		return 0, 0, op.Errorf(op.NotKept, "the oldest day of %s kept for %q is %s, and from is %s", what, o.Key, oldest, o.From)
	}
	if o.To == 0 {
		return o.From, max(today, o.From), nil
	}
	return o.From, o.To, nil
}

// lastDate is the last date on which anything can have been counted.
func (s *Step) lastDate() config.Date { return s.today() + config.Date(maxAhead/config.Day) + 1 }

// notKept refuses a read for which a rule needs a setting, and shows the rule to write.
func notKept(what string, prefix []byte, rule *config.Rule, setting string) *op.Error {
	lines := fmt.Sprintf("[[rule]] prefix = %q, %s = true", prefix, setting)
	if rule.Prefix == string(prefix) && rule.Prefix != "" {
		return op.Errorf(op.NotKept, "%s; add %s = true to its rule in the config file, and restart: %s", what, setting, lines)
	}
	// The longest prefix wins whole, so a new rule has to say the present one's settings again.
	for _, present := range rule.Settings() {
		if present != setting+" = true" {
			lines += ", " + present
		}
	}
	return op.Errorf(op.NotKept, "%s; add this rule to the config file, a setting a line, and restart: %s", what, lines)
}
