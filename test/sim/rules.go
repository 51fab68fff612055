package sim

import "github.com/reckon/reckon/internal/config"

// keptDays is how long visitors and history are kept for the keys that dice draw.
const keptDays = 5

const lastingRules = `
timezone = "America/New_York"

[[rule]]
prefix = "eventual:"
class = "eventual"

[[rule]]
prefix = "buffered:"
class = "buffered"

[[rule]]
prefix = "archive:"
history = true

[[rule]]
prefix = "page:"
keep_visitors = "5d"
keep_history = "5d"
repeat_window = "30m"
history = true
top = true
`

// Rules returns the config of every simulated node. Keys outside it are strong.
func Rules() *config.Config {
	return ParseRules(lastingRules + `
[[rule]]
prefix = "page:exact:"
visitors = "set"
keep_visitors = "5d"
keep_history = "5d"
top = true

[[rule]]
prefix = "post:"
keep_history = "5d"
history = true

[[rule]]
prefix = "stock:"
min = 0
max = 60
keep_history = "5d"
history = true
top = true

[[rule]]
prefix = "capped:"
max_keys = 3
`)
}

// ChangedRules is Rules with each setting that may change between starts changed somewhere.
func ChangedRules() *config.Config {
	return ParseRules(lastingRules + `
[[rule]]
prefix = "page:exact:"
keep_visitors = "5d"
keep_history = "5d"
history = true

[[rule]]
prefix = "post:"
keep_history = "5d"
top = true

[[rule]]
prefix = "hash:"
keep_history = "5d"
top = true

[[rule]]
prefix = "stock:"
min = 5
max = 30
keep_history = "5d"

[[rule]]
prefix = "capped:"
max_keys = 2

[[rule]]
prefix = "capped:0"
`)
}

// ParseRules reads a config that is known to be good.
func ParseRules(text string) *config.Config {
	rules, err := config.Parse("sim", []byte(text))
	if err != nil {
		panic(err)
	}
	return rules
}
