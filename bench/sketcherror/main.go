// Command sketcherror prints a Markdown table of the sketch's error and size
// against the number of members. Its members are fixed, so every run prints the same.
package main

import (
	"fmt"
	"math"
	"strconv"

	"github.com/reckon/reckon/internal/sketch"
)

const trials = 40

var cardinalities = []int64{1, 3, 10, 100, sketch.ExactLimit, sketch.ExactLimit + 1, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 1e6, 1e7}

// A row gathers the trials at one cardinality.
type row struct {
	errorSum, worstError float64
	mostBytes            int
}

func main() {
	rows := make([]row, len(cardinalities))
	for trial := range trials {
		grow(trial, rows)
	}
	fmt.Printf("| Members | Mean error | Worst of %d | Bytes |\n| ---: | ---: | ---: | ---: |\n", trials)
	for i, r := range rows {
		fmt.Printf("| %d | %.2f%% | %.2f%% | %d |\n", cardinalities[i], 100*r.errorSum/trials, 100*r.worstError, r.mostBytes)
	}
}

// grow fills one sketch with members of its own, and measures it at each cardinality.
func grow(trial int, rows []row) {
	var s sketch.Sketch
	var members int64
	prefix, space := fmt.Appendf(make([]byte, 0, 32), "user-%d-", trial), make([]byte, 0, 64)
	for i, cardinality := range cardinalities {
		for ; members < cardinality; members++ {
			if edit := s.Add(sketch.Hash(strconv.AppendInt(prefix, members, 10)), space); edit.Offset > 0 {
				copy(s[edit.Offset:], edit.Bytes)
			} else if len(edit.Bytes) > 0 {
				s = append(s[:0], edit.Bytes...)
			}
		}
		var union sketch.Union
		union.Add(s)
		count, _ := union.Count()
		relative := math.Abs(float64(count-members)) / float64(members)
		rows[i] = row{rows[i].errorSum + relative, max(rows[i].worstError, relative), max(rows[i].mostBytes, len(s))}
	}
}
