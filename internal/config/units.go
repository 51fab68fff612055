package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Day is the "d" of a duration: 24 hours, whatever the calendar does.
const Day = 24 * time.Hour

// ParseDuration reads what time.ParseDuration does, with whole days in front
// if wanted: "15m", "7d", "1d12h". It refuses a negative duration.
func ParseDuration(text string) (time.Duration, error) {
	bad := fmt.Errorf("%q is not a duration such as \"30s\", \"15m\" or \"7d\"", text)
	// Read as minutes, six months would end a key 43,000 times too soon.
	if strings.HasSuffix(text, "M") {
		return 0, fmt.Errorf("%q could be minutes or months; write minutes as \"15m\", and months in days", text)
	}
	rest := strings.ToLower(text)
	var total time.Duration
	if number, after, ok := strings.Cut(rest, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 64)
		if err != nil || days > math.MaxInt64/uint64(Day) {
			return 0, bad
		}
		total, rest = time.Duration(days)*Day, after
		if rest == "" {
			return total, nil
		}
	}
	part, err := time.ParseDuration(rest)
	if err != nil || part < 0 || total+part < 0 {
		return 0, bad
	}
	return total + part, nil
}
