package main

import (
	"fmt"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reckon/reckon/internal/load"
)

// A total is a number that follows from how often a key has been written.
type total struct {
	read              string
	opening, perWrite int64
	estimated         bool
}

func (t total) allows(got int64, writes load.Tally) bool {
	surely, perhaps := t.opening+t.perWrite*writes.Acknowledged, t.opening+t.perWrite*writes.Sent
	low, high := min(surely, perhaps), max(surely, perhaps)
	if t.estimated {
		// Six standard errors, and in a small sketch two members that share a register.
		slack := high/20 + min(max(high-1, 0), 2)
		low, high = low-slack, high+slack
	}
	return low <= got && got <= high
}

// checkTotals holds the census against the server, for the keys numbered below end.
func (s *server) checkTotals(end int) error {
	client := s.client()
	defer client.Close()
	type check struct {
		total
		tally load.Tally
		reply *goredis.Cmd
	}
	var checks []check
	pipeline := client.Pipeline()
	flush := func() error {
		if _, err := pipeline.Exec(s.lab.ctx); err != nil {
			return fmt.Errorf("read the totals: %w", err)
		}
		for _, c := range checks {
			if got, err := c.reply.Int64(); err != nil || !c.allows(got, c.tally) {
				return fmt.Errorf("wrong total: %v is %v after %d writes, %d of them acknowledged",
					c.reply.Args(), c.reply.Val(), c.tally.Sent, c.tally.Acknowledged)
			}
		}
		checks = checks[:0]
		return nil
	}
	for number, tally := range s.census.All() {
		if number >= uint64(end) {
			break
		}
		key := load.Key(s.data.pattern, number)
		for _, t := range s.totals {
			checks = append(checks, check{t, tally, pipeline.Do(s.lab.ctx, words(strings.ReplaceAll(t.read, "{key}", key))...)})
		}
		if len(checks) >= 1000 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if err := flush(); err != nil || s.verify == nil {
		return err
	}
	return s.verify(s)
}

func words(command string) []any {
	return mapSlice(strings.Fields(command), func(word string) any { return word })
}

// expect checks a command's reply, as fmt prints it.
func (s *server) expect(command string, want any) error {
	got, err := s.ask(words(command)...)
	if err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
		err = fmt.Errorf("wrong reply: %s gave %.200s; want %.200s", command, fmt.Sprint(got), fmt.Sprint(want))
	}
	return err
}
