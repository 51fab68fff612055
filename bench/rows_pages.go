package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/load"
)

// pageReads are the reads behind a dashboard, a chart and a list page.
func pageReads() []line { return slices.Concat(monthOfVisitors(), topList(), listPage()) }

func monthOfVisitors() []line {
	const days, visitorsADay = 30, 20_000
	// A write brings one new visitor on each day. The days are full at any scale.
	data := &dataset{pattern: "video:{n}", size: keyShare(1_000_000, visitorsADay)}
	var dates []string
	for day := range days {
		at, visitor := time.Now().UTC().AddDate(0, 0, day-days+1), fmt.Sprintf("%s%02d", newMember, day)
		dates = append(dates, at.Format(time.DateOnly))
		data.ours.write = append(data.ours.write, fmt.Sprintf("RK.VIEW {key} VISITOR %s AT %s", visitor, at.Format(time.RFC3339)))
		data.theirs.write = append(data.theirs.write, "PFADD "+daySketch(dates[day])+" "+visitor)
	}
	ours := fmt.Sprintf("RK.VISITORS {key} FROM %s TO %s", dates[0], dates[days-1])
	theirs := "PFCOUNT " + strings.Join(mapSlice(dates, daySketch), " ")
	data.ours.totals = []total{{read: ours, perWrite: days, estimated: true}}
	data.theirs.totals = []total{{read: theirs, perWrite: days, estimated: true}}
	setups := lineUp(data, durable, durable)
	page := func(commands ...string) workload {
		// So few new visitors leave the totals within their error.
		return workload{work: load.Commands(commands), pipeline: 1, members: visitorsADay / 4, readOnly: true}
	}
	const work, newcomer = "visitors over 30 full days, no pipeline", "guest:{member}"
	return []line{
		{work + ", idle", atLeast(2), raceUnlike(setups, page(ours), page(theirs)).
			remarking("peers: PFCOUNT of 30 keys; 10 pages with 20k visitors a day; reckon answers from memos")},
		{work + ", a durable view before each", atLeast(2), raceUnlike(setups,
			page("RK.VIEW {key} VISITOR "+newcomer, ours), page("PFADD "+daySketch(dates[days-1])+" "+newcomer, theirs)).lastOn(setups)},
	}
}

func topList() []line {
	const (
		pattern = "video:{n}"
		length  = 100
		ours    = "RK.TOP video: LIMIT 100"
		theirs  = "ZREVRANGE top 0 99 WITHSCORES"
	)
	// A key's value is its number.
	leaders := func(s *server) (pairs [][]any) {
		for number := s.keys - 1; len(pairs) < length; number-- {
			pairs = append(pairs, []any{load.Key(pattern, uint64(number)), number})
		}
		return pairs
	}
	data := &dataset{
		pattern: pattern, size: keyShare(1, 1), rule: "top = true",
		ours: dialect{
			write:  load.Commands{"SET {key} {n}"},
			verify: func(s *server) error { return errors.Join(s.expect("DBSIZE", s.keys), s.expect(ours, leaders(s))) },
		},
		theirs: dialect{
			write: load.Commands{"ZADD top {n} {key}"},
			verify: func(s *server) error {
				return errors.Join(s.expect("ZCARD top", s.keys), s.expect(theirs, slices.Concat(leaders(s)...)))
			},
		},
	}
	setups := lineUp(data, durable, durable)
	around := func(add, read string) workload {
		const leap = 1_000_000_000
		return workload{work: load.Commands{fmt.Sprintf(add, leap), read, fmt.Sprintf(add, -leap)}, draw: load.Hot, readOnly: true}
	}
	return []line{
		{"top 100 of 10M, idle", atLeast(1), raceUnlike(setups, reading(ours), reading(theirs)).remarking("peers: ZREVRANGE WITHSCORES; reckon answers from a memo")},
		{"top 100 of 10M, changed before each", atLeast(1), raceUnlike(setups, around("INCRBY {key} %d", ours), around("ZINCRBY top %d {key}", theirs)).
			lastOn(setups).remarking("a durable write puts a key first, and another takes it back")},
	}
}

func listPage() []line {
	const keys = 50
	ours := "RK.COUNTS MEMBER user:{member}" + strings.Repeat(" KEY {newkey}", keys)
	theirs := slices.Repeat([]string{"SCARD {newkey}", "SISMEMBER {key} user:{member}"}, keys)
	setups := lineUp(smallSets, durable, volatile)
	return []line{{"50 totals with `member`", atLeast(2), raceUnlike(setups, reading(ours), reading(theirs...)).
		lastOn(setups).remarking("peers: 50 SCARD and 50 SISMEMBER; 1M sets of 10")}}
}
