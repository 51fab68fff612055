package sim_test

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/test/sim"
)

func TestCountOfASketchFollowsItsMembers(t *testing.T) {
	node, key := sim.Open(t, sim.Roomy(sim.NewDisk())), []byte("visitors")
	for round := range 100 { // through all its forms
		var ops []op.Op
		for i := range 40 {
			ops = append(ops, op.Op{Code: op.Insert, Kind: op.Sketch, Key: key, Field: fmt.Append(nil, round, i)})
		}
		alone := op.Op{Code: op.Union, Kind: op.Sketch, Key: key}
		withItself := []op.Op{{Code: op.Gather, Kind: op.Sketch, Key: key}, {Code: op.Union, Kind: op.Sketch, Key: key, Flags: op.Joined}}
		ops = append(append(ops, withItself...), alone, alone, op.Op{Code: op.Count, Key: key})
		node.Do(t.Context(), ops)
		for _, o := range ops[len(ops)-3:] {
			if want := ops[len(ops)-4].Value; o.Err != nil || o.Value != want || want == 0 {
				t.Fatalf("round %d: the count is %d (%v), and that of a union %d", round, o.Value, o.Err, want)
			}
		}
	}
}
