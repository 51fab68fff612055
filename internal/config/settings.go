package config

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// maxKeptDays bounds what a read of a range of days can cost.
const maxKeptDays = 3660

// What a setting's value must be, for errors.
const (
	wantText     = "text in quotes"
	wantNumber   = "a whole number without quotes"
	wantSwitch   = "true or false, without quotes"
	wantDuration = `a duration in quotes, such as "30m" or "7d"`
)

// set gives a rule one setting from the file.
func (r *Rule) set(setting string, value any) error {
	switch setting {
	case "prefix":
		return assign(&r.Prefix, setting, value, wantText)
	case "class":
		var name string
		if err := assign(&name, setting, value, wantText); err != nil {
			return err
		}
		return r.Class.UnmarshalText([]byte(name))
	case "min":
		return assign(&r.Min, setting, value, wantNumber)
	case "max":
		return assign(&r.Max, setting, value, wantNumber)
	case "max_keys":
		if err := assign(&r.MaxKeys, setting, value, wantNumber); err != nil || r.MaxKeys > 0 {
			return err
		}
		return errors.New("max_keys must be at least 1; leave it out for no cap")
	case "visitors":
		name, _ := value.(string)
		if r.ExactVisitors = strings.EqualFold(name, "set"); !r.ExactVisitors && !strings.EqualFold(name, "sketch") {
			return errors.New(`visitors must be "sketch" or "set"`)
		}
		return nil
	case "keep_visitors":
		return assignDays(&r.KeepVisitors, setting, value)
	case "keep_history":
		return assignDays(&r.KeepHistory, setting, value)
	case "repeat_window":
		if err := assignDuration(&r.RepeatWindow, setting, value); err != nil || r.RepeatWindow >= time.Second {
			return err
		}
		return errors.New("repeat_window must be at least 1s; leave it out to count every view")
	case "history":
		return assign(&r.History, setting, value, wantSwitch)
	case "top":
		return assign(&r.Top, setting, value, wantSwitch)
	case "public":
		return assign(&r.Public, setting, value, wantSwitch)
	case "timezone":
		return errors.New("timezone is for all rules; move it above the first [[rule]]")
	default:
		return fmt.Errorf("unknown setting %q; a rule takes prefix, class, min, max, max_keys, "+
			"visitors, keep_visitors, repeat_window, history, keep_history, top and public", setting)
	}
}

// Settings returns the lines of a file that give the rule, without its prefix and the defaults.
func (r *Rule) Settings() (lines []string) {
	defaults := defaultRule()
	write := func(differs bool, format string, args ...any) {
		if differs {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	write(r.Class != defaults.Class, "class = %q", r.Class)
	write(r.Min != defaults.Min, "min = %d", r.Min)
	write(r.Max != defaults.Max, "max = %d", r.Max)
	write(r.MaxKeys != defaults.MaxKeys, "max_keys = %d", r.MaxKeys)
	write(r.ExactVisitors, `visitors = "set"`)
	write(r.KeepVisitors != defaults.KeepVisitors, `keep_visitors = "%dd"`, r.KeepVisitors)
	write(r.RepeatWindow != defaults.RepeatWindow, "repeat_window = %q", r.RepeatWindow)
	write(r.History, "history = true")
	write(r.KeepHistory != defaults.KeepHistory, `keep_history = "%dd"`, r.KeepHistory)
	write(r.Top, "top = true")
	return lines
}

func assign[T any](target *T, setting string, value any, wanted string) error {
	typed, ok := value.(T)
	if !ok {
		return fmt.Errorf("%s must be %s", setting, wanted)
	}
	*target = typed
	return nil
}

func assignDuration(target *time.Duration, setting string, value any) error {
	var text string
	err := assign(&text, setting, value, wantDuration)
	if err != nil {
		return err
	}
	if *target, err = ParseDuration(text); err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	return nil
}

func assignDays(target *int, setting string, value any) error {
	var kept time.Duration
	if err := assignDuration(&kept, setting, value); err != nil {
		return err
	}
	if *target = int(kept / Day); kept%Day != 0 || *target < 1 || *target > maxKeptDays {
		return fmt.Errorf(`%s must be whole days, from "1d" to "%dd"`, setting, maxKeptDays)
	}
	return nil
}
