package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/reckon/reckon/internal/load"
)

// Every member and visitor is new to its key, so each write has work to do and
// the key's size follows from the census.
const newMember = "user:{serial}"

// membersPerWrite speeds up the preloads.
const membersPerWrite = 10

var (
	largeSets     = sets(writeShare(2, 2*membersPerWrite), membersPerWrite)
	smallSets     = likedPages()
	sketchesOf3   = sketches(keyShare(5, 1), 3)
	sketchesOf300 = sketches(keyShare(100, 300/membersPerWrite), membersPerWrite)
)

func sets(size func(int) size, perWrite int64) *dataset {
	return alike("likes:{n}", size, "SADD {key}"+newMembers(perWrite), total{read: "SCARD {key}", perWrite: perWrite})
}

// likedPages are sets of ten, on which reckon's list page is checked too.
func likedPages() *dataset {
	data := sets(keyShare(10, 1), membersPerWrite)
	data.ours.verify = func(s *server) error {
		// The first pass of a preload gives likes:1 the members user:10 to user:19.
		return s.expect("RK.COUNTS MEMBER user:17 KEY likes:1 KEY likes:2",
			"[[key likes:1 value 10 has_member 1] [key likes:2 value 10 has_member 0]]")
	}
	return data
}

func sketches(size func(int) size, perWrite int64) *dataset {
	return alike("visitors:{n}", size, "PFADD {key}"+newMembers(perWrite), total{read: "PFCOUNT {key}", perWrite: perWrite, estimated: true})
}

// newMembers returns up to ten members, told apart by their last digit.
func newMembers(count int64) (list string) {
	if count == 1 {
		return " " + newMember
	}
	for digit := range count {
		list += " " + newMember + strconv.FormatInt(digit, 10)
	}
	return list
}

func memberAdds() []line {
	const remark = "every member is new"
	return []line{
		{"durable PFADD, 1M keys", atLeast(2), raceWrites(sketches(keyShare(10, 1), 1), workload{fillsJournal: true}).remarking(remark)},
		{"durable SADD, 1M keys", atLeast(2), raceWrites(sets(keyShare(10, 1), 1), workload{fillsJournal: true}).remarking(remark)},
	}
}

// daySketch names a peer's sketch of a key's visitors on a date.
func daySketch(date string) string { return "visitors:{key}:" + date }

func views() []line {
	const keptSeconds = 90 * 24 * 60 * 60 // as reckon does by default
	today := time.Now().UTC().Format(time.DateOnly)
	totals := func(count, ofToday, ofAllTime string) []total {
		return []total{{read: count, perWrite: 1}, {read: ofToday, perWrite: 1, estimated: true}, {read: ofAllTime, perWrite: 1, estimated: true}}
	}
	data := &dataset{
		pattern: "video:{n}", size: keyShare(10, 1),
		ours: dialect{
			write:  load.Commands{"RK.VIEW {key} VISITOR " + newMember},
			totals: totals("GET {key}", "RK.VISITORS {key} FROM "+today, "RK.VISITORS {key}"),
		},
		theirs: dialect{
			write: load.Commands{
				"HINCRBY {key} views 1",
				"PFADD " + daySketch(today) + " " + newMember,
				"PFADD visitors:{key} " + newMember,
				fmt.Sprintf("EXPIRE %s %d", daySketch(today), keptSeconds),
			},
			totals: totals("HGET {key} views", "PFCOUNT "+daySketch(today), "PFCOUNT visitors:{key}"),
		},
	}
	return []line{{"durable view, 1M keys", atLeast(3), raceWrites(data, workload{fillsJournal: true}).remarking("peers: HINCRBY, two PFADD and EXPIRE; every visitor is new")}}
}
