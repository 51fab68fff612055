package redis

import "github.com/redis/rueidis"

// Connect returns a plain client, for a Redis that holds someone else's data. The URL is as for Options.
func Connect(url string) (rueidis.Client, error) {
	settings, err := Settings(url)
	if err != nil {
		return nil, err
	}
	return rueidis.NewClient(settings)
}
