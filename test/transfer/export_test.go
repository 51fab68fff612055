//go:build external

package transfer

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const rules = `
[[rule]]
prefix = "page:"
class = "eventual"
history = true
top = true
repeat_window = "2h"
[[rule]]
prefix = "exact:"
class = "buffered"
visitors = "set"
[[rule]]
prefix = "stock:"
min = 0
`

// In a template, P is a prefix, S the stock's, # a small number, N a larger one and T a time.
var templates = []string{
	"INCRBY Pc# N", "DECR Pc#", "SET Pc# N", "INCREX Pc#", "RK.ADD Pc# N AT T ID iN", "HINCRBY Ph# fN N", "HSET Ph# fN N", "HDEL Ph# fN",
	"SADD Ps# mN mN", "SREM Ps# mN", "RK.SADD Ps# mN AT T ID iN", "PFADD Pp# mN mN mN", "PFMERGE Pp# Pp#", "DEL Pc#", "EXPIRE Ps# 9999N", "PERSIST Ps#",
	"RK.VIEW Pc# VISITOR uN", "RK.VIEW Pc# VISITOR uN AT T", "RK.VIEW Ph# FIELD f# VISITOR uN AT T",
	"RK.HOLD oN 1d KEY Sk# -# KEY Sb# 1", "RK.HOLD oN 1d KEY Sk# -N", "INCRBY Sk# #", "RK.CONFIRM oN", "RK.CANCEL oN", "RK.BATCH ID bN KEY Sk# # KEY Sb# 1",
}

var placeholder = regexp.MustCompile(` [PST]\b| [PS][a-z]|#|N\b`)

// work sends a seeded workload of every write, and then a hold and a write with an id.
func (s *server) work() {
	random, pipeline := rand.New(rand.NewPCG(7, 0)), s.Pipeline()
	for range 3000 {
		name, rest, _ := strings.Cut(templates[random.IntN(len(templates))], " ")
		pipeline.Do(s.t.Context(), words(name+placeholder.ReplaceAllStringFunc(" "+rest, func(found string) string {
			switch {
			case found == "#":
				return fmt.Sprint(1 + random.IntN(5))
			case found == "N":
				return fmt.Sprint(1 + random.IntN(90))
			case found == " T":
				return time.Now().Add(-time.Duration(random.IntN(100)) * time.Hour).Format(" " + time.RFC3339)
			case found[1] == 'S':
				return " stock:" + found[2:]
			}
			return []string{" page:", " exact:", " \xff"}[random.IntN(3)] + found[2:]
		}))...)
	}
	_, _ = pipeline.Exec(s.t.Context()) // many are meant to be refused
	s.run(0, "key,field,value\npage:c1,,1000\n\xc3\xa9,f,5\n", "import", "-")
	s.must("SET stock:last 5", "RK.HOLD last 1d KEY stock:last -2", "RK.ADD page:once 3 ID once")
}

// export returns the file, and what is in it apart from the head.
func (s *server) export() (path, facts string) {
	text, _ := s.run(0, "", "export")
	_, facts, _ = strings.Cut(text, "\n")
	facts, _, _ = strings.Cut(facts, `"crc32c"`) // which covers the first line too
	return writeFile(s.t, text), facts
}

func (s *server) expectFacts(want string) {
	s.t.Helper()
	_, got := s.export()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			s.t.Fatalf("line %d:\n got %s\nwant %s", i+2, gotLines[i], wantLines[i])
		}
	}
}

// moveTo exports, imports twice, and checks that the other server exports the same.
func (s *server) moveTo(other *server) {
	s.t.Helper()
	path, facts := s.export()
	for _, sort := range []string{"number", "member", "sketch", "day", "hour", "visitors", "visit", "view", "request", "refused_hold", "hold"} {
		if !strings.Contains(facts, `{"type":"`+sort+`"`) {
			s.t.Errorf("the export has no %s", sort)
		}
	}
	other.run(0, "", "import", path)
	other.says(0, " 0 changed", "import", path)
	other.expectFacts(facts)
	other.expect("RK.TOP page: LIMIT 50", s.ask(words("RK.TOP page: LIMIT 50")...))
	other.expect("DBSIZE", s.ask("DBSIZE"))
}

// expectWorkGoesOn follows up the last requests of work.
func (s *server) expectWorkGoesOn() {
	s.t.Helper()
	s.expect("RK.ADD page:once 3 ID once", 3)
	s.expect("GET stock:last", 3)
	s.expect("RK.CANCEL last", "cancelled")
	s.expect("GET stock:last", 5)
}

func TestExportImportExport(t *testing.T) {
	from, to := startReckon(t, rules), startReckon(t, rules)
	from.work()
	from.moveTo(to)
	to.expectWorkGoesOn()

	path := filepath.Join(t.TempDir(), "once.csv")
	to.says(0, "exported 1 row,", "export", "--format", "csv", "--prefix", "page:once", "--output", path)
	from.says(0, `{"rows":1,"skipped":0,"changed":0,"unchanged":0,"lower":0,"own":1,`, "import", path, "--json", "--dry-run")
}
