package standalone_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/op"
	"github.com/reckon/reckon/internal/standalone"
)

// BenchmarkDo times a node without a front or an fsync, in groups of 64 ops, for profiling.
func BenchmarkDo(b *testing.B) {
	rules, err := config.Parse("rules", []byte("[[rule]]\nprefix = ''\nclass = 'buffered'"))
	if err != nil {
		b.Fatal(err)
	}
	for _, work := range []struct {
		name string
		op   op.Op
		keys int
	}{
		{"add/hot", op.Op{Code: op.Add, Kind: op.Counter, Amount: 1}, 1},
		{"add/spread", op.Op{Code: op.Add, Kind: op.Counter, Amount: 1}, 5_000_000},
		{"field/spread", op.Op{Code: op.Add, Kind: op.Hash, Field: []byte("views"), Amount: 1}, 1_000_000},
	} {
		b.Run(work.name, func(b *testing.B) {
			node, err := standalone.Open(standalone.Options{Dir: b.TempDir(), Config: rules, CheckpointBytes: 1 << 40})
			if err != nil {
				b.Fatal(err)
			}
			defer node.Close()
			ops, text := make([]op.Op, 64), make([]byte, 0, 64*32)
			group := func(key func(i int) int) {
				text = text[:0]
				for i := range ops {
					start := len(text)
					text = strconv.AppendInt(append(text, "video:"...), int64(key(i)), 10)
					ops[i] = work.op
					ops[i].Key = text[start:]
				}
				if node.Do(b.Context(), ops); ops[0].Err != nil {
					b.Fatal(ops[0].Err)
				}
			}
			for first := 0; first < work.keys; first += len(ops) {
				group(func(i int) int { return first + i })
			}
			for b.Loop() {
				group(func(int) int { return rand.IntN(work.keys) })
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(ops)), "ns/each")
		})
	}
}
