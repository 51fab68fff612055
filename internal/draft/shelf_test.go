package draft

import (
	"fmt"
	"testing"

	"github.com/reckon/reckon/internal/cell"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
)

func TestAShelfFindsItsCellsAtEverySize(t *testing.T) {
	var s shelf
	name := func(i int) []byte { return fmt.Append(nil, "cell", i) }
	for size := range 200 {
		if s.find(name(size)) != nil {
			t.Fatalf("cell %d is found before it is added", size)
		}
		s.add(cell.Cell{Name: name(size), Value: []byte{byte(size)}})
		for i := range size + 1 {
			if c := s.find(name(i)); c == nil || c.Value[0] != byte(i) {
				t.Fatalf("among %d cells, cell %d is %v", size+1, i, c)
			}
		}
	}
}

func TestAForkKeepsItsChangesToItself(t *testing.T) {
	rules := config.Default()
	d, sheet := New(rules), &Sheet{Base: &Base{}}
	add := func(to *Sheet) int64 {
		ops := []op.Op{{Code: op.Add, Kind: op.Counter, Key: []byte("likes"), Amount: 1, Rule: rules.Rule([]byte("likes"))}}
		d.Try(to, nil, ops, 0)
		d.Keep()
		return ops[0].Value
	}
	add(sheet)
	if forked, own := add(sheet.Fork()), add(sheet); forked != 2 || own != 2 {
		t.Errorf("the fork counts %d and its sheet %d", forked, own)
	}
}
